#include "streams/runs/notes.h"

#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "proto/crc32c.h"

enum { FORMAT_VERSION = 1 };

#define MAX_FILE_BYTES (16 * MIB)

void notes_open(struct notes *notes, const char *workspace, const char *logdir)
{
    notes->path =
        xformat("%s/notes/%.64s-%08x.json", workspace, basename(logdir), crc32c_extend(0, span_of(logdir)));
}

void notes_close(struct notes *notes)
{
    json_decref(notes->runs);
    free(notes->path);
}

/* The saved runs, which are none if there is no file. NULL if it cannot be understood. */
static json_t *read_runs(const char *path, struct error *err)
{
    struct buffer text = { 0 };
    if (access(path, F_OK) != 0)
        return json_object();
    bool was_read = file_read_all(path, MAX_FILE_BYTES, &text, err);
    struct span content = buffer_span(&text);
    span_skip(&content, SPAN("\xef\xbb\xbf"));
    json_t *saved = was_read ? json_loadb(content.ptr, content.len, 0, NULL) : NULL;
    json_t *runs = json_object_get(saved, "runs");
    if (json_integer_value(json_object_get(saved, "version")) == FORMAT_VERSION && json_is_object(runs)) {
        json_incref(runs);
    } else {
        runs = NULL;
        if (was_read)
            error_set(err, &INTERNAL_FAULT, "%s is damaged, or of a later version: mend it or move it away",
                      path);
    }
    json_decref(saved);
    buffer_free(&text);
    return runs;
}

json_t *notes_of(struct notes *notes, const char *id)
{
    struct error err;
    if (!notes->runs && !(notes->runs = read_runs(notes->path, &err))) {
        log_warning("no tags or remarks are shown: %s", err.message);
        notes->runs = json_object();
    }
    json_t *found = json_object_get(notes->runs, id);
    return json_is_object(found) ? found : NULL;
}

bool notes_edit(struct notes *notes, const char *id, json_t *edit, struct error *err)
{
    /* Another server on the same folder may have saved edits of its own. */
    json_t *runs = read_runs(notes->path, err);
    if (!runs)
        return false;
    if (!json_is_object(json_object_get(runs, id)))
        json_object_set_new(runs, id, json_object());
    json_object_update(json_object_get(runs, id), edit);

    json_t *saved = json_pack("{sisO}", "version", FORMAT_VERSION, "runs", runs);
    char *text = memory_or_abort(json_dumps(saved, JSON_INDENT(1)));
    bool ok = file_replace(notes->path, span_of(text), err);
    free(text);
    json_decref(saved);
    json_decref(ok ? notes->runs : runs);
    if (ok)
        notes->runs = runs;
    else
        err->kind = &INTERNAL_FAULT;
    return ok;
}
