#include "handlers/api/sessions/saved.h"

#include <ctype.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/log.h"
#include "handlers/api/params.h"
#include "handlers/api/sessions/conditions.h"
#include "streams/debugger/debugger.h"
#include "streams/debugger/watchlist.h"

enum { FORMAT_VERSION = 1, NAME_LENGTH = 80 };

#define LARGEST_FILE (256 * MIB)

/* A readable likeness of the job's name, and a checksum that tells such likenesses apart. */
static char *path_of(const struct app *app, const char *name)
{
    char likeness[NAME_LENGTH + 1] = "";
    for (size_t i = 0; i < NAME_LENGTH && name[i]; i++)
        likeness[i] = isalnum((unsigned char)name[i]) ? name[i] : '_';
    return xformat("%s/watchpoints/%s-%08lx.json", app->settings->workspace, likeness,
                   crc32(0, (const Bytef *)name, (uInt)strlen(name)));
}

static bool load_edit(struct watchpoint *watchpoint, struct fields from)
{
    struct watch_edit edit = { EVERY_RANK };
    if (!field_string(from, "graph", &edit.graph_name) || !field_string(from, "node", &edit.node) ||
        !field_bool(from, "watched", &edit.is_watched))
        return false;
    if (!edit.graph_name.ptr || !edit.node.ptr)
        return error_set(from.err, &BAD_VALUE, "an edit names no node");
    watchpoint_edit(watchpoint, edit);
    return true;
}

static bool load_watchpoint(struct session *session, struct fields from)
{
    struct watch_spec spec;
    struct span name = SPAN("");
    json_t *edits = NULL;
    bool enabled = true;
    if (!condition_read(json_object_get(from.json, "watch_condition"), &spec, from.err) ||
        !field_int(from, "id", &spec.id) || !field_string(from, "name", &name) ||
        !field_bool(from, "enabled", &enabled) || !field_array(from, "edits", &edits))
        return false;
    if (spec.id > INT32_MAX / 2)
        return error_set(from.err, &BAD_VALUE, "an id is too large");
    for (size_t i = 0; i < RECOMMENDATION_COUNT; i++)
        if (span_is(name, RECOMMENDATIONS[i].name))
            spec.recommendation = &RECOMMENDATIONS[i];
    struct watchpoint *watchpoint = watchlist_add(session, spec, from.err);
    bool ok = watchpoint;
    if (ok)
        watchpoint->is_off = !enabled;
    for (size_t i = 0; ok && i < json_array_size(edits); i++)
        ok = load_edit(watchpoint, (struct fields){ json_array_get(edits, i), &BAD_VALUE, from.err });
    return ok;
}

static bool load_all(struct session *session, struct span text, struct error *err)
{
    json_error_t fault;
    span_skip(&text, SPAN("\xef\xbb\xbf"));
    json_t *file = json_loadb(text.ptr, text.len, JSON_ALLOW_NUL, &fault);
    if (!file)
        return error_set(err, &BAD_VALUE, "line %d: %s", fault.line, fault.text);
    const json_t *watchpoints = json_object_get(file, "watchpoints");
    bool ok = (json_integer_value(json_object_get(file, "version")) == FORMAT_VERSION &&
               json_is_array(watchpoints)) ||
              error_set(err, &BAD_VALUE, "it is not version %d of the format", FORMAT_VERSION);
    for (size_t i = 0; ok && i < json_array_size(watchpoints); i++)
        ok = load_watchpoint(session, (struct fields){ json_array_get(watchpoints, i), &BAD_VALUE, err });
    json_decref(file);
    return ok;
}

void saved_watchpoints_load(const struct app *app, struct session *session)
{
    char *path = path_of(app, session->name);
    struct buffer text = { 0 };
    struct error err;
    if (!(file_read_all(path, LARGEST_FILE, &text, &err) && load_all(session, buffer_span(&text), &err)) &&
        err.kind != &NO_SUCH_PATH) {
        log_error("the job's saved watchpoints in %s cannot be read: %s", path, err.message);
        session->saved_watchpoints_unreadable = true;
        watchlist_clear(session);
    }
    buffer_free(&text);
    free(path);
}

bool saved_watchpoints_await(const struct app *app, struct span name)
{
    const struct session *session = debugger_find_named(app->debugger, SESSION_NAMED, name);
    if (session)
        return watchlist_has_enabled(session);
    char *text = xformat("%.*s", SPAN_ARGS(name)), *path = path_of(app, text);
    bool are_saved = access(path, F_OK) == 0;
    free(text);
    free(path);
    return are_saved;
}

static void emit_saved(struct buffer *out, const struct watchpoint *watchpoint)
{
    emit_object(out, NULL);
    emit_spec_members(out, watchpoint->spec, NULL);
    emit_bool(out, "enabled", !watchpoint->is_off);
    emit_array(out, "edits");
    VECTOR_FOREACH (edit, &watchpoint->edits) {
        emit_object(out, NULL);
        emit_span(out, "graph", edit->graph_name);
        emit_span(out, "node", edit->node);
        emit_bool(out, "watched", edit->is_watched);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_object_end(out);
}

static bool write_file(const char *path, const struct session *session, int64_t except, struct error *err)
{
    struct buffer out = { 0 };
    emit_object(&out, NULL);
    emit_int(&out, "version", FORMAT_VERSION);
    emit_string(&out, "job", session->name);
    emit_array(&out, "watchpoints");
    VECTOR_FOREACH (watchpoint, &session->watchpoints)
        if (except != SAVE_NONE && (*watchpoint)->spec->id != except)
            emit_saved(&out, *watchpoint);
    buffer_add(&out, SPAN("]}\n"));
    bool ok =
        out.len <= LARGEST_FILE
            ? file_replace(path, buffer_span(&out), err)
            : error_set(err, &OVER_LIMIT, "a job's watchpoints take at most %zu MiB", LARGEST_FILE / MIB);
    buffer_free(&out);
    return ok;
}

bool saved_watchpoints_write(const struct app *app, struct session *session, int64_t except,
                             struct error *err)
{
    if (session->kind != SESSION_NAMED)
        return true;
    char *path = path_of(app, session->name);
    session->saved_watchpoints_unreadable &= access(path, F_OK) == 0;
    bool ok =
        session->saved_watchpoints_unreadable
            ? error_set(err, &INTERNAL_FAULT, "%s cannot be read, and is not overwritten: move it away", path)
            : write_file(path, session, except, err);
    free(path);
    return ok;
}
