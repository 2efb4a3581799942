#include "streams/profiler/parsed_file.h"

#include "streams/profiler/errors.h"
#include "streams/profiler/store.h"

enum { VALUES_PER_STEP = 1024 };

size_t columns_find(const struct column *columns, size_t width, struct span name)
{
    size_t i = 0;
    while (i < width && !span_is(name, columns[i].name))
        i++;
    return i;
}

size_t columns_find_loosely(const struct column *columns, size_t width, struct span name)
{
    size_t i = 0;
    while (i < width && !span_equal_nocase(span_trim(name), span_trim(span_of(columns[i].name))))
        i++;
    return i;
}

bool parsed_file_read_json(struct parsed_file *parsed)
{
    struct turn *turn = &parsed->turn;
    struct input *input = &parsed->input;
    TURN_WHILE (turn, chunk, !input->ended, return false) {
        if (!input_refill(input, turn->err))
            return false;
        buffer_add(&parsed->text, span_take(&input->unread, SIZE_MAX));
    }
    struct parse {
        struct span rest;
        enum json_index_status status;
    } *parse = TURN_STATE(turn, struct parse);
    if (!parse->rest.ptr)
        *parse = (struct parse){ buffer_span(&parsed->text), JSON_INDEX_UNFINISHED };
    TURN_WHILE (turn, step, parse->status == JSON_INDEX_UNFINISHED, return false)
        parse->status = json_index_parse(&parsed->json, &parse->rest, VALUES_PER_STEP);
    json_index_skip_blanks(&parsed->json, &parse->rest);
    if (parse->status != JSON_INDEX_DONE || parse->rest.len)
        return error_set(turn->err, &BAD_VALUE, "%s, line %zu: %s", parsed->name, parsed->json.lines + 1,
                         parse->rest.len ? "this is not JSON" : "the file ends too soon");
    parsed->root = parsed->json.nodes.items;
    return true;
}

static bool read_from_trace(struct parsed_file *parsed)
{
    if (!parsed->kind->from_trace(&parsed->turn, parsed->origin->trace))
        return false;
    /* The text is whole: from now on the runs begin at the reader, and write nowhere. */
    parsed->input.unread = buffer_span(&parsed->text);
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
        struct buffer *out = parsed->origin ? &parsed->text : ARENA_NEW(&parsed->scratch, struct buffer);
        *turn = (struct turn){ &parsed->scratch, out, &parsed->error };
    }
    turn_begin(turn);
    if (parsed->origin)
        return read_from_trace(parsed) || turn->is_over;
    parsed->is_ready = parsed->kind->read(parsed);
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
    return parsed->error.kind ? FAILED : outcome_if_done(parsed->is_ready);
}
