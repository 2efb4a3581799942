/* Turns an expression into a term. Only its reductions are worked out here, and they take turns. */
#pragma once

#include "streams/expression/expression.h"

/* Begin with the first two fields set, and the rest zero. Each STEP_TENSOR must have its tensor. */
struct evaluation {
    struct arena *arena;
    const struct expression *expression;
    struct term *result; /* set when it is complete */

    size_t next, depth;
    struct term *stack[EXPRESSION_MAX_STEPS];
    struct reduction *reduction;
    size_t stored_bytes;
};

enum outcome evaluation_step(struct evaluation *evaluation, struct error *err);
