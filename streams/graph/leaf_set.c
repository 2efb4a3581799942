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

enum coverage leaf_set_coverage_in(const struct leaf_set *set, const struct graph *graph, node_id node)
{
    bool any_in = false, any_out = false;
    for (struct range run = table_node(graph, node)->leaves; run.count && !(any_in && any_out);) {
        size_t word;
        uint64_t mask = take_word(graph, &run, &word), members = set ? set->bits[word] & mask : 0;
        any_in |= members != 0;
        any_out |= members != mask;
    }
    if (any_in)
        return any_out ? COVERS_SOME : COVERS_ALL;
    return any_out ? COVERS_NONE : COVERS_NO_CANDIDATE;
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
