/* The files that made nodes, and the lines of one. */
#include "streams/inspect/sources.h"
#include "handlers/api/inspect/node_json.h"
#include "reactor/query.h"

struct sources {
    struct staged_request staged;
    struct leaf_tests tests;
    struct source_index *index;

    struct pattern *path_pattern; /* for the list of files */

    int64_t from, limit; /* for one file */
    struct fits fits;
    struct nearest nearest;
    const size_t *open_line;
    int64_t room; /* on that line */
};

static enum outcome fill_index(struct staged_request *staged)
{
    struct sources *sources = (struct sources *)staged;
    bool is_complete = source_index_step(sources->index) == DONE;
    return staged_check_tests(staged, &sources->tests) ? outcome_if_done(is_complete) : FAILED;
}

static enum outcome begin_files(struct staged_request *staged)
{
    struct sources *sources = (struct sources *)staged;
    sources->index = source_index_new(staged->arena, staged->view, &sources->tests, SPAN(""));
    long_reply_begin(staged->req, "files");
    return staged_pattern(staged->req, "name_regex", &sources->tests.name) &&
           staged_pattern(staged->req, "path_regex", &sources->path_pattern);
}

static enum outcome write_files(struct staged_request *staged)
{
    struct sources *sources = (struct sources *)staged;
    struct buffer *out = staged_json(staged);
    const struct source_file *file = source_index_take_file(sources->index);
    if (!file) {
        emit_array_end(out);
        emit_object_end(out);
        return staged_check_tests(staged, &sources->tests);
    }
    if (selection_matches(&sources->tests, sources->path_pattern, file->path)) {
        emit_object(out, NULL);
        emit_span(out, "file", file->path);
        emit_bool(out, "library", file->is_library);
        emit_uint(out, "lines", file->lines);
        emit_uint(out, "nodes", file->nodes);
        emit_uint(out, "tensors", file->tensors);
        emit_object_end(out);
    }
    return AGAIN;
}

static enum outcome begin_file(struct staged_request *staged)
{
    struct sources *sources = (struct sources *)staged;
    sources->from = parameter_int(staged->req, "from");
    sources->limit = parameter_int(staged->req, "limit");
    sources->index = source_index_new(staged->arena, staged->view, &sources->tests, SPAN(""));
    sources->nearest.wanted = request_query(staged->req, "file");
    return query_required(staged->req, "file", &sources->fits.tail);
}

static enum outcome choose_file(struct staged_request *staged)
{
    struct sources *sources = (struct sources *)staged;
    const struct source_file *file = source_index_take_file(sources->index);
    if (file) {
        name_offer_fit(&sources->fits, file->path);
        name_offer_path(&sources->nearest, file->path);
        return AGAIN;
    }
    if (sources->fits.count != 1)
        return sources->fits.count
                   ? name_refuse_fits(&sources->fits, "file", staged->err)
                   : nearest_error(&sources->nearest, "source file", &NO_SUCH_NODE, staged->err);
    sources->index = source_index_new(staged->arena, staged->view, &sources->tests, sources->fits.shown[0]);
    struct buffer *out = staged_json(staged);
    emit_object(out, NULL);
    emit_span(out, "file", sources->fits.shown[0]);
    emit_array(out, "lines");
    return staged_pattern(staged->req, "name_regex", &sources->tests.name);
}

static enum outcome write_lines(struct staged_request *staged)
{
    struct sources *sources = (struct sources *)staged;
    struct buffer *out = staged_json(staged);
    const struct source_use *use = source_index_take_use(sources->index);
    if (use && use->line < (uint64_t)sources->from)
        return AGAIN;
    if (sources->open_line && (!use || use->total != sources->open_line))
        long_reply_end(staged->req);
    if (!use) {
        long_reply_end(staged->req);
        return DONE;
    }
    if (use->total != sources->open_line) {
        sources->open_line = use->total;
        sources->room = sources->limit;
        emit_object(out, NULL);
        emit_uint(out, "line", use->line);
        emit_span(out, "code", use->code);
        emit_uint(out, "total", *use->total);
        emit_array(out, "nodes");
    }
    if (sources->room-- > 0)
        node_json(staged, NULL, use->ref, AS_DECLARED);
    return AGAIN;
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/sources", staged_serve, "Lists the source files that made nodes.", "files",
      PARAMETERS({ "path_regex", TAKES_TEXT, NULL, "Only files whose path matches." }, NAME_REGEX_ROW),
      PLAN(struct sources, begin_files, fill_index, write_files) },
    { HTTP_GET, "/source", staged_serve, "Lists one file's lines that made nodes, with those nodes.",
      "file lines",
      PARAMETERS({ "file", TAKES_TEXT, REQUIRED, "Its path, or a tail that only it has." }, NAME_REGEX_ROW,
                 { "from", TAKES_INTEGER, "1", "The first line." },
                 { "limit", TAKES_INTEGER, "10", "The most nodes for each line.", 0, MOST_LISTED }),
      PLAN(struct sources, begin_file, fill_index, choose_file, fill_index, write_lines) },
};
/* clang-format on */

const struct route_table SOURCE_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Graphs", STAGED_PARAMETERS,
                                           lookup_session };
