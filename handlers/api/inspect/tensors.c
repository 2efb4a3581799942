/* The five ways to look at an operand: a summary, its values, a tile, a search and a file. */
#include <inttypes.h>

#include "handlers/api/inspect/operand.h"
#include "handlers/api/inspect/plans.h"
#include "handlers/api/statistics.h"
#include "handlers/api/values.h"
#include "proto/npy.h"
#include "streams/expression/finder.h"
#include "streams/expression/summary.h"
#include "streams/expression/tile.h"

enum { MOST_VALUES = 4000000, MOST_BINS = 1000, MOST_POSITIONS = 1000, MOST_RANGES = 100, READ_AHEAD = 32 };

static enum outcome check_arithmetic(struct staged_request *staged)
{
    return term_check(((struct operand *)staged)->term, staged->err);
}

static void emit_index(struct buffer *out, const char *key, const struct term *term, size_t position)
{
    int64_t index[SHAPE_MAX_RANK];
    shape_unravel(&term->view.shape, position, index);
    emit_dims(out, key, index, term->view.shape.rank);
}

/* ---- Summaries and values ---- */

/* The writer asks for one element at a time, and a term is quicker in runs. */
struct reader {
    struct term *term;
    size_t start, count;
    long double values[READ_AHEAD];
};

struct printing {
    struct operand operand;
    struct summary *summary;
    struct reader reader;
    struct values_writer writer;
};

static bool read_ranges(struct request *req, struct summary_options *options)
{
    struct value_range *ranges = arena_alloc(&req->arena, MOST_RANGES, sizeof *ranges);
    options->ranges = ranges;
    for (size_t i = 0; i < req->query.count; i++) {
        if (!span_is(req->query.items[i].name, "range"))
            continue;
        if (options->range_count == MOST_RANGES)
            return error_set(&req->error, &OVER_LIMIT, "there can be at most %d ranges", MOST_RANGES);
        struct value_range *range = &ranges[options->range_count++];
        struct span high = req->query.items[i].value, low = span_cut(&high, ',');
        if (!span_to_double(span_trim(low), &range->low) || !span_to_double(span_trim(high), &range->high) ||
            !(range->low <= range->high))
            return error_set(&req->error, &BAD_VALUE, "a range is LOW,HIGH, not '%s'",
                             req->query.items[i].value.ptr);
    }
    return true;
}

static void emit_summary(struct buffer *out, const struct summary *summary)
{
    static const char *const kinds[] = {
        [KIND_NAN] = "nan", [KIND_POS_INF] = "pos_inf", [KIND_NEG_INF] = "neg_inf"
    };
    emit_statistics(out, "statistics", &summary->stats);
    emit_double_as(out, "std", summary_std(summary), NONFINITE_AS_NULL);
    emit_array(out, "histogram");
    for (size_t i = 0; i < summary->options.bins && stats_finite(&summary->stats); i++)
        emit_uint(out, NULL, summary->histogram[i]);
    emit_array_end(out);
    if (summary->options.range_count)
        emit_uint(out, "in_ranges", summary->in_ranges);
    else
        emit_null(out, "in_ranges");
    emit_object(out, "first");
    for (size_t kind = 0; kind < NONFINITE_KINDS; kind++) {
        emit_array(out, kinds[kind]);
        for (size_t i = 0; i < summary->first[kind].count; i++)
            emit_index(out, NULL, summary->term, summary->first[kind].positions[i]);
        emit_array_end(out);
    }
    emit_object_end(out);
}

static enum outcome summarise(struct staged_request *staged)
{
    struct printing *printing = (struct printing *)staged;
    if (!printing->summary) {
        int64_t bins = 40, first = 10;
        struct summary_options options = { 0 };
        if (!query_int(staged->req, "bins", 1, MOST_BINS, &bins) ||
            !query_int(staged->req, "first", 0, MOST_POSITIONS, &first) ||
            !read_ranges(staged->req, &options))
            return FAILED;
        options.bins = (size_t)bins;
        options.first = (size_t)first;
        printing->summary = summary_new(staged->arena, printing->operand.term, options);
    }
    return summary_step(printing->summary);
}

