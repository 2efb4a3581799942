/* The pairing goes in rounds, from the strongest evidence to the weakest. A round gives each item that is
 * still unpaired a key, and pairs those with equal keys in the order of execution. So the cost is linear. */
#include "streams/dumps/alignment.h"

#include "proto/stack.h"

enum { EFFORT_PER_TURN = 2048 };

#define NO_ITEM UINT32_MAX

/* What a key is made of, besides the type. */
enum {
    SCOPE = 1,
    CODE = 2,
    VALUE = 4,
    INPUTS = 8,  /* all that leads to it, back to what is paired */
    ORIGIN = 16, /* only those paired items, whatever lies between */
    USERS = 32,  /* all that it leads to, up to what is paired */
    EFFECT = 64, /* whether it changes its input */
};

static const struct round {
    unsigned evidence;
    bool pairs_uneven; /* though one side has more with the key */
    bool needs_renaming;
} ROUNDS[] = {
    { SCOPE | CODE | VALUE | EFFECT | INPUTS, .pairs_uneven = true },
    { SCOPE | CODE | VALUE | EFFECT },
    { SCOPE | VALUE | EFFECT | INPUTS, .pairs_uneven = true },
    { SCOPE | VALUE | EFFECT, .pairs_uneven = true },
    /* A layer that is put into a Sequential gives its name to another, so scopes mislead. */
    { VALUE | EFFECT, .needs_renaming = true },
    { EFFECT | INPUTS, .needs_renaming = true },
    { SCOPE | CODE | EFFECT | INPUTS, .pairs_uneven = true },
    { SCOPE | CODE | INPUTS, .pairs_uneven = true },
    { VALUE | EFFECT },
    { SCOPE | CODE | EFFECT | ORIGIN },
    { SCOPE | CODE | EFFECT },
    { SCOPE | CODE | EFFECT | ORIGIN, .pairs_uneven = true },
    { SCOPE | EFFECT | INPUTS, .pairs_uneven = true },
    { SCOPE | EFFECT | ORIGIN },
    { SCOPE | EFFECT | USERS },
    { SCOPE | INPUTS, .pairs_uneven = true },
    { SCOPE | EFFECT },
    { INPUTS },
    { EFFECT | ORIGIN },
    { EFFECT | USERS },
};

/* An operator, or a parameter with all its copies. */
struct item {
    struct graph_ref ref;
    uint32_t graph; /* its index in the set */
    uint32_t partner;
    uint32_t passes_on; /* the input whose statistics it has, or NO_ITEM */
    uint32_t site;      /* the first forward operator with its stem and stack, or NO_ITEM */
    uint32_t bond;      /* of such a first one: shared by sites whose operators are paired; else 0 */
    uint32_t type, stem, code, shape;
    uint64_t value; /* 0 if it has no statistics */
    bool is_backward, is_numbered;

    /* Of the round at hand. */
    uint64_t token; /* how it appears in the keys of its neighbours */
    uint64_t key;
    uint32_t group, next_in_group;
};

struct side {
    const struct listing *listing;
    const struct graph_set *graphs;
    VECTOR(struct item) items;
    uint32_t **item_of; /* by graph and node: an index plus 1, or 0 */
    size_t graph_count;
    struct map parameters, sites; /* to items; a site is a stem and a stack */
    uint64_t program, parameter_names;
};

struct group {
    uint32_t counts[2];
    uint32_t first, last; /* of side B */
};

struct alignment {
    struct side sides[2];
    bool (*stage)(struct alignment *); /* takes one item; NULL when it is done */
    size_t effort;
    int side;
    size_t graph, next;
    bool found_edit;

    bool is_backward; /* the forward pass has all its rounds first */
    const struct round *round;
    struct map by_key;
    VECTOR(struct group) groups;
    struct arena keys;
};

static uint64_t mix(uint64_t first, uint64_t second)
{
    uint64_t bits = (first ^ first >> 31) * 0x9e3779b97f4a7c15U + second + 1;
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9U;
    return bits ^ bits >> 32;
}

static struct item *item_at(const struct side *side, size_t graph, node_id node)
{
    uint32_t number = side->item_of[graph][node];
    return number ? &side->items.items[number - 1] : NULL;
}

static uint32_t index_of(const struct side *side, const struct item *item)
{
    return (uint32_t)(item - side->items.items);
}

static size_t count_neighbours(const struct item *item, enum edge_side end)
{
    return node_edge_count(item->ref.graph, item->ref.node, end);
}

