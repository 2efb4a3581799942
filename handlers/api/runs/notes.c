#include "handlers/api/runs/notes.h"

enum { MAX_TAG = 10, MAX_REMARK_CHARACTERS = 128 };

static const struct error_kind BAD_EDIT = { 400, "50542081" };

static size_t count_characters(struct span text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += (text.ptr[i] & 0xc0) != 0x80;
    return count;
}

bool notes_check_edit(json_t *edit, struct error *err)
{
    const json_t *tag = json_object_get(edit, "tag"), *remark = json_object_get(edit, "remark");
    if (json_object_size(edit) != (size_t) !!tag + !!remark)
        return error_set(err, &BAD_EDIT, "only 'tag' and 'remark' can be set");
    if (tag && (!json_is_integer(tag) || json_integer_value(tag) < 0 || json_integer_value(tag) > MAX_TAG))
        return error_set(err, &BAD_EDIT, "'tag' must be an integer from 0 to %d", MAX_TAG);
    if (remark && (!json_is_string(remark) || count_characters(field_span(remark)) > MAX_REMARK_CHARACTERS))
        return error_set(err, &BAD_EDIT, "'remark' must be text of at most %d characters",
                         MAX_REMARK_CHARACTERS);
    return true;
}

enum outcome notes_save_step(struct request *req, struct run *run, json_t *edit)
{
    if (!req->state) {
        req->state = ARENA_NEW(&req->arena, struct notes);
        arena_defer(&req->arena, notes_close, req->state);
    }
    return runs_edit_note_step(req->context, run, req->state, edit, &req->error);
}

static enum outcome save_notes(struct request *req)
{
    json_t *edit = json_object();
    if (parameter_is_given(req, "tag"))
        json_object_set(edit, "tag", json_object_get(req->parsed_body, "tag"));
    if (parameter_is_given(req, "remark"))
        json_object_set(edit, "remark", json_object_get(req->parsed_body, "remark"));
    struct run *run = notes_check_edit(edit, &req->error)
                          ? lookup_run(req, req->context, parameter_text(req, "run"))
                          : NULL;
    enum outcome outcome = run ? notes_save_step(req, run, edit) : FAILED;
    json_decref(edit);
    return outcome;
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_PUT, "/notes", save_notes, "Saves a run's tag or remark. What is not given stays as it was.", NULL,
      PARAMETERS(RUN_ROW, { "tag", TAKES_INTEGER, NULL, "0 is none.", 0, MAX_TAG },
                 { "remark", TAKES_TEXT, NULL, "At most 128 characters." }) },
};
/* clang-format on */

const struct route_table NOTE_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
