#include "streams/graph/set.h"

int64_t graph_set_number(const struct graph *graph)
{
    struct span name = graph_name(graph);
    size_t start = name.len;
    int64_t number;
    while (start && name.ptr[start - 1] >= '0' && name.ptr[start - 1] <= '9')
        start--;
    span_take(&name, start);
    return span_to_int(name, &number) ? number : INT64_MAX;
}

struct arrival {
    struct graph *graph;
    int64_t number;
    size_t place;
};

static int compare_arrivals(const void *a, const void *b)
{
    const struct arrival *first = a, *second = b;
    if (first->number != second->number)
        return first->number < second->number ? -1 : 1;
    return first->place < second->place ? -1 : 1;
}

static struct graph **place_of(const struct graph_set *set, struct span name)
{
    return VECTOR_FIND(held, &set->graphs, span_equal(graph_name(*held), name));
}

void graph_set_add(struct graph_set *set, struct graph **batch, size_t count)
{
    struct arrival *arrivals = xcalloc(count + 1, sizeof *arrivals);
    for (size_t i = 0; i < count; i++)
        arrivals[i] = (struct arrival){ batch[i], graph_set_number(batch[i]), i };
    qsort(arrivals, count, sizeof *arrivals, compare_arrivals);
    for (size_t i = 0; i < count; i++) {
        struct graph **place = place_of(set, graph_name(arrivals[i].graph));
        if (!place)
            place = VECTOR_ADD(&set->graphs);
        graph_release(*place);
        *place = arrivals[i].graph;
    }
    free(arrivals);
}

void graph_set_clear(struct graph_set *set)
{
    VECTOR_RELEASE(&set->graphs, graph_release);
}

struct graph *graph_set_find(const struct graph_set *set, struct span graph_name)
{
    struct graph **place = place_of(set, graph_name);
    return place ? *place : NULL;
}

static bool refer(struct graph_ref *ref, struct graph *graph, node_id node)
{
    if (node != NO_NODE)
        *ref = (struct graph_ref){ graph, node };
    return node != NO_NODE;
}

bool graph_set_find_full_name(const struct graph_set *set, struct span full_name, struct graph_ref *found)
{
    for (size_t i = set->graphs.count; i-- > 0;)
        if (refer(found, set->graphs.items[i], graph_find_full_name(set->graphs.items[i], full_name)))
            return true;
    return false;
}

bool graph_set_find_own_name(const struct graph_set *set, struct span name, struct graph_ref *found)
{
    if (graph_set_find_full_name(set, name, found))
        return true;
    return VECTOR_ANY(held, &set->graphs, refer(found, *held, graph_find_parameter(*held, name)));
}

static void close_view(void *subject)
{
    const struct graph_view *view = subject;
    for (size_t i = 0; i < view->count; i++)
        graph_release(view->graphs[i]);
}

static const struct graph_view *open_view(struct arena *arena, struct graph *const *graphs, size_t count)
{
    struct graph_view *view = ARENA_NEW(arena, struct graph_view);
    *view = (struct graph_view){ (struct graph **)arena_alloc(arena, count, sizeof(struct graph *)), count };
    for (size_t i = 0; i < count; i++)
        view->graphs[i] = graph_pin(graphs[i]);
    arena_defer(arena, close_view, view);
    return view;
}

const struct graph_view *graph_set_view(struct arena *arena, const struct graph_set *set,
                                        struct span graph_name)
{
    if (!graph_name.len)
        return set->graphs.count ? open_view(arena, set->graphs.items, set->graphs.count) : NULL;
    struct graph **place = place_of(set, graph_name);
    return place ? open_view(arena, place, 1) : NULL;
}

const struct graph_view *graph_set_view_of(struct arena *arena, struct graph *graph)
{
    return open_view(arena, &graph, 1);
}

bool graph_set_view_find(const struct graph_view *view, struct span name, struct graph_ref *found)
{
    if (!graph_set_is_joint(view))
        return refer(found, view->graphs[0], graph_find(view->graphs[0], name));
    if (!name.len)
        return refer(found, NULL, GRAPH_TOP);
    for (size_t i = 0; i < view->count; i++) {
        struct span rest = name;
        if (span_skip(&rest, graph_name(view->graphs[i])) &&
            (!rest.len || (span_skip(&rest, SPAN("/")) && rest.len)) &&
            refer(found, view->graphs[i], graph_find(view->graphs[i], rest)))
            return true;
    }
    return false;
}
