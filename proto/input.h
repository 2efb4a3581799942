/* A text file, plain or gzipped, that is read a piece at a time. A byte-order mark at the start is dropped.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* To read from memory, set `name`, `unread` and `ended`, and leave the rest zero. */
struct input {
    const char *name;   /* for messages; not owned */
    struct span unread; /* the reader takes from its front. input_refill moves it */
    bool ended;         /* nothing follows `unread` */

    struct gzFile_s *file;
    struct buffer window;
    bool has_begun;
};

/* What a reader may hold unread: the longest row, line or event. */
#define INPUT_MAX_PIECE (32 * MIB)

bool input_open(struct input *input, const char *path, const char *name, struct error *err);
void input_close(struct input *input);

/* Lengthens `unread`, or sets `ended`. It at least doubles, so a reader may simply start its piece again.
 * Fails with BAD_VALUE for a damaged gzip stream or for UTF-16, and with OVER_LIMIT past INPUT_MAX_PIECE. */
bool input_refill(struct input *input, struct error *err);
