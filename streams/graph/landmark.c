#include "streams/graph/landmark.h"

#include "base/arena.h"
#include "base/map.h"
#include "proto/crc32c.h"
#include "proto/stack.h"

/* The operators that fit one description. Their ids rise in the order of execution. */
struct lookalikes {
    uint32_t key[3]; /* the scope, the way and the checksum */
    VECTOR(node_id) nodes;
};

struct landmark_index {
    const struct graph *graph;
    bool *has_scope; /* by node */
    struct map lookalikes;
    struct arena arena;
};

struct landmark_index *landmark_index_new(const struct graph *graph)
{
    struct landmark_index *index = xmalloc(sizeof *index);
    *index = (struct landmark_index){ graph, xcalloc(graph_node_count(graph), sizeof(bool)) };
    return index;
}

void landmark_index_free(struct landmark_index *index)
{
    if (!index)
        return;
    map_free(&index->lookalikes);
    arena_release(&index->arena);
    free(index->has_scope);
    free(index);
}

static uint32_t checksum_of_kind(const struct graph *graph, node_id node)
{
    return crc32c_extend(crc32c_extend(0, node_stem(graph, node)), node_type(graph, node));
}

/* The backward pass reads many forward operators, and is no part of what they are. */
static uint32_t checksum_of_neighbours(const struct graph *graph, node_id node, enum edge_side side)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < node_edge_count(graph, node, side); i++) {
        node_id peer = node_edge_peer(node_edge(graph, node, side, i), side);
        if (node_is_backward(graph, node) || !node_is_backward(graph, peer))
            sum += checksum_of_kind(graph, peer);
    }
    return sum;
}

static uint32_t join(uint32_t first, uint32_t second)
{
    return first * 0x9e3779b1U + second;
}

static void describe(const struct graph *graph, node_id node, uint32_t checksums[LANDMARK_WAYS])
{
    struct stack_frame source;
    uint32_t kind = checksum_of_kind(graph, node);
    uint32_t inputs = checksum_of_neighbours(graph, node, EDGE_INPUT);
    uint32_t users = checksum_of_neighbours(graph, node, EDGE_OUTPUT);
    bool has_source = stack_find_source(node_stack(graph, node), &source);
    checksums[BY_STEM] = crc32c_extend(0, node_stem(graph, node));
    checksums[BY_INPUTS] = join(kind, inputs);
    checksums[BY_USERS] = join(kind, users);
    checksums[BY_NEIGHBOURS] = join(checksums[BY_INPUTS], users);
    checksums[BY_CODE] = has_source ? crc32c_extend(kind, span_trim(source.code)) : kind;
    checksums[BY_CODE_AND_NEIGHBOURS] = join(checksums[BY_CODE], checksums[BY_NEIGHBOURS]);
}

static struct lookalikes *find_lookalikes(const struct landmark_index *index, node_id scope, uint32_t way,
                                          uint32_t checksum)
{
    const uint32_t key[] = { scope, way, checksum };
    return map_get(&index->lookalikes, (struct span){ (const char *)key, sizeof key });
}

static void take_in_operator(struct landmark_index *index, node_id scope, node_id node)
{
    uint32_t checksums[LANDMARK_WAYS];
    describe(index->graph, node, checksums);
    for (uint32_t way = 0; way < LANDMARK_WAYS; way++) {
        struct lookalikes *group = find_lookalikes(index, scope, way, checksums[way]);
        if (!group) {
            group = ARENA_NEW(&index->arena, struct lookalikes);
            *group = (struct lookalikes){ { scope, way, checksums[way] } };
            arena_own(&index->arena, &group->nodes.items);
            struct span key = { (const char *)group->key, sizeof group->key };
            map_insert(&index->lookalikes, key, NULL)->pointer = group;
        }
        VECTOR_PUSH(&group->nodes, node);
    }
}

