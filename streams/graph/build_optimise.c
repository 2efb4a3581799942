/* Drops the sources that are not the forward computation, and the scopes that add nothing. */
#include "streams/graph/build.h"

/* A scope's entry in the map: the type of its operators, and these. */
enum { HOLDS_SEVERAL = 1, MUST_STAY = 2, TYPE_SHIFT = 2 };

static struct span type_of(const struct graph_builder *builder, size_t source)
{
    return builder->graph->op_types.items[builder->graph->sources.items[source].op_type].name;
}

static void begin_optimising(struct graph_builder *builder)
{
    build_zeros(&builder->optimiser.place_of, builder->drafts.count);
    map_reserve(&builder->optimiser.scopes, build_operator_count(builder));
}

/* Plumbing keeps its inputs. It is the only dropped source that an input can name. */
static void drop_plumbing(struct graph_builder *builder, size_t source)
{
    struct draft *draft = &builder->drafts.items[source];
    if (!draft->dropped)
        draft->dropped =
            span_choice(type_of(builder, source), "Load|TupleGetItem|MakeTuple|UpdateState") >= 0;
}

static void adopt_input(struct graph_builder *builder, size_t consumer, struct draft_input input)
{
    struct draft *producer = &builder->drafts.items[input.source];
    uint32_t *place = &builder->optimiser.place_of.items[input.source];
    bool seen = producer->mark == consumer + 1;
    producer->mark = (uint32_t)consumer + 1;
    producer->consumed = true;
    if (producer->dropped && !seen)
        VECTOR_PUSH(&builder->optimiser.queue, (uint32_t)input.source);
    else if (!producer->dropped && seen)
        builder->inputs.items[*place] = input;
    else if (!producer->dropped)
        *place = (uint32_t)VECTOR_PUSH(&builder->inputs, input);
}

/* Chains of plumbing can be long, so each visit looks through just one node. */
static void bypass_plumbing(struct graph_builder *builder, size_t consumer)
{
    struct draft *draft = &builder->drafts.items[consumer];
    id_vector *queue = &builder->optimiser.queue;
    if (draft->dropped)
        return;
    if (!queue->count) {
        VECTOR_PUSH(queue, (uint32_t)consumer);
        builder->optimiser.first_input = builder->inputs.count;
    }
    struct range inputs = builder->drafts.items[queue->items[builder->optimiser.head++]].inputs;
    for (size_t i = 0; i < inputs.count; i++)
        adopt_input(builder, consumer, builder->inputs.items[inputs.first + i]);
    build_spend(builder, inputs.count * sizeof(struct draft_input));
    builder->effort -= 30 * (ptrdiff_t)inputs.count;
    builder->visit_again = builder->optimiser.head < queue->count;
    if (builder->visit_again)
        return;
    size_t first = builder->optimiser.first_input;
    draft->inputs = (struct range){ (uint32_t)first, (uint32_t)(builder->inputs.count - first) };
    queue->count = builder->optimiser.head = 0;
}

static void drop_or_count(struct graph_builder *builder, size_t source)
{
    struct draft *draft = &builder->drafts.items[source];
    draft->dropped |= !draft->inputs.count && !draft->consumed;
    if (draft->dropped)
        return;
    bool added;
    size_t type = builder->graph->sources.items[source].op_type;
    struct map_entry *scope = map_insert(&builder->optimiser.scopes, draft->scope, &added);
    if (added)
        scope->index = type << TYPE_SHIFT;
    else
        scope->index |= scope->index >> TYPE_SHIFT == type ? HOLDS_SEVERAL : MUST_STAY;
}

static size_t count_scope_slots(const struct graph_builder *builder)
{
    return builder->optimiser.scopes.room;
}

/* Only the nearest scope above that holds operators is marked: it does the same in its turn. */
static void keep_outer_scope(struct graph_builder *builder, size_t slot)
{
    const struct map_entry *inner = &builder->optimiser.scopes.slots[slot];
    struct span name = { inner->key, inner->key ? inner->key_len : 0 };
    struct map_entry *outer = NULL;
    for (name = build_scope_of(name); name.len && !outer; name = build_scope_of(name)) {
        outer = map_find(&builder->optimiser.scopes, name);
        builder->effort -= 100 + (ptrdiff_t)name.len;
    }
    if (outer)
        outer->index |= MUST_STAY;
}

static void dissolve_scope(struct graph_builder *builder, size_t source)
{
    struct draft *draft = &builder->drafts.items[source];
    const struct map_entry *scope =
        draft->dropped ? NULL : map_find(&builder->optimiser.scopes, draft->scope);
    if (!scope || (scope->index & (HOLDS_SEVERAL | MUST_STAY)) != HOLDS_SEVERAL ||
        !span_find(draft->scope, SPAN("/")) || !span_find(draft->scope, type_of(builder, source)))
        return;
    draft->moved = true;
    draft->scope = build_scope_of(draft->scope);
    draft->name = build_name(builder, draft->scope, build_last_segment(draft->name));
    draft->name_hash = map_hash(draft->name);
}

static const struct pass PASSES[] = {
    { build_operator_count, drop_plumbing, 60, begin_optimising },
    { build_operator_count, bypass_plumbing, 40 },
    { build_operator_count, drop_or_count, 300 },
    { count_scope_slots, keep_outer_scope, 20 },
    { build_operator_count, dissolve_scope, 250 },
};

static bool is_asked_for(const struct graph_builder *builder)
{
    return builder->options.optimised;
}

const struct stage OPTIMISE_STAGE = { PASSES, COUNT_OF(PASSES), is_asked_for };
