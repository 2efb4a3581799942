/* Percent-encoding. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* Decodes once, into a NUL-terminated copy. A stray % stays as it is. */
struct span url_decode(struct arena *arena, struct span text, bool plus_is_space);

/* Appends the text with everything but letters, digits and -._~ encoded. */
void url_encode(struct buffer *out, struct span text);

/* The value of a hexadecimal digit, or -1. */
int url_hex_digit(char c);