static void take_in_scope(struct landmark_index *index, node_id scope)
{
    struct node_list children = node_children(index->graph, scope);
    for (size_t i = 0; !index->has_scope[scope] && i < children.count; i++)
        if (node_kind(index->graph, children.items[i]) == NODE_OPERATOR)
            take_in_operator(index, scope, children.items[i]);
    index->has_scope[scope] = true;
}

static int by_id(const void *left, const void *right)
{
    node_id a = *(const node_id *)left, b = *(const node_id *)right;
    return (a > b) - (a < b);
}

struct landmark landmark_of(struct landmark_index *index, node_id node)
{
    struct landmark landmark;
    uint32_t checksums[LANDMARK_WAYS];
    node_id scope = node_parent(index->graph, node);
    take_in_scope(index, scope);
    describe(index->graph, node, checksums);
    for (uint32_t way = 0; way < LANDMARK_WAYS; way++) {
        const struct lookalikes *group = find_lookalikes(index, scope, way, checksums[way]);
        const node_id *own = bsearch(&node, group->nodes.items, group->nodes.count, sizeof node, by_id);
        landmark.places[way] = (struct landmark_place){ checksums[way], (uint32_t)(own - group->nodes.items),
                                                        (uint32_t)group->nodes.count };
    }
    return landmark;
}

/* With `is_strict`, as many must fit the description as did before. */
static node_id follow(const struct landmark_index *index, node_id scope, const struct landmark *landmark,
                      uint32_t way, bool is_strict)
{
    const struct landmark_place *place = &landmark->places[way];
    const struct lookalikes *group = find_lookalikes(index, scope, way, place->checksum);
    bool fits =
        group && place->index < group->nodes.count && (!is_strict || group->nodes.count == place->count);
    return fits ? group->nodes.items[place->index] : NO_NODE;
}

static node_id find_by_stem(struct landmark_index *index, node_id scope, struct span name,
                            const struct landmark *landmark)
{
    node_id found = NO_NODE;
    take_in_scope(index, scope);
    const struct lookalikes *kin =
        find_lookalikes(index, scope, BY_STEM, crc32c_extend(0, node_stem_of(name)));
    if (!kin || !landmark_exists(landmark))
        return kin && kin->nodes.count == 1 ? kin->nodes.items[0] : NO_NODE;

    /* If one of its stem has gone, another may have got its neighbours, so only its code can tell. */
    uint32_t last_way = kin->nodes.count < landmark->places[BY_STEM].count ? BY_CODE : BY_STEM;
    for (uint32_t way = 0; way <= last_way && found == NO_NODE; way++)
        found = follow(index, scope, landmark, way, true);
    /* A loop may have more turns than it had, or fewer. */
    for (uint32_t way = 0; way <= BY_CODE && found == NO_NODE; way++)
        found = follow(index, scope, landmark, way, false);
    return found;
}

/* Watchpoints were saved when every input was called `input`. It is the one of that number, or the only one.
 */
static node_id find_nameless_input(const struct graph *graph, node_id scope, struct span last)
{
    if (!span_is(node_stem_of(last), "input"))
        return NO_NODE;
    span_skip(&last, SPAN("input"));
    struct node_list children = node_children(graph, scope);
    node_id found = NO_NODE;
    size_t count = 0;
    for (size_t i = 0; i < children.count; i++) {
        if (!node_is_input(graph, children.items[i]))
            continue;
        found = children.items[i];
        if (span_ends_with(node_full_name(graph, found), last))
            return found;
        count++;
    }
    return count == 1 ? found : NO_NODE;
}

node_id landmark_find(struct landmark_index *index, struct span name, const struct landmark *landmark)
{
    struct span scope_name, last;
    span_split_last(name, '/', &scope_name, &last);
    node_id scope = graph_find(index->graph, scope_name);
    if (scope == NO_NODE)
        return NO_NODE;
    node_id kin = find_by_stem(index, scope, name, landmark);
    if (kin != NO_NODE && landmark_exists(landmark))
        return kin;
    node_id input = find_nameless_input(index->graph, scope, last);
    return input == NO_NODE ? kin : input;
}
