/* Numbers as text, several times faster than printf. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DECIMAL_MAX_LENGTH = 32 };

/* Each writes at most DECIMAL_MAX_LENGTH bytes and no NUL, and returns how many. */
size_t decimal_from_uint(char *out, uint64_t value);
size_t decimal_from_int(char *out, int64_t value);

/* The fewest digits that read back as `value`, spelled as Python's repr does:
 * 1.0, 0.0001, 1e-05, 1e+16, inf, -inf, nan. */
size_t decimal_from_double(char *out, double value);
