/* A tensor's values as NumPy lays them out. */
#pragma once

#include "base/error.h"
#include "clients/terminal/text.h"

enum { MOST_RANGES = 100 };

struct ranges {
    size_t count;
    struct {
        double low, high;
    } items[MOST_RANGES];
};

/* Reads "[LOW, HIGH]" or "[[LOW, HIGH], ...]". */
bool array_parse_ranges(struct ranges *ranges, const char *text, struct error *err);

struct array_style {
    size_t columns;
    int precision;
    const struct ranges *marked;
};

/* `tensor` is a reply of the tensor route, with its values as text. */
void array_describe(struct buffer *out, const json_t *tensor, struct array_style style);
