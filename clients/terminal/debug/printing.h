/* Printing a tensor or an expression: what print_tensor, print_feed, diff and eval share. */
#pragma once

#include "clients/terminal/debug/call.h"

/* What the tensor routes compute on: a tensor in one of its views, or an expression. */
struct operand {
    const char *tensor, *view, *expression, *slice;
};

/* Reads NAME[SLICE] from the call's operands. */
bool printing_read_operand(struct call *call, const char *view, struct operand *operand);

struct print_flags {
    bool all, summary, histogram, heat_map;
    const char *ranges, *write_path;
    bool previous; /* these two are print_tensor's alone, and come last in the rows */
    const char *number;
};

enum { PRINT_ROW_COUNT = 8, SHARED_PRINT_ROW_COUNT = PRINT_ROW_COUNT - 2 };

extern const struct option_row PRINT_ROWS[PRINT_ROW_COUNT];

/* Prints it, and makes the tensor route's reply the call's result. */
bool printing_show(struct call *call, const struct operand *operand, const struct print_flags *flags);
