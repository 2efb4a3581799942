#include "streams/graph/leaf_set.h"
#include "streams/graph/search.h"
#include "test/unit/graphs.h"

static node_id find(const struct graph *graph, const char *name)
{
    node_id node = graph_find(graph, span_of(name));
    assert_int_not_equal(node, NO_NODE);
    return node;
}

TEST(a_parameter_has_a_copy_in_each_scope_that_uses_it)
{
    struct graph *graph =
        graph_from_text("g", "a/Mul-op1 fc.weight\nGradients/b/Mul-op2 fc.weight 1 missing1");
    assert_true(node_is_in_category(graph, find(graph, "a/fc.weight"), CATEGORY_WEIGHT));
    assert_false(node_is_in_category(graph, find(graph, "Gradients/b/fc.weight"), CATEGORY_WEIGHT));
    assert_true(node_is_in_category(graph, find(graph, "Gradients/b/Mul-op2"), CATEGORY_GRADIENT));
    assert_span_is(node_key(graph, graph_find_parameter(graph, SPAN("fc.weight"))), "fc.weight");
    assert_int_equal(graph_find_parameter(graph, SPAN("weight")), NO_NODE);
    graph_release(graph);
}

TEST(a_scope_has_the_edges_that_cross_its_border)
{
    struct graph *graph = graph_from_text("g", "a/In-op1\nb/c/X-op2 1\nb/Y-op3 1 2\nOut-op4 3");
    node_id scope = find(graph, "b");
    assert_int_equal(node_edge_count(graph, scope, EDGE_INPUT), 1);
    assert_int_equal(node_edge(graph, scope, EDGE_INPUT, 0).producer, find(graph, "a/In-op1"));
    assert_int_equal(node_edge_count(graph, scope, EDGE_OUTPUT), 1);
    assert_int_equal(node_edge(graph, scope, EDGE_OUTPUT, 0).consumer, find(graph, "Out-op4"));
    graph_release(graph);
}

TEST(five_of_a_type_are_grouped_and_keep_their_full_names)
{
    struct graph *graph = graph_from_text("g", "a/M-op1\na/M-op2\na/M-op3\na/M-op4\na/M-op5\nb/M-op6");
    assert_int_equal(node_kind(graph, find(graph, "a/M[5]_0")), NODE_AGGREGATION_SCOPE);
    assert_int_equal(graph_find_full_name(graph, SPAN("a/M-op3")), find(graph, "a/M[5]_0/M-op3"));
    assert_int_equal(node_parent(graph, find(graph, "b/M-op6")), find(graph, "b"));
    graph_release(graph);
}

TEST(a_leaf_that_is_also_a_scope_is_renamed)
{
    struct graph *graph = graph_from_text("g", "a/M-op1\na/M-op1/N-op2 1");
    assert_true(node_is_scope(graph, find(graph, "a/M-op1")));
    assert_span_is(node_full_name(graph, find(graph, "a/(M-op1)")), "a/M-op1");
    graph_release(graph);
}

TEST(markup_in_a_name_is_refused)
{
    assert_null(graph_from_text("g", "<b>/M-op1"));
}

TEST(a_search_shows_its_matches_under_their_ancestors)
{
    struct graph *graph = graph_from_text("g", "a/b/ReLU-op1\na/relu/Mul-op2\nc/Add-op3");
    struct arena arena = { 0 };
    struct graph_search *search =
        graph_search_new(&arena, graph_set_view_of(&arena, graph), (struct graph_query){ SPAN("relu") });
    while (graph_search_step(search) == AGAIN)
        continue;
    const struct search_item *root = graph_search_root(search), *tip = search_item_next_tip(root, NULL);
    assert_span_is(node_name(graph, tip->ref.node), "a/b/ReLU-op1");
    assert_span_is(node_name(graph, (tip = search_item_next_tip(root, tip))->ref.node), "a/relu");
    assert_null(search_item_next_tip(root, tip));
    arena_release(&arena);
    graph_release(graph);
}

TEST(a_leaf_set_agrees_with_a_plain_array)
{
    enum { LEAVES = 300 };
    struct buffer text = { 0 };
    uint64_t seed = 1;
    for (int i = 0; i < LEAVES; i++)
        buffer_format(&text, "%ss%d/t%d/T%d-op%d", i ? "\n" : "", (int)(unit_random(&seed) % 3),
                      (int)(unit_random(&seed) % 4), i % 7, i);
    struct graph *graph = graph_from_text("g", buffer_string(&text));
    struct leaf_set *set = leaf_set_new(graph);
    bool *is_member = xcalloc(graph_node_count(graph), sizeof *is_member);
    for (int round = 0; round < 2000; round++) {
        node_id changed = unit_random(&seed) % graph_node_count(graph),
                asked = unit_random(&seed) % graph_node_count(graph);
        struct node_list leaves = node_leaves(graph, changed);
        leaf_set_put(set, changed, round % 2);
        for (size_t i = 0; i < leaves.count; i++)
            is_member[leaves.items[i]] = round % 2;
        size_t members = 0;
        leaves = node_leaves(graph, asked);
        for (size_t i = 0; i < leaves.count; i++)
            members += is_member[leaves.items[i]];
        assert_int_equal(leaf_set_coverage(set, asked), !members                  ? COVERS_NONE
                                                        : members == leaves.count ? COVERS_ALL
                                                                                  : COVERS_SOME);
    }
    free(is_member);
    leaf_set_free(set);
    graph_release(graph);
    buffer_free(&text);
}
