/* The files that made nodes, and the lines of one. */
#include "streams/inspect/sources.h"
#include "handlers/inspect/node_json.h"
#include "handlers/inspect/plans.h"

struct sources {
    struct inquiry inquiry;
    struct leaf_tests tests;
    struct source_index *index;

    struct pattern *path_pattern; /* for the list of files */

    int64_t from, limit; /* for one file */
    struct fits fits;
    struct nearest nearest;
    const size_t *open_line;
    int64_t room; /* on that line */
};

static enum outcome fill_index(struct inquiry *inquiry)
{
    struct sources *sources = (struct sources *)inquiry;
    bool is_complete = source_index_step(sources->index);
    return inquiry_check_tests(inquiry, &sources->tests) ? done_if(is_complete) : FAILED;
}

static enum outcome begin_files(struct inquiry *inquiry)
{
    struct sources *sources = (struct sources *)inquiry;
    sources->index = source_index_new(inquiry->arena, inquiry->view, &sources->tests, SPAN(""));
    emit_object(inquiry_json(inquiry), NULL);
    emit_array(inquiry_json(inquiry), "files");
    return query_pattern(inquiry->req, "name_regex", &sources->tests.name) &&
           query_pattern(inquiry->req, "path_regex", &sources->path_pattern);
}

static enum outcome write_files(struct inquiry *inquiry)
{
    struct sources *sources = (struct sources *)inquiry;
    struct buffer *out = inquiry_json(inquiry);
    const struct source_file *file = source_index_take_file(sources->index);
    if (!file) {
        emit_array_end(out);
        emit_object_end(out);
        return inquiry_check_tests(inquiry, &sources->tests);
    }
    if (leaf_tests_match(&sources->tests, sources->path_pattern, file->path)) {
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

const struct plan SOURCES_PLAN = PLAN(struct sources, begin_files, fill_index, write_files);

static enum outcome begin_file(struct inquiry *inquiry)
{
    struct sources *sources = (struct sources *)inquiry;
    sources->limit = 10;
    sources->index = source_index_new(inquiry->arena, inquiry->view, &sources->tests, SPAN(""));
    sources->nearest.wanted = request_query(inquiry->req, "file");
    return query_required(inquiry->req, "file", &sources->fits.tail) &&
           query_int(inquiry->req, "from", 0, INT64_MAX, &sources->from) &&
           query_int(inquiry->req, "limit", 0, MOST_LISTED, &sources->limit);
}

static enum outcome choose_file(struct inquiry *inquiry)
{
    struct sources *sources = (struct sources *)inquiry;
    const struct source_file *file = source_index_take_file(sources->index);
    if (file) {
        fits_offer(&sources->fits, file->path);
        nearest_offer_path(&sources->nearest, file->path);
        return AGAIN;
    }
    if (sources->fits.count != 1)
        return sources->fits.count
                   ? fits_refuse(&sources->fits, "file", inquiry->err)
                   : nearest_error(&sources->nearest, "source file", &NO_SUCH_NODE, inquiry->err);
    sources->index = source_index_new(inquiry->arena, inquiry->view, &sources->tests, sources->fits.shown[0]);
    struct buffer *out = inquiry_json(inquiry);
    emit_object(out, NULL);
    emit_span(out, "file", sources->fits.shown[0]);
    emit_array(out, "lines");
    return query_pattern(inquiry->req, "name_regex", &sources->tests.name);
}

static void end_list_and_object(struct buffer *out)
{
    emit_array_end(out);
    emit_object_end(out);
}

static enum outcome write_lines(struct inquiry *inquiry)
{
    struct sources *sources = (struct sources *)inquiry;
    struct buffer *out = inquiry_json(inquiry);
    const struct source_use *use = source_index_take_use(sources->index);
    if (use && use->line < (uint64_t)sources->from)
        return AGAIN;
    if (sources->open_line && (!use || use->total != sources->open_line))
        end_list_and_object(out);
    if (!use) {
        end_list_and_object(out);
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
        emit_node(inquiry, NULL, use->ref, AS_DECLARED);
    return AGAIN;
}

const struct plan SOURCE_PLAN =
    PLAN(struct sources, begin_file, fill_index, choose_file, fill_index, write_lines);
