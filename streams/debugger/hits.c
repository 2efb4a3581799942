#include "streams/debugger/hits.h"

#include <math.h>

struct node_hits {
    uint32_t count; /* at or below the node */
    uint32_t row;   /* if it is a leaf with a count */
};

static struct graph_hits *find_graph(const struct hits *hits, const struct graph *graph)
{
    return VECTOR_FIND(each, &hits->graphs, each->graph == graph);
}

static struct graph_hits *add_graph(struct hits *hits, struct graph *graph)
{
    struct graph_hits *place = VECTOR_ADD(&hits->graphs);
    for (; place > hits->graphs.items && graph_set_number(place[-1].graph) > graph_set_number(graph); place--)
        place[0] = place[-1];
    *place = (struct graph_hits){ graph_pin(graph), xcalloc(graph_node_count(graph), sizeof *place->nodes) };
    return place;
}

static bool is_repeat(const struct hits *hits, const struct hit *hit)
{
    for (const struct hit *old = hits_first_of(hits, hit->ref); old; old = hits_next_of(hits, old))
        if (old->spec == hit->spec && old->slot == hit->slot && old->error_code == hit->error_code &&
            old->has_actual_value == hit->has_actual_value &&
            (old->actual_value == hit->actual_value ||
             (isnan(old->actual_value) && isnan(hit->actual_value))))
            return true;
    return false;
}

static void hold_spec(struct hits *hits, struct watch_spec *spec)
{
    if (!VECTOR_ANY(held, &hits->specs, *held == spec))
        VECTOR_PUSH(&hits->specs, spec_pin(spec));
}

bool hits_add(struct hits *hits, struct hit hit)
{
    if (hits->all.count == HITS_MAX)
        return false;
    if (is_repeat(hits, &hit))
        return true;
    uint32_t index = (uint32_t)hits->all.count;
    hit.next_in_row = 0;
    hold_spec(hits, hit.spec);
    VECTOR_PUSH(&hits->all, hit);

    struct graph_hits *owner = find_graph(hits, hit.ref.graph);
    if (!owner)
        owner = add_graph(hits, hit.ref.graph);
    struct node_hits *leaf = &owner->nodes[hit.ref.node];
    if (leaf->count) {
        struct hit_row *row = &owner->rows.items[leaf->row];
        hits->all.items[row->last].next_in_row = index + 1;
        row->last = index;
    } else {
        leaf->row = (uint32_t)owner->rows.count;
        VECTOR_PUSH(&owner->rows, (struct hit_row){ index, index });
    }
    for (node_id node = hit.ref.node; node != NO_NODE; node = node_parent(hit.ref.graph, node))
        owner->nodes[node].count++;
    return true;
}

void hits_clear(struct hits *hits)
{
    VECTOR_RELEASE(&hits->specs, spec_release);
    VECTOR_FOREACH (each, &hits->graphs) {
        graph_release(each->graph);
        free(each->nodes);
        VECTOR_FREE(&each->rows);
    }
    VECTOR_FREE(&hits->all);
    VECTOR_FREE(&hits->graphs);
}

void hits_take_all(struct hits *hits, struct hits *from)
{
    if (!hits->all.count) {
        struct hits empty = *hits;
        *hits = *from;
        *from = empty;
    }
    VECTOR_FOREACH (hit, &from->all)
        hits_add(hits, *hit);
    hits_clear(from);
}

size_t hits_count_at(const struct hits *hits, struct graph_ref ref)
{
    const struct graph_hits *owner = find_graph(hits, ref.graph);
    return owner ? owner->nodes[ref.node].count : 0;
}

const struct hit *hits_first_of(const struct hits *hits, struct graph_ref leaf)
{
    const struct graph_hits *owner = find_graph(hits, leaf.graph);
    if (!owner || !owner->nodes[leaf.node].count || node_is_scope(leaf.graph, leaf.node))
        return NULL;
    return &hits->all.items[owner->rows.items[owner->nodes[leaf.node].row].first];
}