static long double read_element(const void *subject, size_t position)
{
    struct reader *reader = (struct reader *)subject;
    if (position - reader->start >= reader->count) {
        reader->start = position;
        reader->count = MIN(READ_AHEAD, term_count(reader->term) - position);
        term_read_exactly(reader->term, position, reader->count, reader->values);
    }
    return reader->values[position - reader->start];
}

static bool begin_values(struct printing *printing)
{
    struct request *req = printing->operand.staged.req;
    struct term *term = printing->reader.term = printing->operand.term;
    struct view view = view_of_whole(&term->view.shape);
    int64_t elide_over = 2000, edge = 3;
    bool as_text = false;
    if (!query_int(req, "elide_over", 0, INT64_MAX, &elide_over) ||
        !query_int(req, "edge", 1, MOST_VALUES, &edge) || !query_bool(req, "text", &as_text))
        return false;
    if (!elide_over || values_count(&view) <= (size_t)elide_over)
        edge = 0;
    if (values_count_elided(&view, edge) > MOST_VALUES)
        return error_set(&req->error, &OVER_LIMIT,
                         "%zu values are too many to write; take a slice of at most %d",
                         values_count_elided(&view, edge), MOST_VALUES);
    values_begin_from(&printing->writer, reply_json(req), "values",
                      (struct value_source){ term->type, read_element, &printing->reader }, &view,
                      NONFINITE_AS_WORDS);
    printing->writer.as_text = as_text;
    printing->writer.edge = edge;
    return true;
}

static enum outcome begin_printing(struct staged_request *staged)
{
    struct printing *printing = (struct printing *)staged;
    bool wants_values = !printing->summary;
    operand_emit_head(&printing->operand);
    if (printing->summary)
        emit_summary(staged_json(staged), printing->summary);
    return (wants_values || query_bool(staged->req, "values", &wants_values)) &&
           (!wants_values || begin_values(printing));
}

static enum outcome write_values(struct staged_request *staged)
{
    struct printing *printing = (struct printing *)staged;
    if (printing->reader.term && values_step(&printing->writer, staged_json(staged)) == AGAIN)
        return AGAIN;
    emit_object_end(staged_json(staged));
    return DONE;
}

const struct plan TENSOR_PLAN =
    PLAN(struct printing, OPERAND_STAGES, summarise, begin_printing, write_values, check_arithmetic);
const struct plan VALUES_PLAN =
    PLAN(struct printing, OPERAND_STAGES, begin_printing, write_values, check_arithmetic);

/* ---- Tiles ---- */

struct drawing {
    struct operand operand;
    struct tile *tile;
};

static enum outcome begin_tile(struct staged_request *staged)
{
    struct drawing *drawing = (struct drawing *)staged;
    struct request *req = staged->req;
    int64_t rows = 1, columns = 1;
    bool transpose = false;
    int as_doubles;
    if (!query_int(req, "block_rows", 1, INT32_MAX, &rows) ||
        !query_int(req, "block_columns", 1, INT32_MAX, &columns) ||
        !query_bool(req, "transpose", &transpose) ||
        !query_choice(req, "precision", "single|double", &as_doubles))
        return FAILED;
    struct tile_options options = { transpose, as_doubles, (size_t)rows, (size_t)columns };
    return (drawing->tile = tile_new(staged->arena, drawing->operand.term, options, staged->err)) != NULL;
}

static enum outcome draw_tile(struct staged_request *staged)
{
    struct tile *tile = ((struct drawing *)staged)->tile;
    if (tile_step(tile) == AGAIN)
        return AGAIN;
    reply_body(staged->req, "application/octet-stream");
    reply_header(staged->req, "Stepscope-Shape", "%zu,%zu", tile->rows, tile->columns);
    reply_header(staged->req, "Stepscope-Step", "%" PRId64, staged->step);
    reply_attach_blob(staged->req, tile->cells);
    return DONE;
}

const struct plan TILE_PLAN = PLAN(struct drawing, OPERAND_STAGES, begin_tile, draw_tile, check_arithmetic);

/* ---- Searches ---- */

