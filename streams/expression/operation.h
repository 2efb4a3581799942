/* The operators and functions that work element by element. */
#pragma once

#include "proto/datatype.h"

enum operation {
    OP_LESS_EQUAL, /* an operator comes before any that its symbol starts with */
    OP_LESS,
    OP_GREATER_EQUAL,
    OP_GREATER,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_OR,
    OP_AND,
    OP_ADD,
    OP_SUBTRACT,
    OP_POWER,
    OP_MULTIPLY,
    OP_FLOOR_DIVIDE,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_NEGATE, /* from here on they take one operand */
    OP_NOT,
    OP_ABS,
    OP_SIGN,
    OP_ISNAN,
    OP_ISINF,
    OP_ISFINITE,
    OP_SQRT,
    OP_EXP,
    OP_LOG,
    OPERATION_COUNT,
};

enum precedence {
    BINDS_AS_COMPARISON,
    BINDS_AS_OR,
    BINDS_AS_AND,
    BINDS_AS_SUM,
    BINDS_AS_PRODUCT,
    BINDS_AS_SIGN,
    BINDS_AS_POWER,
    BINDS_AS_CALL
};

struct operation_row {
    const char *symbol;
    enum precedence precedence;
    enum {
        GIVES_NUMBER, /* an integer from integers, else a float */
        GIVES_FLOAT,
        GIVES_BOOL,
        GIVES_LOGIC, /* a boolean from booleans */
    } gives;
    unsigned cost; /* in additions */
};

extern const struct operation_row OPERATIONS[OPERATION_COUNT];

/* Each replaces `x` with the result, which for a boolean is 0 or 1. `y` is not read if there is one operand.
 */
void operation_apply(enum operation operation, double *x, const double *y, size_t count);

/* For GIVES_NUMBER. False if a result is no integer, or its magnitude needs over 64 bits. */
bool operation_apply_exactly(enum operation operation, long double *x, const long double *y, size_t count);