/* NULL for a constant. */
static struct item *neighbour(const struct side *side, const struct item *item, enum edge_side end, size_t i)
{
    return item_at(side, item->graph,
                   node_edge_peer(node_edge(item->ref.graph, item->ref.node, end, i), end));
}

/* Makes `stage` the next, from the first item of side A. */
static bool go_on_to(struct alignment *alignment, bool (*stage)(struct alignment *))
{
    alignment->stage = stage;
    alignment->side = 0;
    alignment->graph = alignment->next = 0;
    return stage != NULL;
}

/* The items of side A and then those of side B, one for each call; then NULL. */
static struct item *take_item(struct alignment *alignment, bool from_the_end)
{
    for (; alignment->side < 2; alignment->side++, alignment->next = 0) {
        const struct side *side = &alignment->sides[alignment->side];
        if (alignment->next < side->items.count) {
            size_t at = alignment->next++;
            return &side->items.items[from_the_end ? side->items.count - 1 - at : at];
        }
    }
    return NULL;
}

/* ---- The rounds ---- */

static bool give_key(struct alignment *alignment);

static bool next_round(struct alignment *alignment)
{
    bool was_renamed = alignment->sides[0].parameter_names != alignment->sides[1].parameter_names;
    map_free(&alignment->by_key);
    VECTOR_FREE(&alignment->groups);
    do
        alignment->round = alignment->round ? alignment->round + 1 : ROUNDS;
    while (alignment->round < ROUNDS + COUNT_OF(ROUNDS) && alignment->round->needs_renaming && !was_renamed);
    if (alignment->round < ROUNDS + COUNT_OF(ROUNDS))
        return go_on_to(alignment, give_key);
    alignment->round = ROUNDS;
    alignment->is_backward = !alignment->is_backward;
    return go_on_to(alignment, alignment->is_backward ? give_key : NULL);
}

static void make_pair(struct alignment *alignment, struct item *a, struct item *b)
{
    const struct side *sides = alignment->sides;
    a->partner = index_of(&sides[1], b);
    b->partner = index_of(&sides[0], a);
    if (a->is_backward || a->site == NO_ITEM || b->site == NO_ITEM)
        return;
    uint32_t *first = &sides[0].items.items[a->site].bond, *second = &sides[1].items.items[b->site].bond;
    uint32_t bond = *first ? *first : *second ? *second : a->site + 1;
    *first = bond;
    *second = *second ? *second : bond;
}

static bool pair_item(struct alignment *alignment)
{
    struct item *a = take_item(alignment, alignment->round->evidence & USERS);
    if (!a || alignment->side)
        return next_round(alignment);
    struct group *group = a->group == NO_ITEM ? NULL : &alignment->groups.items[a->group];
    if (group && group->first != NO_ITEM &&
        (alignment->round->pairs_uneven || group->counts[0] == group->counts[1])) {
        struct item *b = &alignment->sides[1].items.items[group->first];
        group->first = b->next_in_group;
        make_pair(alignment, a, b);
    }
    return true;
}

/* Autograd adds up a tensor's gradients in an order that any edit may change. */
static bool is_gradient_sum(const struct item *item)
{
    return item->is_backward && item->is_numbered &&
           span_is(node_type(item->ref.graph, item->ref.node), "add");
}

static bool is_passive(const struct item *item)
{
    return item->passes_on != NO_ITEM || is_gradient_sum(item);
}

static bool takes_part(const struct alignment *alignment, const struct side *side, const struct item *item)
{
    unsigned evidence = alignment->round->evidence;
    if (item->partner != NO_ITEM || item->is_backward != alignment->is_backward)
        return false;
    if (evidence & VALUE)
        return item->value;
    if (!(evidence & SCOPE) && !(evidence & USERS) && !count_neighbours(item, EDGE_INPUT))
        return alignment->round->needs_renaming;
    if (is_passive(item)) /* it looks the same wherever it stands */
        return evidence & (INPUTS | ORIGIN);
    return !item->is_backward || item->site == NO_ITEM || side->items.items[item->site].bond;
}

