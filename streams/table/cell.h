/* One value of a table. It does not own its text. */
#pragma once

#include "base/span.h"

/* All zeros is null. */
struct cell {
    enum { CELL_NULL, CELL_INT, CELL_REAL, CELL_TEXT, CELL_JSON } type; /* JSON: a boolean, list or object */
    uint32_t len;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

static inline struct cell cell_of_int(int64_t value)
{
    return (struct cell){ .type = CELL_INT, .integer = value };
}

static inline struct cell cell_of_real(double value)
{
    return (struct cell){ .type = CELL_REAL, .real = value };
}

static inline struct cell cell_of_text(struct span text)
{
    return (struct cell){ .type = CELL_TEXT, .len = (uint32_t)text.len, .text = text.ptr };
}

static inline struct cell cell_of_json(struct span json)
{
    return (struct cell){ .type = CELL_JSON, .len = (uint32_t)json.len, .text = json.ptr };
}

static inline bool cell_is_number(struct cell cell)
{
    return cell.type == CELL_INT || cell.type == CELL_REAL;
}

/* 0 for a cell that is no number. */
static inline double cell_number(struct cell cell)
{
    return cell.type == CELL_REAL ? cell.real : cell.type == CELL_INT ? (double)cell.integer : 0;
}

/* Empty for a cell that is neither text nor JSON. */
static inline struct span cell_span(struct cell cell)
{
    return cell.type >= CELL_TEXT ? (struct span){ cell.text, cell.len } : SPAN("");
}

/* Null (and NaN), then numbers by value, then text in byte order, then JSON by its text. */
int cell_compare(struct cell a, struct cell b);
