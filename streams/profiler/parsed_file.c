#include "streams/profiler/parsed_file.h"

#include "streams/profiler/errors.h"
#include "streams/profiler/store.h"

size_t parsed_file_column(const struct column *columns, size_t width, struct span name)
{
    size_t i = 0;
    while (i < width && !span_is(name, columns[i].name))
        i++;
    return i;
}

size_t parsed_file_column_loosely(const struct column *columns, size_t width, struct span name)
{
    size_t i = 0;
    while (i < width && !span_equal_nocase(span_trim(name), span_trim(span_of(columns[i].name))))
        i++;
    return i;
}

bool parsed_file_read_json(struct parsed_file *parsed)
{
    TURN_WHILE (&parsed->turn, step, !parsed->json.root, return false)
        if (json_file_step(&parsed->json, &parsed->input, parsed->turn.err) == FAILED)
            return false;
    parsed->root = parsed->json.root;
    return true;
}

static bool write_json(struct parsed_file *parsed)
{
    if (!parsed->kind->write_json(&parsed->turn, parsed->origin->trace))
        return false;
    /* The text is whole: from now on the runs begin at the reader, and write nowhere. */
    parsed->input.unread = buffer_span(&parsed->json.text);
    store_release(parsed->origin);
    parsed->origin = NULL;
    arena_release(&parsed->scratch);
    parsed->turn = (struct turn){ 0 };
    return true;
}

static bool run_turn(struct parsed_file *parsed)
{
    struct turn *turn = &parsed->turn;
    if (!turn->arena) {
        struct buffer *out = parsed->origin ? &parsed->json.text : ARENA_NEW(&parsed->scratch, struct buffer);
        *turn = (struct turn){ &parsed->scratch, out, &parsed->error };
    }
    turn_begin(turn);
    if (parsed->origin && parsed->kind->write_json)
        return write_json(parsed) || turn->is_over;
    if (parsed->origin)
        parsed->heading = parsed->origin->heading;
    parsed->is_ready =
        parsed->origin ? parsed->kind->from_trace(parsed, parsed->origin->trace) : parsed->kind->read(parsed);
    return parsed->is_ready || turn->is_over;
}

static struct parsed_file *first_unready(const struct parsed_file *parsed)
{
    for (size_t i = 0; i < PARSED_FILE_MAX_JOINS; i++)
        if (parsed->joined[i] && !parsed->joined[i]->is_ready)
            return parsed->joined[i];
    return parsed->origin && !parsed->origin->is_ready ? parsed->origin : NULL;
}

enum outcome parsed_file_step(struct parsed_file *parsed)
{
    struct parsed_file *needed = first_unready(parsed);
    if (parsed->error.kind)
        return FAILED;
    if (needed) {
        if (parsed_file_step(needed) == FAILED)
            parsed->error = needed->error;
    } else if (run_turn(parsed)) {
        store_account(parsed);
    } else if (parsed->error.kind != &OVER_LIMIT) {
        parsed->error.kind = parsed->kind->malformed;
    }
    if (parsed->error.kind == parsed->kind->malformed && parsed->kind->keeps_failure) {
        parsed->is_ready = true;
        store_account(parsed);
    }
    return parsed->error.kind ? FAILED : outcome_if_done(parsed->is_ready);
}
