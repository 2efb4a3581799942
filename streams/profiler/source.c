#include "streams/profiler/source.h"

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

bool source_read_json(struct source *source)
{
    struct turn *turn = &source->turn;
    struct input *input = &source->input;
    TURN_WHILE (turn, chunk, !input->ended) {
        if (!input_refill(input, turn->err))
            return false;
        buffer_add(&source->text, span_take(&input->unread, SIZE_MAX));
    }
    struct parse {
        struct span rest;
        enum tape_status status;
    } *parse = TURN_STATE(turn, struct parse);
    if (!parse->rest.ptr)
        *parse = (struct parse){ buffer_span(&source->text), TAPE_UNFINISHED };
    TURN_WHILE (turn, step, parse->status == TAPE_UNFINISHED)
        parse->status = tape_parse(&source->tape, &parse->rest, VALUES_PER_STEP);
    tape_skip_blanks(&source->tape, &parse->rest);
    if (parse->status != TAPE_DONE || parse->rest.len)
        return error_set(turn->err, &BAD_VALUE, "%s, line %zu: %s", source->name, source->tape.lines + 1,
                         parse->rest.len ? "this is not JSON" : "the file ends too soon");
    source->root = source->tape.nodes.items;
    return true;
}

static bool read_from_trace(struct source *source)
{
    if (!source->kind->from_trace(&source->turn, source->origin->trace))
        return false;
    /* The text is whole: from now on the runs begin at the reader, and write nowhere. */
    source->input.unread = buffer_span(&source->text);
    store_release(source->origin);
    source->origin = NULL;
    arena_release(&source->scratch);
    source->turn = (struct turn){ 0 };
    return true;
}

static bool run_turn(struct source *source)
{
    struct turn *turn = &source->turn;
    if (!turn->arena) {
        struct buffer *out = source->origin ? &source->text : ARENA_NEW(&source->scratch, struct buffer);
        *turn = (struct turn){ &source->scratch, out, &source->error };
    }
    turn_begin(turn);
    if (source->origin)
        return read_from_trace(source) || turn->is_over;
    source->is_ready = source->kind->read(source);
    return source->is_ready || turn->is_over;
}

static struct source *first_unready(const struct source *source)
{
    for (size_t i = 0; i < SOURCE_MAX_JOINS; i++)
        if (source->joined[i] && !source->joined[i]->is_ready)
            return source->joined[i];
    return source->origin && !source->origin->is_ready ? source->origin : NULL;
}

bool source_advance(struct source *source)
{
    struct source *needed = first_unready(source);
    if (source->error.kind)
        return false;
    if (needed) {
        if (!source_advance(needed))
            source->error = needed->error;
    } else if (run_turn(source)) {
        store_account(source);
    } else if (source->error.kind != &OVER_LIMIT) {
        source->error.kind = source->kind->malformed;
    }
    return !source->error.kind;
}
