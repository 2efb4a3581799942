/* The five ways to look at an operand: a summary, its values, a tile, a search and a file. */
#include <inttypes.h>

#include "handlers/api/inspect/operand.h"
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
    values_emit_dims(out, key, index, term->view.shape.rank);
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
    values_emit_statistics(out, "statistics", &summary->stats);
    emit_double_as(out, "std", summary_std(summary), NONFINITE_AS_NULL);
    emit_array(out, "histogram");
    for (size_t i = 0; i < summary->options.bins && stats_finite(&summary->stats); i++)
        emit_uint(out, NULL, summary->histogram[i]);
    emit_array_end(out);
    EMIT_IF(summary->options.range_count, emit_uint, out, "in_ranges", summary->in_ranges);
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
        struct summary_options options = { .bins = (size_t)parameter_int(staged->req, "bins"),
                                           .first = (size_t)parameter_int(staged->req, "first") };
        if (!read_ranges(staged->req, &options))
            return FAILED;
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
    int64_t elide_over = parameter_int(req, "elide_over"), edge = parameter_int(req, "edge");
    if (!elide_over || values_count(&view) <= (size_t)elide_over)
        edge = 0;
    if (values_count_elided(&view, edge) > MOST_VALUES)
        return error_set(&req->error, &OVER_LIMIT,
                         "%zu values are too many to write; take a slice of at most %d",
                         values_count_elided(&view, edge), MOST_VALUES);
    values_begin_from(&printing->writer, reply_json(req), "values",
                      (struct value_source){ term->type, read_element, &printing->reader }, &view,
                      NONFINITE_AS_WORDS);
    printing->writer.as_text = parameter_bool(req, "text");
    printing->writer.edge = edge;
    return true;
}

static enum outcome begin_printing(struct staged_request *staged)
{
    struct printing *printing = (struct printing *)staged;
    bool wants_values = !printing->summary || parameter_bool(staged->req, "values");
    operand_emit_head(&printing->operand);
    if (printing->summary)
        emit_summary(staged_json(staged), printing->summary);
    return !wants_values || begin_values(printing);
}

static enum outcome write_values(struct staged_request *staged)
{
    struct printing *printing = (struct printing *)staged;
    if (printing->reader.term && values_step(&printing->writer, staged_json(staged)) == AGAIN)
        return AGAIN;
    return reply_end(staged->req);
}

/* ---- Tiles ---- */

struct drawing {
    struct operand operand;
    struct tile *tile;
};

static enum outcome begin_tile(struct staged_request *staged)
{
    struct drawing *drawing = (struct drawing *)staged;
    struct request *req = staged->req;
    struct tile_options options = { parameter_bool(req, "transpose"), parameter_int(req, "precision"),
                                    (size_t)parameter_int(req, "block_rows"),
                                    (size_t)parameter_int(req, "block_columns") };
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
    bool backwards = parameter_int(staged->req, "direction");
    size_t position = 0;
    if (from.len && !read_position(from, &term->view.shape, &position, staged->err))
        return FAILED;
    size_t passed = backwards ? term_count(term) - position : position + 1;
    search->finder =
        (struct finder){ term, kinds[parameter_int(staged->req, "kind")], backwards, from.len ? passed : 0 };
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
    return reply_end(staged->req);
}

/* ---- Files ---- */

struct saving {
    struct operand operand;
    struct blob *data;
};

static enum outcome export_elements(struct staged_request *staged)
{
    struct saving *saving = (struct saving *)staged;
    struct term *term = saving->operand.term;
    bool is_done = term_is_whole(term) && npy_stored_type(term->type) == term->type;
    if (!saving->data) {
        saving->data = is_done ? blob_pin(term->tensor->data) : blob_new();
        blob_release_with(staged->arena, &saving->data);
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

/* clang-format off */
static const struct parameter operand_rows[] = {
    { "tensor", TAKES_TEXT, NULL, "A node's name, with `:SLOT` after it unless that is 0." },
    { "view", TAKES_CHOICE, "now|previous|difference", "Which value. The difference is now less previous." },
    { "expr", TAKES_TEXT, NULL, "An expression, in the place of those two." },
    { "slice", TAKES_TEXT, NULL, "A NumPy index such as `[0, -1, 2:8, ..., ::-1]`." },
    RANK_ROW,
    { "graph", TAKES_TEXT, NULL, "The graph's name; by default each in turn." },
    { 0 },
};

#define HEAD_MEMBERS "name graph_name step has_previous dtype shape"
#define VALUE_ROWS                                                                                       \
    { "elide_over", TAKES_INTEGER, "2000", "With more elements, long axes are shortened. 0 is never." }, \
    { "edge", TAKES_INTEGER, "3", "The items that stay at each end of such an axis.", 1, MOST_VALUES },  \
    { "text", TAKES_BOOL, "false", "Give values as strings, for readers that round large integers." }

static const struct route routes[] = {
    { HTTP_GET, "/tensor", staged_serve, "Gives statistics and a histogram.",
      HEAD_MEMBERS " statistics std histogram in_ranges first",
      PARAMETERS({ "bins", TAKES_INTEGER, "40", "The histogram's buckets.", 1, MOST_BINS },
                 { "first", TAKES_INTEGER, "10", "How many places of NaN and Inf to list.", 0, MOST_POSITIONS },
                 { "range", TAKES_TEXT, REPEATED, "`LOW,HIGH`. The elements in any range are counted." },
                 { "values", TAKES_BOOL, "false", "Give the values too." }, VALUE_ROWS),
      PLAN(struct printing, OPERAND_STAGES, summarise, begin_printing, write_values, check_arithmetic) },
    { HTTP_GET, "/tensor/values", staged_serve, "Gives exact values.", HEAD_MEMBERS " values",
      PARAMETERS(VALUE_ROWS),
      PLAN(struct printing, OPERAND_STAGES, begin_printing, write_values, check_arithmetic) },
    { HTTP_GET, "/tensor/tile", staged_serve, "Gives a plane as binary floats, reduced for drawing.",
      "application/octet-stream",
      PARAMETERS({ "block_rows", TAKES_INTEGER, "1", "The rows that one cell stands for.", 1, INT32_MAX },
                 { "block_columns", TAKES_INTEGER, "1", "The columns that one cell stands for.", 1, INT32_MAX },
                 { "transpose", TAKES_BOOL, "false", "Swap rows and columns." },
                 { "precision", TAKES_CHOICE, "single|double", "The size of a cell's float." }),
      PLAN(struct drawing, OPERAND_STAGES, begin_tile, draw_tile, check_arithmetic) },
    { HTTP_GET, "/tensor/find", staged_serve, "Finds the next element of a kind, in storage order.",
      "index value wrapped",
      PARAMETERS({ "kind", TAKES_CHOICE, "nonfinite|nan|inf|pos_inf|neg_inf|zero", "What to look for." },
                 { "direction", TAKES_CHOICE, "next|previous", "Which way to look. It wraps around." },
                 { "from", TAKES_TEXT, NULL, "The index to look beyond, such as `3,17`." }),
      PLAN(struct finding_element, OPERAND_STAGES, begin_search, search, check_arithmetic) },
    { HTTP_GET, "/tensor/npy", staged_serve, "Gives the values as a `.npy` file. bfloat16 becomes float32.",
      "application/octet-stream",
      PLAN(struct saving, OPERAND_STAGES, export_elements, check_arithmetic, send_file) },
};
/* clang-format on */

const struct route_table TENSOR_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Tensors", operand_rows,
                                           lookup_session };
