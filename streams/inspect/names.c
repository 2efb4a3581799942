#include "streams/inspect/names.h"

#include "streams/inspect/errors.h"

enum { TAILS_PER_STEP = 256, NEAREST_PER_STEP = 16 };

enum name_tail_fit name_tail_fit(struct span path, struct span tail)
{
    if (!tail.len || !span_ends_with(path, tail))
        return FITS_NOT;
    if (path.len == tail.len)
        return FITS_WHOLE;
    char before = path.ptr[path.len - tail.len - 1];
    return before == '/' ? FITS_AFTER_SLASH : before == '.' ? FITS_AFTER_DOT : FITS_NOT;
}

bool name_offer_fit(struct fits *fits, struct span path)
{
    enum name_tail_fit fit = name_tail_fit(path, fits->tail);
    if (!fit || fit < fits->best)
        return false;
    if (fit > fits->best)
        *fits = (struct fits){ fits->tail, fit };
    if (fits->count < COUNT_OF(fits->shown))
        fits->shown[fits->count] = path;
    return ++fits->count == 1;
}

bool name_refuse_fits(const struct fits *fits, const char *noun, struct error *err)
{
    struct buffer names = { 0 };
    for (size_t i = 0; i < MIN(fits->count, COUNT_OF(fits->shown)); i++)
        buffer_format(&names, "%s%.*s", i ? ", " : "", SPAN_ARGS(fits->shown[i]));
    error_describe(err, &AMBIGUOUS_NAME, "'%.*s' fits %zu %ss: %s%s", SPAN_ARGS(fits->tail), fits->count,
                   noun, buffer_string(&names), fits->count > COUNT_OF(fits->shown) ? ", ..." : "");
    buffer_free(&names);
    return false;
}

void name_offer_path(struct nearest *nearest, struct span path)
{
    struct span wanted = nearest->wanted, head = path, key = path, segment;
    bool has_head;
    do
        has_head = span_split_last(head, '/', &head, &segment);
    while (has_head && span_split_last(wanted, '/', &wanted, &segment));
    span_take(&key, has_head ? head.len + 1 : 0);
    nearest_offer_as(nearest, key, path);
}

static bool is_candidate(const struct name_search *search, struct graph_ref ref)
{
    return !search->leaves_only || !node_is_scope(ref.graph, ref.node);
}

static bool are_copies(struct graph_ref a, struct graph_ref b)
{
    enum node_kind kind = node_kind(a.graph, a.node);
    bool may_be = kind == NODE_PARAMETER || (kind == NODE_CONSTANT && a.graph == b.graph);
    return may_be && kind == node_kind(b.graph, b.node) &&
           span_equal(node_key(a.graph, a.node), node_key(b.graph, b.node));
}

static bool find_exactly(struct name_search *search, node_id (*find)(const struct graph *, struct span))
{
    for (size_t i = 0; i < search->view->count; i++) {
        struct graph_ref ref = { search->view->graphs[i], find(search->view->graphs[i], search->name) };
        if (ref.node != NO_NODE && is_candidate(search, ref)) {
            search->found = ref;
            return true;
        }
    }
    return false;
}

static void try_tail(struct name_search *search, struct graph_ref ref)
{
    struct span path = node_name(ref.graph, ref.node);
    if (!name_tail_fit(path, search->name) && node_is_input(ref.graph, ref.node))
        path = node_stem_of(path); /* the program's own name needs no number */
    if (!name_tail_fit(path, search->name) || !is_candidate(search, ref) ||
        (search->found.graph && are_copies(search->found, ref)))
        return;
    if (name_offer_fit(&search->fits, path))
        search->found = ref;
}

static void try_nearest(struct name_search *search, struct graph_ref ref)
{
    if (is_candidate(search, ref))
        name_offer_path(&search->nearest, node_name(ref.graph, ref.node));
}

/* True once every node has been tried. */
static bool try_some(struct name_search *search, size_t count,
                     void (*try)(struct name_search *, struct graph_ref))
{
    for (struct graph_ref ref; count--; try(search, ref)) {
        if (!cursor_next_node(&search->cursor, search->view, &ref)) {
            search->cursor = (struct cursor){ 0 };
            return true;
        }
    }
    return false;
}

enum outcome name_search_step(struct name_search *search)
{
    bool phase_is_over = true;
    if (search->phase == SEEKING_EXACT) {
        search->fits.tail = search->nearest.wanted = search->name;
        if (!find_exactly(search, graph_find))
            find_exactly(search, graph_find_full_name);
    } else if (search->phase == SEEKING_TAIL) {
        phase_is_over = try_some(search, TAILS_PER_STEP, try_tail);
    } else if (search->phase == SEEKING_NEAREST) {
        phase_is_over = try_some(search, NEAREST_PER_STEP, try_nearest);
    }
    if (phase_is_over && search->phase != SEEKING_DONE)
        search->phase = search->found.graph ? SEEKING_DONE : search->phase + 1;
    return search->phase == SEEKING_DONE ? DONE : AGAIN;
}

bool name_search_check(const struct name_search *search, struct error *err)
{
    if (search->fits.count > 1)
        return name_refuse_fits(&search->fits, "node", err);
    return search->found.graph ||
           nearest_error(&search->nearest, search->leaves_only ? "tensor" : "node", &NO_SUCH_NODE, err);
}
