#include "proto/stack.h"

#include "base/decimal.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Splits `<path>:<digits>/<code>/`, with the path and then the code as long as they can be. */
static bool split_place(struct span text, struct stack_frame *frame)
{
    struct span ignored;
    if (!span_split_last(text, '/', &text, &ignored) || !text.len)
        return false;
    for (size_t slash = text.len - 1; slash-- > 0;) {
        if (text.ptr[slash] != '/')
            continue;
        size_t digits = slash;
        while (digits && is_digit(text.ptr[digits - 1]))
            digits--;
        if (digits == slash || digits < 2 || text.ptr[digits - 1] != ':')
            continue;
        frame->path = (struct span){ text.ptr, digits - 1 };
        frame->code = span_trim((struct span){ text.ptr + slash + 1, text.len - slash - 1 });
        for (; digits < slash; digits++)
            frame->line = frame->line * 10 + (uint64_t)(text.ptr[digits] - '0');
        return true;
    }
    return false;
}

static void parse_line(struct span line, struct stack_frame *frame)
{
    *frame = (struct stack_frame){ .path = SPAN(""), .code = line };
    for (span_cut(&line, '#'); line.ptr; span_cut(&line, '#')) {
        struct span rest = line;
        bool has_substack = span_skip(&rest, SPAN("  - In file "));
        if (has_substack || span_skip(&rest, SPAN("    In file ")) || span_skip(&rest, SPAN(" In file "))) {
            frame->has_substack = split_place(rest, frame) && has_substack;
            return;
        }
    }
}

bool stack_frame_next(struct span *rest, struct stack_frame *frame)
{
    if (!rest->len)
        return false;
    parse_line(span_trim(span_cut(rest, '\n')), frame);
    return true;
}

bool stack_frame_holds(const struct stack_frame *frame, struct span word, struct buffer *scratch)
{
    if (!frame->path.len || !word.len)
        return span_find_nocase(frame->code, word) != NULL;
    char line[DECIMAL_MAX_LENGTH];
    scratch->len = 0;
    buffer_add(scratch, frame->has_substack ? SPAN("# - ") : SPAN("#   "));
    buffer_add(scratch, frame->path);
    buffer_add_byte(scratch, ':');
    buffer_add(scratch, (struct span){ line, decimal_from_uint(line, frame->line) });
    buffer_add(scratch, SPAN("  "));
    buffer_add(scratch, frame->code);
    return span_find_nocase(buffer_span(scratch), word) != NULL;
}
