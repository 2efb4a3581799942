/* Output for people. It is built in a buffer with its colours, which are dropped on the way out to
 * anything but a colour terminal. Whatever is formatted is escaped, so a job's names cannot steer the
 * terminal, and each escape sequence in the buffer is our own. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/buffer.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_BAD,
    STYLE_NOTABLE,
    STYLE_GOOD,
    STYLE_NAME,
    STYLE_MARKED
};

/* Like printf. Control characters come out as \xNN, but for newlines that begin or end the format itself. */
PRINTF_LIKE(3, 4) void text_styled(struct buffer *out, enum style style, const char *format, ...);
#define text_add(out, ...) text_styled(out, STYLE_PLAIN, __VA_ARGS__)

/* Text that may have several lines, each indented and ended. */
void text_add_lines(struct buffer *out, int indent, const char *lines);

/* A word as a shell would take it back: in quotes, if it needs them. */
void text_add_word(struct buffer *out, const char *word);

/* One JSON value and a newline, in ASCII. With `indent` 0 it takes one line. */
void text_add_json(struct buffer *out, const json_t *value, int indent);

/* Appends `text` without its colours. */
void text_strip(struct buffer *plain, struct span text);

/* The columns that text from the buffer takes, at one for each character. */
size_t text_width(struct span text);

/* True for a terminal, unless NO_COLOR is set or TERM is dumb. */
bool text_wants_colour(FILE *stream);

/* Writes the buffer, flushes the stream and frees the buffer. False if the write failed. */
bool text_print(struct buffer *out, FILE *stream);

/* "12.5 KiB" into `text`, which it returns. */
const char *text_of_bytes(char text[static 16], double bytes);

/* "" for one and "s" for any other count. */
static inline const char *text_plural(long long count)
{
    return count == 1 ? "" : "s";
}