static void join_group(struct alignment *alignment, struct side *side, struct item *item)
{
    bool is_new;
    struct map_entry *entry =
        map_insert(&alignment->by_key, (struct span){ (const char *)&item->key, sizeof item->key }, &is_new);
    if (is_new)
        entry->index = VECTOR_PUSH(&alignment->groups, (struct group){ .first = NO_ITEM });
    struct group *group = &alignment->groups.items[entry->index];
    item->group = (uint32_t)entry->index;
    group->counts[alignment->side]++;
    if (alignment->side) {
        *(group->first == NO_ITEM ? &group->first : &side->items.items[group->last].next_in_group) =
            index_of(side, item);
        group->last = index_of(side, item);
    }
}

/* A sum, since a graph does not keep the order of an operator's inputs. */
static uint64_t sum_tokens(struct alignment *alignment, const struct side *side, const struct item *item)
{
    enum edge_side end = alignment->round->evidence & USERS ? EDGE_OUTPUT : EDGE_INPUT;
    uint64_t sum = 0;
    for (size_t i = 0; i < count_neighbours(item, end); i++, alignment->effort++) {
        const struct item *other = neighbour(side, item, end, i);
        if (other && (item->is_backward || !other->is_backward))
            sum += other->token;
    }
    return sum;
}

static bool give_key(struct alignment *alignment)
{
    unsigned evidence = alignment->round->evidence;
    struct item *item = take_item(alignment, evidence & USERS);
    if (!item)
        return go_on_to(alignment, pair_item);
    struct side *side = &alignment->sides[alignment->side];
    item->group = item->next_in_group = NO_ITEM;
    if (item->partner != NO_ITEM) {
        item->token = mix(0, alignment->side ? item->partner : index_of(side, item));
        return true;
    }
    bool is_idle = item->passes_on != NO_ITEM;
    uint64_t neighbours = evidence & (INPUTS | ORIGIN | USERS) ? sum_tokens(alignment, side, item) : 0;
    uint64_t look = mix(mix(item->type, evidence & SCOPE ? item->stem : item->shape), neighbours);
    if (evidence & ORIGIN || (is_idle && evidence & USERS))
        item->token = neighbours;
    else
        item->token = look;
    if (is_idle && !(evidence & USERS))
        item->token = side->items.items[item->passes_on].token;

    item->key = mix(look, evidence & CODE ? item->code : 0);
    item->key = mix(item->key, evidence & VALUE ? mix(item->value, item->shape) : 0);
    item->key = mix(item->key, evidence & EFFECT && is_idle ? item->shape : 0);
    if (item->is_backward && item->site != NO_ITEM && !(evidence & VALUE) && !is_passive(item))
        item->key =
            mix(item->key, side->items.items[item->site].bond); /* it goes with its forward operator */
    if (takes_part(alignment, side, item))
        join_group(alignment, side, item);
    return true;
}

/* ---- What is known of each item ---- */

static uint64_t value_of(const struct listing *listing, struct graph_ref leaf)
{
    const struct dumped_node *node = listing_find_leaf(listing, leaf);
    uint64_t value = 0;
    for (size_t slot = 0; node && slot < node_slot_count(leaf.graph, leaf.node); slot++) {
        const struct dumped_tensor *tensor = listing_find_slot(listing, node, slot);
        if (tensor && tensor->row)
            value = mix(value, tensor->row->fingerprint);
    }
    return value;
}

static void find_site(struct alignment *alignment, struct side *side, struct item *item)
{
    struct span stem = node_stem(item->ref.graph, item->ref.node);
    span_skip(&stem, SPAN("Gradients/"));
    const uint32_t site[] = { map_hash(stem), map_hash(node_stack(item->ref.graph, item->ref.node)) };
    struct span key = { (const char *)site, sizeof site };
    struct map_entry *entry = map_find(&side->sites, key);
    if (!entry && !item->is_backward) {
        entry = map_insert(&side->sites, arena_copy(&alignment->keys, key), NULL);
        entry->index = index_of(side, item);
    }
    item->site = entry ? (uint32_t)entry->index : NO_ITEM;
}

static bool study_item(struct alignment *alignment)
{
    struct item *item = take_item(alignment, false);
    if (!item)
        return next_round(alignment);
    struct side *side = &alignment->sides[alignment->side];
    item->value = value_of(side->listing, item->ref);
    alignment->effort += 4;
    if (!item->is_numbered)
        return true;
    find_site(alignment, side, item);
    for (size_t i = 0; item->value && i < count_neighbours(item, EDGE_INPUT); i++, alignment->effort++) {
        const struct item *input = neighbour(side, item, EDGE_INPUT, i);
        if (input && input < item && input->value == item->value && item->passes_on == NO_ITEM)
            item->passes_on = index_of(side, input);
    }
    return true;
}

