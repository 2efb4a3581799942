#include "streams/debugger/saved.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "base/emit.h"
#include "base/log.h"
#include "streams/debugger/watchlist.h"

enum { NAME_LENGTH = 80, MOST_ID = INT32_MAX / 2 };

static const struct state_format FORMAT = { 1, 256 * MIB };

struct saved_reader {
    struct state_file file;
    struct session gathered;                           /* only its watchpoints are used */
    const struct json_node *watchpoint, *edits, *edit; /* the last that were taken */
};

/* A readable likeness of the job's name, and a checksum that tells such likenesses apart. */
static struct state_file file_of(const char *workspace, struct span name)
{
    char likeness[NAME_LENGTH + 1] = "";
    for (size_t i = 0; i < MIN(NAME_LENGTH, name.len); i++)
        likeness[i] = isalnum((unsigned char)name.ptr[i]) ? name.ptr[i] : '_';
    return (struct state_file){ &FORMAT, xformat("%s/watchpoints/%s-%08lx.json", workspace, likeness,
                                                 crc32(0, (const Bytef *)name.ptr, (uInt)name.len)) };
}

/* Three numbers for each way. Anything else is no landmark, and the edit goes by its name. */
static struct landmark read_landmark(const struct json_node *list)
{
    struct landmark landmark;
    const struct json_node *item = json_index_is_array(list) ? json_index_first(list) : NULL;
    for (struct landmark_place *place = landmark.places; place < landmark.places + LANDMARK_WAYS; place++) {
        uint32_t *const fields[] = { &place->checksum, &place->index, &place->count };
        for (size_t i = 0; i < COUNT_OF(fields); i++, item = json_index_next(list, item)) {
            double number = item ? json_index_number(item) : -1;
            if (!(number >= 0 && number <= UINT32_MAX))
                return (struct landmark){ 0 };
            *fields[i] = (uint32_t)number;
        }
    }
    return landmark;
}

static bool take_edit(struct watchpoint *watchpoint, const struct json_node *edit, struct error *err)
{
    const struct json_node *graph = json_index_get(edit, "graph"), *node = json_index_get(edit, "node");
    if (!json_index_is_string(graph) || !json_index_is_string(node))
        return error_set(err, &BAD_VALUE, "an edit names no node");
    struct arena scratch = { 0 };
    watchpoint_edit(watchpoint, (struct watch_edit){ EVERY_RANK, json_index_text(graph, &scratch),
                                                     json_index_text(node, &scratch),
                                                     json_index_is(json_index_get(edit, "watched"), "true"),
                                                     read_landmark(json_index_get(edit, "landmark")) });
    arena_release(&scratch);
    return true;
}

static bool take_watchpoint(struct session *session, const struct json_node *saved, struct error *err)
{
    const struct json_node *text = json_index_get(saved, "watch_condition");
    json_t *condition = text ? json_loadb(text->text, text->len, 0, NULL) : NULL;
    struct watch_spec spec;
    bool is_sound = spec_read(condition, &spec, err);
    json_decref(condition);
    double id = json_index_number(json_index_get(saved, "id"));
    if (!is_sound)
        return false;
    if (!(id >= 0 && id <= MOST_ID))
        return error_set(err, &BAD_VALUE, "an id is out of range");
    spec.id = (int64_t)id;
    for (size_t i = 0; i < RECOMMENDATION_COUNT; i++)
        if (json_index_is(json_index_get(saved, "name"), RECOMMENDATIONS[i].name))
            spec.recommendation = &RECOMMENDATIONS[i];
    struct watchpoint *watchpoint = watchlist_add(session, spec, err);
    if (watchpoint)
        watchpoint->is_off = json_index_is(json_index_get(saved, "enabled"), "false");
    return watchpoint;
}

/* Once the file is in memory, each step takes one watchpoint or one of its edits. */
static enum outcome read_step(struct saved_reader *self, struct error *err)
{
    enum outcome outcome = state_file_read_step(&self->file, err);
    if (outcome != DONE || !self->file.json.root)
        return outcome;
    if ((self->edit = self->edit ? json_index_next(self->edits, self->edit) : json_index_first(self->edits)))
        return take_edit(*VECTOR_LAST(&self->gathered.watchpoints), self->edit, err) ? AGAIN : FAILED;
    const struct json_node *list = json_index_get(self->file.json.root, "watchpoints");
    if (!json_index_is_array(list))
        return error_set(err, &BAD_VALUE, "it has no list of watchpoints");
    if (!(self->watchpoint =
              self->watchpoint ? json_index_next(list, self->watchpoint) : json_index_first(list)))
        return DONE;
    self->edits = json_index_get(self->watchpoint, "edits");
    return take_watchpoint(&self->gathered, self->watchpoint, err) ? AGAIN : FAILED;
}

