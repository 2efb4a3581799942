#include "proto/stack.h"

#include "base/decimal.h"

/* Removes the digits at the end, and gives them. */
static struct span take_last_digits(struct span *text)
{
    size_t count = 0;
    for (; text->len && text->ptr[text->len - 1] >= '0' && text->ptr[text->len - 1] <= '9'; count++)
        text->len--;
    return (struct span){ text->ptr + text->len, count };
}

static bool drop_ending(struct span *text, struct span ending)
{
    bool found = span_ends_with(*text, ending);
    text->len -= found ? ending.len : 0;
    return found;
}

/* Removes `N` or `N~M` from the end, and gives N. */
static struct span take_last_range(struct span *text)
{
    struct span digits = take_last_digits(text);
    return digits.len && drop_ending(text, SPAN("~")) ? take_last_digits(text) : digits;
}

/* `<path>:<line>`. Newer releases may give a range of lines, and then `, ` and a range of columns. */
static bool read_place(struct span place, struct stack_frame *frame)
{
    struct span line = take_last_range(&place);
    if (line.len && drop_ending(&place, SPAN(", ")))
        line = take_last_range(&place);
    if (!line.len || !drop_ending(&place, SPAN(":")) || !place.len)
        return false;
    frame->path = place;
    for (size_t i = 0; i < line.len; i++)
        frame->line = frame->line * 10 + (uint64_t)(line.ptr[i] - '0');
    return true;
}

/* Splits `<place>/<code>/`, with the place and then the code as long as they can be. */
static bool split_place(struct span text, struct stack_frame *frame)
{
    struct span ignored;
    if (!span_split_last(text, '/', &text, &ignored) || !text.len)
        return false;
    for (size_t slash = text.len - 1; slash-- > 0;) {
        if (text.ptr[slash] == '/' && read_place((struct span){ text.ptr, slash }, frame)) {
            frame->code = span_trim((struct span){ text.ptr + slash + 1, text.len - slash - 1 });
            return true;
        }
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
    buffer_set(scratch, frame->has_substack ? SPAN("# - ") : SPAN("#   "));
    buffer_add(scratch, frame->path);
    buffer_add_byte(scratch, ':');
    buffer_add(scratch, (struct span){ line, decimal_from_uint(line, frame->line) });
    buffer_add(scratch, SPAN("  "));
    buffer_add(scratch, frame->code);
    return span_find_nocase(buffer_span(scratch), word) != NULL;
}

bool stack_frame_is_library(const struct stack_frame *frame)
{
    return span_find(frame->path, SPAN("site-packages")) || span_find(frame->path, SPAN("dist-packages"));
}

bool stack_find_source(struct span stack, struct stack_frame *source)
{
    struct stack_frame frame;
    bool found = false;
    while (stack_frame_next(&stack, &frame)) {
        bool is_own = frame.path.len && !stack_frame_is_library(&frame);
        if (is_own || (frame.path.len && !found))
            *source = frame;
        if (is_own)
            return true;
        found |= frame.path.len != 0;
    }
    return found;
}