static uint32_t hash_code(struct span stack)
{
    struct stack_frame source;
    return stack_find_source(stack, &source) ? map_hash(span_trim(source.code)) : 0;
}

static uint32_t add_item(struct side *side, size_t graph, node_id node)
{
    struct graph_ref ref = { side->graphs->graphs.items[graph], node };
    struct span stem = node_stem(ref.graph, node);
    bool is_operator = node_kind(ref.graph, node) == NODE_OPERATOR;
    struct item item = {
        ref,
        (uint32_t)graph,
        .partner = NO_ITEM,
        .passes_on = NO_ITEM,
        .site = NO_ITEM,
        .type = map_hash(node_type(ref.graph, node)),
        .stem = map_hash(stem),
        .code = hash_code(node_stack(ref.graph, node)),
        .shape = map_hash(node_shapes_text(ref.graph, node)),
        .is_backward = is_operator && node_is_backward(ref.graph, node),
        .is_numbered = is_operator && node_is_numbered(ref.graph, node),
    };
    return (uint32_t)VECTOR_PUSH(&side->items, item) + 1;
}

static void add_parameter(struct side *side, size_t graph, node_id copy)
{
    bool is_new;
    struct span key = node_key(side->graphs->graphs.items[graph], copy);
    struct map_entry *entry = map_insert(&side->parameters, key, &is_new);
    if (is_new) {
        entry->index = add_item(side, graph, copy);
        side->parameter_names += mix(0, map_hash(key));
    }
    side->item_of[graph][copy] = (uint32_t)entry->index;
}

/* A parameter comes just before the first operator that reads it. */
static void add_operator(struct alignment *alignment, struct side *side, node_id node)
{
    const struct graph *graph = side->graphs->graphs.items[alignment->graph];
    uint64_t inputs = 0;
    for (size_t i = 0; i < node_edge_count(graph, node, EDGE_INPUT); i++, alignment->effort++) {
        node_id input = node_edge(graph, node, EDGE_INPUT, i).producer;
        if (node_kind(graph, input) == NODE_PARAMETER)
            add_parameter(side, alignment->graph, input);
        inputs += mix(0, map_hash(node_full_name(graph, input)));
    }
    side->item_of[alignment->graph][node] = add_item(side, alignment->graph, node);
    const struct item *item = VECTOR_LAST(&side->items);
    side->program += mix(mix(map_hash(node_full_name(graph, node)), inputs), mix(item->type, item->code));
    alignment->effort += 4;
}

static bool gather_operator(struct alignment *alignment)
{
    struct side *sides = alignment->sides;
    if (alignment->side == 2) {
        alignment->found_edit =
            sides[0].items.count && sides[1].items.count && sides[0].program != sides[1].program;
        return go_on_to(alignment, alignment->found_edit ? study_item : NULL);
    }
    struct side *side = &sides[alignment->side];
    if (alignment->graph == side->graph_count) {
        alignment->side++;
        alignment->graph = 0;
        return true;
    }
    const struct graph *graph = side->graphs->graphs.items[alignment->graph];
    struct node_list operators = graph_operators(graph);
    if (!alignment->next)
        side->item_of[alignment->graph] = xcalloc(graph_node_count(graph), sizeof(uint32_t));
    if (alignment->next < operators.count) {
        add_operator(alignment, side, operators.items[alignment->next++]);
    } else {
        alignment->graph++;
        alignment->next = 0;
    }
    return true;
}

/* ---- The whole ---- */

static struct side side_of(const struct listing *listing)
{
    const struct graph_set *graphs = &listing->rank->graphs;
    return (struct side){ listing, graphs, .item_of = xcalloc(graphs->graphs.count + 1, sizeof(uint32_t *)),
                          .graph_count = graphs->graphs.count };
}

struct alignment *alignment_new(const struct listing *a, const struct listing *b)
{
    struct alignment *alignment = xmalloc(sizeof *alignment);
    *alignment = (struct alignment){ { side_of(a), side_of(b) }, gather_operator };
    return alignment;
}

static void free_side(struct side *side, bool keeps_pairs)
{
    map_free(&side->parameters);
    map_free(&side->sites);
    side->listing = NULL;
    if (keeps_pairs)
        return;
    for (size_t i = 0; i < side->graph_count; i++)
        free(side->item_of[i]);
    free(side->item_of);
    VECTOR_FREE(&side->items);
    *side = (struct side){ 0 };
}