static void free_reader(void *subject)
{
    struct saved_reader *reader = subject;
    watchlist_clear(&reader->gathered);
    state_file_free(&reader->file);
}

struct saved_reader *saved_reader_new(struct arena *arena, const char *workspace, struct span name)
{
    struct saved_reader *reader = ARENA_NEW(arena, struct saved_reader);
    reader->file = file_of(workspace, name);
    arena_defer(arena, free_reader, reader);
    return reader;
}

enum outcome saved_reader_step(struct saved_reader *reader)
{
    struct error err;
    enum outcome outcome = read_step(reader, &err);
    if (outcome == FAILED) {
        log_error("the job's saved watchpoints in %s cannot be read: %s", reader->file.path, err.message);
        reader->gathered.saved_watchpoints_unreadable = true;
        watchlist_clear(&reader->gathered);
    }
    return outcome_if_done(outcome != AGAIN);
}

void saved_hand_over(struct saved_reader *reader, struct session *session)
{
    watchlist_hand_over(&reader->gathered, session);
    session->saved_watchpoints_unreadable = reader->gathered.saved_watchpoints_unreadable;
}

bool saved_await_job(const struct debugger *debugger, const char *workspace, struct span name)
{
    const struct session *session = debugger_find_named(debugger, &SESSION_NAMED, name);
    struct state_file file = file_of(workspace, name);
    bool are_there = session ? watchlist_has_enabled(session) : access(file.path, F_OK) == 0;
    state_file_free(&file);
    return are_there;
}

bool saved_forget(const char *workspace, struct span name, struct error *err)
{
    struct state_file file = file_of(workspace, name);
    bool ok = unlink(file.path) == 0 || errno == ENOENT || error_from_errno(err, "delete", file.path);
    state_file_free(&file);
    return ok;
}

static void emit_landmark(struct buffer *out, const struct landmark *landmark)
{
    emit_array(out, "landmark");
    for (size_t way = 0; way < LANDMARK_WAYS; way++) {
        emit_uint(out, NULL, landmark->places[way].checksum);
        emit_uint(out, NULL, landmark->places[way].index);
        emit_uint(out, NULL, landmark->places[way].count);
    }
    emit_array_end(out);
}

static void emit_saved(struct buffer *out, const struct watchpoint *watchpoint)
{
    emit_object(out, NULL);
    spec_emit_members(out, watchpoint->spec, false, NULL);
    emit_bool(out, "enabled", !watchpoint->is_off);
    emit_array(out, "edits");
    VECTOR_FOREACH (edit, &watchpoint->edits) {
        emit_object(out, NULL);
        emit_span(out, "graph", edit->graph_name);
        emit_span(out, "node", edit->node);
        emit_bool(out, "watched", edit->is_watched);
        if (landmark_exists(&edit->landmark))
            emit_landmark(out, &edit->landmark);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_object_end(out);
}

bool saved_write(const char *workspace, struct session *session, int64_t except, struct error *err)
{
    if (!session->traits->outlives_job)
        return true;
    struct state_file file = file_of(workspace, span_of(session->name));
    struct buffer out = { 0 };
    emit_string(&out, "job", session->name);
    emit_array(&out, "watchpoints");
    VECTOR_FOREACH (watchpoint, &session->watchpoints)
        if (except != SAVE_NONE && (*watchpoint)->spec->id != except && !(*watchpoint)->is_temporary)
            emit_saved(&out, *watchpoint);
    emit_array_end(&out);
    session->saved_watchpoints_unreadable &= access(file.path, F_OK) == 0;
    bool ok = session->saved_watchpoints_unreadable
                  ? error_set(err, &INTERNAL_FAULT, "%s cannot be read, and is not overwritten: move it away",
                              file.path)
                  : state_file_write(&file, buffer_span(&out), err);
    buffer_free(&out);
    state_file_free(&file);
    return ok;
}
