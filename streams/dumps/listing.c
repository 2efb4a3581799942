#include "streams/dumps/listing.h"

#include "proto/dump_name.h"
#include "streams/dumps/listing_reader.h"

struct listing *listing_new(const struct dump *dump, const struct dump_rank *rank, int64_t iteration,
                            bool has_rows)
{
    struct listing *listing = xmalloc(sizeof *listing);
    *listing = (struct listing){ dump, rank, iteration, has_rows, .references = 1 };
    listing->reader = listing_reader_new(listing);
    return listing;
}

struct listing *listing_pin(struct listing *listing)
{
    listing->references++;
    return listing;
}

void listing_release(struct listing *listing)
{
    if (!listing || --listing->references)
        return;
    listing_reader_free(listing->reader);
    VECTOR_FREE(&listing->tensors);
    map_free(&listing->nodes);
    map_free(&listing->by_slot);
    arena_release(&listing->arena);
    free(listing);
}

enum outcome listing_step(struct listing *listing)
{
    if (!listing->reader)
        return DONE;
    if (listing_reader_step(listing->reader) == DONE) {
        listing_reader_free(listing->reader);
        listing->reader = NULL;
    }
    return AGAIN;
}

static const struct dumped_node *find_flattened(const struct listing *listing, struct span name)
{
    struct buffer flat = { 0 };
    dump_name_flatten(&flat, name);
    const struct dumped_node *node = map_get(&listing->nodes, buffer_span(&flat));
    buffer_free(&flat);
    return node;
}

const struct dumped_node *listing_find_node(const struct listing *listing, struct span full_name)
{
    struct span scope, last;
    span_split_last(full_name, '/', &scope, &last);
    const struct dumped_node *node = find_flattened(listing, full_name);
    if (!node)
        node = map_get(&listing->nodes, last);
    return node ? node : find_flattened(listing, last);
}

const struct dumped_node *listing_find_leaf(const struct listing *listing, struct graph_ref leaf)
{
    struct span name = node_full_name(leaf.graph, leaf.node);
    if (listing->iteration == CONSTANTS_ITERATION && !span_skip(&name, SPAN("Default--")))
        span_skip(&name, SPAN("Default_"));
    return listing_find_node(listing, name);
}

const struct dumped_tensor *listing_find_slot(const struct listing *listing,
                                              const struct dumped_node *node_or_null, size_t slot)
{
    const struct dumped_tensor wanted = { (struct dumped_node *)node_or_null, slot };
    return map_get(&listing->by_slot, listing_reader_key(&wanted));
}

const struct dumped_tensor *listing_find_like(const struct listing *listing,
                                              const struct dumped_tensor *other)
{
    const struct dumped_node *node = map_get(&listing->nodes, other->node->name);
    if (!node)
        node = listing_find_node(listing, listing_node_name(other->node));
    return listing_find_slot(listing, node, other->slot);
}

struct span listing_node_name(const struct dumped_node *node)
{
    if (!node->leaves)
        return node->name;
    struct graph_ref ref = node->leaves->ref;
    return node_kind(ref.graph, ref.node) == NODE_PARAMETER ? node_key(ref.graph, ref.node)
                                                            : node_full_name(ref.graph, ref.node);
}

bool listing_is_parameter(const struct dumped_node *node)
{
    return span_is(node->type, "Parameter");
}

bool listing_is_in_category(const struct dumped_node *node, enum node_category category)
{
    const struct leaf_link *leaf = node->leaves;
    while (leaf && !node_is_in_category(leaf->ref.graph, leaf->ref.node, category))
        leaf = leaf->next;
    return leaf;
}