enum outcome alignment_step(struct alignment *alignment)
{
    for (alignment->effort = 0; alignment->stage && alignment->effort < EFFORT_PER_TURN; alignment->effort++)
        if (!alignment->stage(alignment))
            for (int side = 0; side < 2; side++)
                free_side(&alignment->sides[side], alignment->found_edit);
    return outcome_if_done(!alignment->stage);
}

void alignment_free(struct alignment *alignment)
{
    if (!alignment)
        return;
    for (int side = 0; side < 2; side++)
        free_side(&alignment->sides[side], false);
    map_free(&alignment->by_key);
    VECTOR_FREE(&alignment->groups);
    arena_release(&alignment->keys);
    free(alignment);
}

bool alignment_found_edit(const struct alignment *alignment)
{
    return alignment->found_edit;
}

/* NULL if it is to be paired by name. */
static const struct item *find_item(const struct alignment *alignment, int at, const struct dumped_node *node)
{
    const struct side *side = &alignment->sides[at];
    for (size_t graph = 0; node->leaves && graph < side->graph_count; graph++)
        if (side->graphs->graphs.items[graph] == node->leaves->ref.graph)
            return item_at(side, graph, node->leaves->ref.node);
    return NULL;
}

const struct dumped_tensor *alignment_find_partner(const struct alignment *alignment, int side,
                                                   const struct dumped_tensor *tensor,
                                                   const struct listing *other)
{
    const struct item *item = find_item(alignment, side, tensor->node);
    if (!item)
        return listing_find_like(other, tensor);
    if (item->partner == NO_ITEM)
        return NULL;
    struct graph_ref partner = alignment->sides[!side].items.items[item->partner].ref;
    return listing_find_slot(other, listing_find_leaf(other, partner), tensor->slot);
}

bool alignment_is_alone(const struct alignment *alignment, int side, const struct dumped_node *node)
{
    const struct item *item = find_item(alignment, side, node);
    return item && item->partner == NO_ITEM;
}

bool alignment_is_gradient_sum(const struct alignment *alignment, int side, const struct dumped_node *node)
{
    const struct item *item = find_item(alignment, side, node);
    return item && is_gradient_sum(item);
}

/* Whether all that read this item of side A have the values of their partners. */
static bool has_no_effect(const struct side sides[2], const struct item *item)
{
    size_t users = 0;
    for (size_t i = 0; i < count_neighbours(item, EDGE_OUTPUT); i++) {
        const struct item *user = neighbour(&sides[0], item, EDGE_OUTPUT, i);
        if (!user || user->is_backward)
            continue;
        if (user->partner == NO_ITEM || !user->value ||
            sides[1].items.items[user->partner].value != user->value)
            return false;
        users++;
    }
    return users;
}

enum alignment_doubt alignment_doubt_of(const struct alignment *alignment, const struct dumped_node *node)
{
    const struct side *sides = alignment->sides;
    const struct item *item = find_item(alignment, 0, node);
    if (!item || item->partner == NO_ITEM || !item->is_numbered)
        return DOUBT_NONE;
    if (is_passive(item) && is_passive(&sides[1].items.items[item->partner]))
        return DOUBT_PASSIVE;
    /* Views are no nodes, so an operator on one part of a tensor looks like the same on another part. */
    const struct item *forward =
        item->is_backward && item->site != NO_ITEM ? &sides[0].items.items[item->site] : item;
    const struct item *partner = forward->partner == NO_ITEM ? NULL : &sides[1].items.items[forward->partner];
    if (partner && partner->code != forward->code && partner->value != forward->value &&
        has_no_effect(sides, forward))
        return DOUBT_STRANGERS;
    return item->is_backward ? DOUBT_LAYOUT : DOUBT_NONE;
}

struct span alignment_find_lone_input(const struct alignment *alignment, int side,
                                      const struct dumped_node *node)
{
    const struct side *own = &alignment->sides[side];
    const struct item *item = find_item(alignment, side, node);
    for (size_t i = 0; item && i < count_neighbours(item, EDGE_INPUT); i++) {
        const struct item *input = neighbour(own, item, EDGE_INPUT, i);
        while (input && input->partner == NO_ITEM && input->passes_on != NO_ITEM)
            input = &own->items.items[input->passes_on];
        if (input && input->partner == NO_ITEM)
            return node_full_name(input->ref.graph, input->ref.node);
    }
    return SPAN("");
}
