#include "streams/graph/leaf_set.h"

#include "streams/graph/tables.h"

/* The bits follow the graph's leaves depth first, so a scope is one run of them. */

static struct leaf_set *set_of_bits(struct graph *graph, const uint64_t *bits)
{
    size_t size = table_bit_words(graph) * sizeof *bits;
    struct leaf_set *set = xcalloc(1, sizeof *set + size);
    set->graph = graph_pin(graph);
    if (bits)
        memcpy(set->bits, bits, size);
    return set;
}

struct leaf_set *leaf_set_new(struct graph *graph)
{
    return set_of_bits(graph, NULL);
}

struct leaf_set *leaf_set_of_category(struct graph *graph, enum node_category category)
{
    return set_of_bits(graph, graph->categories[category]);
}

struct leaf_set *leaf_set_copy(const struct leaf_set *set)
{
    return set_of_bits(set->graph, set->bits);
}

bool leaf_set_equal(const struct leaf_set *a, const struct leaf_set *b)
{
    return !memcmp(a->bits, b->bits, table_bit_words(a->graph) * sizeof *a->bits);
}

void leaf_set_free(struct leaf_set *set)
{
    if (set)
        graph_release(set->graph);
    free(set);
}

/* Takes the part of a run that lies in its first word, and gives the bits there that could be members. */
static uint64_t take_word(const struct graph *graph, struct range *run, size_t *word)
{
    uint32_t shift = run->first % BITS_PER_WORD, count = MIN(run->count, BITS_PER_WORD - shift);
    *word = run->first / BITS_PER_WORD;
    *run = (struct range){ run->first + count, run->count - count };
    return UINT64_MAX >> (BITS_PER_WORD - count) << shift & graph->categories[CATEGORY_TENSOR][*word];
}

void leaf_set_put(struct leaf_set *set, node_id node, bool member)
{
    for (struct range run = table_node(set->graph, node)->leaves; run.count;) {
        size_t word;
        uint64_t mask = take_word(set->graph, &run, &word);
        set->bits[word] = member ? set->bits[word] | mask : set->bits[word] & ~mask;
    }
}

static enum coverage coverage_from(bool any_in, bool any_out)
{
    if (any_in)
        return any_out ? COVERS_SOME : COVERS_ALL;
    return any_out ? COVERS_NONE : COVERS_NO_CANDIDATE;
}

enum coverage leaf_set_coverage_in(const struct leaf_set *set, const struct graph *graph, node_id node)
{
    bool any_in = false, any_out = false;
    for (struct range run = table_node(graph, node)->leaves; run.count && !(any_in && any_out);) {
        size_t word;
        uint64_t mask = take_word(graph, &run, &word), members = set ? set->bits[word] & mask : 0;
        any_in |= members != 0;
        any_out |= members != mask;
    }
    return coverage_from(any_in, any_out);
}

void leaf_set_put_all(struct leaf_set *set, const struct leaf_set *other, bool member)
{
    for (size_t word = 0; word < table_bit_words(set->graph); word++)
        set->bits[word] = member ? set->bits[word] | other->bits[word] : set->bits[word] & ~other->bits[word];
}

enum coverage leaf_set_coverage_of(const struct leaf_set *set, const struct leaf_set *other)
{
    uint64_t in = 0, out = 0;
    for (size_t word = 0; word < table_bit_words(set->graph); word++) {
        in |= other->bits[word] & set->bits[word];
        out |= other->bits[word] & ~set->bits[word];
    }
    return coverage_from(in, out);
}

/* Puts in what has the name, if anything does, and empties the buffer. */
static void put_named(struct leaf_set *set, struct buffer *name)
{
    node_id node = graph_find(set->graph, buffer_span(name));
    if (node != NO_NODE)
        leaf_set_put(set, node, true);
    name->len = 0;
}

/* Our library calls the gradient of `a.b.weight` Gradients/Default/a/b/a.b.weight.grad. */
static void name_gradient(struct buffer *name, struct span parameter)
{
    buffer_add(name, SPAN("Gradients/Default/"));
    struct span rest = parameter;
    for (struct span part = span_cut(&rest, '.'); rest.ptr; part = span_cut(&rest, '.'))
        if (part.len)
            buffer_format(name, "%.*s/", SPAN_ARGS(part));
    buffer_format(name, "%.*s.grad", SPAN_ARGS(parameter));
}

/* A layer may read a parameter that has its name from another, as with tied weights. */
static void put_gradients(struct leaf_set *set, node_id node)
{
    const struct graph *graph = set->graph;
    struct node_list leaves = node_leaves(graph, node);
    struct buffer name = { 0 };
    buffer_format(&name, "Gradients/%.*s", SPAN_ARGS(node_name(graph, node)));
    put_named(set, &name);
    for (size_t i = 0; graph->is_ours && i < leaves.count; i++) {
        if (node_is_in_category(graph, leaves.items[i], CATEGORY_WEIGHT)) {
            name_gradient(&name, node_key(graph, leaves.items[i]));
            put_named(set, &name);
        }
    }
    buffer_free(&name);
}

struct leaf_set *leaf_set_belonging_to(struct graph *graph, node_id node, enum node_category category)
{
    struct leaf_set *set = leaf_set_new(graph);
    leaf_set_put(set, node, true);
    if (category == CATEGORY_GRADIENT)
        put_gradients(set, node);
    for (size_t word = 0; word < table_bit_words(graph); word++)
        set->bits[word] &= graph->categories[category][word];
    return set;
}

size_t leaf_set_count(const struct leaf_set *set)
{
    size_t count = 0;
    for (size_t word = 0; word < table_bit_words(set->graph); word++)
        count += (size_t)__builtin_popcountll(set->bits[word]);
    return count;
}

bool leaf_set_has(const struct leaf_set *set, node_id leaf)
{
    return !node_is_scope(set->graph, leaf) &&
           table_bit_is_set(set->bits, table_node(set->graph, leaf)->leaves.first);
}

node_id leaf_set_next(const struct leaf_set *set, size_t *cursor)
{
    while (*cursor < set->graph->leaves.count) {
        uint64_t rest = set->bits[*cursor / BITS_PER_WORD] >> *cursor % BITS_PER_WORD;
        if (rest) {
            *cursor += (size_t)__builtin_ctzll(rest) + 1;
            return set->graph->leaves.items[*cursor - 1];
        }
        *cursor += BITS_PER_WORD - *cursor % BITS_PER_WORD;
    }
    return NO_NODE;
}
