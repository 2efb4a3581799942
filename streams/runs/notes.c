#include "streams/runs/notes.h"

#include "base/emit.h"
#include "base/field.h"
#include "base/log.h"
#include "proto/crc32c.h"

enum { MOST_FINGERPRINTS = 16 };

static const struct state_format FORMAT = { 1, 16 * MIB };

/* Once the file is in memory, each step takes one run. */
static enum outcome read_step(struct notes *notes, struct error *err)
{
    enum outcome outcome = state_file_read_step(&notes->file, err);
    if (outcome != DONE || !notes->file.json.root)
        return outcome;
    const struct json_node *runs = json_index_get(notes->file.json.root, "runs");
    if (!json_index_is_object(runs))
        return error_set(err, &BAD_VALUE, "%s has no runs", notes->file.path);
    if (!(notes->next = notes->next ? json_index_next(runs, notes->next) : json_index_first(runs))) {
        input_close(&notes->file.input);
        json_file_free(&notes->file.json);
        return DONE;
    }
    struct arena scratch = { 0 };
    struct span id = arena_copy(&scratch, json_index_text(notes->next - 1, &scratch));
    json_t *note = json_loadb(notes->next->text, notes->next->len, JSON_DECODE_ANY, NULL);
    bool ok = json_object_set_new(notes->runs, id.ptr, note) == 0 ||
              error_set(err, &BAD_VALUE, "%s is damaged at '%.*s'", notes->file.path, SPAN_ARGS(id));
    arena_release(&scratch);
    return ok ? AGAIN : FAILED;
}

void notes_open(struct notes *notes, const char *workspace, const char *logdir)
{
    char *path =
        xformat("%s/notes/%.64s-%08x.json", workspace, basename(logdir), crc32c_extend(0, span_of(logdir)));
    struct error err;
    enum outcome outcome = AGAIN;
    for (*notes = (struct notes){ { &FORMAT, path }, json_object() }; outcome == AGAIN;)
        outcome = read_step(notes, &err);
    if (outcome == FAILED)
        log_warning("no tags or remarks are shown: %s", err.message);
}

void notes_close(void *notes)
{
    json_decref(((struct notes *)notes)->runs);
    state_file_free(&((struct notes *)notes)->file);
}

/* While a file is unread, it may be one of them. */
static bool has_any_of(const struct run *run, const json_t *fingerprints)
{
    VECTOR_FOREACH (file, &run->files) {
        if (!(*file)->fingerprint && ((*file)->is_behind || !(*file)->inode))
            return true;
        for (size_t i = 0; i < json_array_size(fingerprints); i++)
            if (json_integer_value(json_array_get(fingerprints, i)) == (*file)->fingerprint)
                return true;
    }
    return false;
}

static bool is_about(const json_t *note, const struct run *run)
{
    const json_t *fingerprints = json_object_get(note, "files");
    struct run_members members = run_members(run);
    for (size_t i = 0; i < members.count; i++)
        if (has_any_of(members.runs[i], fingerprints))
            return true;
    return !json_array_size(fingerprints);
}

/* The note of the folder that `path` lies in, below the run. */
static json_t *note_below(const struct notes *notes, const char *id, const char *path)
{
    struct span folder, name;
    if (!json_object_size(notes->runs) || !span_split_last(span_of(path), '/', &folder, &name))
        return NULL;
    char *part = xformat("%s/%.*s", strcmp(id, "./") ? id : ".", SPAN_ARGS(folder));
    json_t *note = json_object_get(notes->runs, part);
    free(part);
    return note;
}

/* A folder that has joined the run may have been given a note while it was a run itself. */
static json_t *find_note(const struct notes *notes, const char *id, const struct run *run)
{
    json_t *note = json_object_get(notes->runs, id);
    for (size_t i = 0; !note && run_shows_halves(run) && i < RUN_HALVES; i++)
        note = note_below(notes, id, RUN_HALF_PREFIXES[i]);
    VECTOR_FOREACH (file, &run->files)
        if (!note && (*file)->kind == LOG_TENSORBOARD)
            note = note_below(notes, id, (*file)->name);
    return json_is_object(note) && is_about(note, run) ? note : NULL;
}

struct note notes_of(const struct notes *notes, const char *id, const struct run *run)
{
    const json_t *note = find_note(notes, id, run);
    return (struct note){ json_object_get(note, "tag"), json_object_get(note, "remark") };
}

/* The newest files are the last to be rotated away. */
static json_t *fingerprints_of(const struct run *run)
{
    json_t *list = json_array();
    struct run_members members = run_members(run);
    for (struct run **member = members.runs; member < members.runs + members.count; member++)
        for (size_t i = (*member)->files.count; i-- && json_array_size(list) < MOST_FINGERPRINTS;)
            if ((*member)->files.items[i]->fingerprint)
                json_array_append_new(list, json_integer((*member)->files.items[i]->fingerprint));
    return list;
}

static bool save(struct notes *fresh, const char *id, const struct run *run, json_t *edit, struct error *err)
{
    json_t *note = json_object();
    json_object_update(note, find_note(fresh, id, run));
    json_object_update(note, edit);
    json_object_set_new(note, "files", fingerprints_of(run));
    json_object_set_new(fresh->runs, id, note);
    struct buffer members = { 0 };
    field_emit(&members, "runs", fresh->runs);
    bool ok = state_file_write(&fresh->file, buffer_span(&members), err);
    buffer_free(&members);
    return ok;
}

enum outcome notes_edit_step(struct notes *notes, struct notes *fresh, const char *id, const struct run *run,
                             json_t *edit, struct error *err)
{
    if (!fresh->runs || fresh->edits != notes->edits) {
        notes_close(fresh);
        *fresh =
            (struct notes){ { &FORMAT, xstrdup(notes->file.path) }, json_object(), .edits = notes->edits };
    }
    struct error why;
    enum outcome outcome = read_step(fresh, &why);
    if (outcome == AGAIN)
        return AGAIN;
    if (outcome == FAILED)
        return error_set(err, &INTERNAL_FAULT, "%s: mend it or move it away", why.message);
    if (!save(fresh, id, run, edit, &why))
        return error_set(err, &INTERNAL_FAULT, "%s", why.message);
    json_decref(notes->runs);
    notes->runs = json_incref(fresh->runs);
    notes->edits++;
    return DONE;
}