struct finding_element {
    struct operand operand;
    struct finder finder;
};

static bool read_position(struct span text, const struct shape *shape, size_t *position, struct error *err)
{
    struct span rest = text;
    size_t axis = 0;
    *position = 0;
    for (int64_t index; axis < shape->rank; axis++) {
        if (!span_to_int(span_trim(span_cut(&rest, ',')), &index) || index < 0 || index >= shape->dims[axis])
            break;
        *position = *position * (size_t)shape->dims[axis] + (size_t)index;
    }
    return (axis == shape->rank && !rest.ptr) ||
           error_set(err, &BAD_VALUE, "'%.*s' is not the index of an element", SPAN_ARGS(text));
}

static enum outcome begin_search(struct staged_request *staged)
{
    enum { INFINITE = SOUGHT_POS_INF | SOUGHT_NEG_INF };
    static const unsigned kinds[] = { SOUGHT_NAN | INFINITE, SOUGHT_NAN,     INFINITE,
                                      SOUGHT_POS_INF,        SOUGHT_NEG_INF, SOUGHT_ZERO };
    struct finding_element *search = (struct finding_element *)staged;
    struct term *term = search->operand.term;
    struct span from = request_query(staged->req, "from");
    int kind, backwards;
    size_t position = 0;
    if (!query_choice(staged->req, "kind", "nonfinite|nan|inf|pos_inf|neg_inf|zero", &kind) ||
        !query_choice(staged->req, "direction", "next|previous", &backwards) ||
        (from.len && !read_position(from, &term->view.shape, &position, staged->err)))
        return FAILED;
    size_t passed = backwards ? term_count(term) - position : position + 1;
    search->finder = (struct finder){ term, kinds[kind], backwards, from.len ? passed : 0 };
    return DONE;
}

static enum outcome search(struct staged_request *staged)
{
    struct finder *finder = &((struct finding_element *)staged)->finder;
    if (finder_step(finder) == AGAIN)
        return AGAIN;
    struct buffer *out = staged_json(staged);
    emit_object(out, NULL);
    if (finder->found) {
        emit_index(out, "index", finder->term, finder->position);
        emit_double(out, "value", finder->value);
    } else {
        emit_null(out, "index");
        emit_null(out, "value");
    }
    emit_bool(out, "wrapped", finder->found && finder->wrapped);
    emit_object_end(out);
    return DONE;
}

const struct plan FIND_PLAN =
    PLAN(struct finding_element, OPERAND_STAGES, begin_search, search, check_arithmetic);

/* ---- Files ---- */

struct saving {
    struct operand operand;
    struct blob *data;
};

static void release_data(void *saving)
{
    blob_release(((struct saving *)saving)->data);
}

static enum outcome export_elements(struct staged_request *staged)
{
    struct saving *saving = (struct saving *)staged;
    struct term *term = saving->operand.term;
    bool is_done = term_is_whole(term) && npy_stored_type(term->type) == term->type;
    if (!saving->data) {
        saving->data = is_done ? blob_pin(term->tensor->data) : blob_new();
        arena_defer(staged->arena, release_data, saving);
    }
    return is_done ? DONE : term_export(term, saving->data, staged->err);
}

static enum outcome send_file(struct staged_request *staged)
{
    struct saving *saving = (struct saving *)staged;
    const struct operand *operand = &saving->operand;
    struct span scope, name = SPAN("expression");
    if (!operand->is_expression)
        span_split_last(node_name(operand->key.ref.graph, operand->key.ref.node), '/', &scope, &name);
    reply_as_download(
        staged->req, arena_format(staged->arena, "%.*s.step%" PRId64 "%s.npy", SPAN_ARGS(name),
                                  staged->step - (operand->key.is_previous && operand->expression.count == 1),
                                  operand->is_difference ? ".difference" : ""));
    npy_write_header(reply_body(staged->req, "application/octet-stream"), operand->term->type,
                     &operand->term->view.shape);
    reply_attach_blob(staged->req, saving->data);
    return DONE;
}

const struct plan NPY_PLAN =
    PLAN(struct saving, OPERAND_STAGES, export_elements, check_arithmetic, send_file);
