/* The language of `eval`: a small part of Python with NumPy. It is described in docs/api/inspection.md. */
#pragma once

#include "streams/expression/reduction.h"

enum { EXPRESSION_MAX_STEPS = 100 };

/* One step of a stack machine. */
struct expression_step {
    enum { STEP_TENSOR, STEP_NUMBER, STEP_OPERATION, STEP_REDUCTION, STEP_SLICE, STEP_TRANSPOSE } kind;
    struct span text;      /* a tensor's name, or a slice */
    bool previous;         /* the tensor of the step before */
    struct tensor *tensor; /* for the caller to fill in, and to keep pinned */
    enum datatype type;
    long double number;
    enum operation operation;
    enum reducer reducer;
    bool has_axis;
    int64_t axis;
};

struct expression {
    size_t count;
    struct expression_step steps[EXPRESSION_MAX_STEPS];
};

/* The result points into the text. */
bool expression_parse(struct expression *expression, struct span text, struct error *err);
