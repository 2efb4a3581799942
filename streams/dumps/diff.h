/* Reads two dumps side by side, and says where they part. It is the work behind `stepscope diff`. */
#pragma once

#include "streams/dumps/merge.h"
#include "streams/dumps/mismatch.h"
#include "streams/dumps/progress.h"

enum { DIFF_MAX_DIFFERENCES = 200, DIFF_MAX_STEPS = 10000, DIFF_MAX_UNMATCHED = 200 };

struct difference {
    struct finding finding;
    size_t slot, order;
    struct span other_name; /* what dump B calls it */
    bool follows;           /* an input of it differs too */
    bool has_error, has_index;
    double largest_error, cosine;
    struct shape index;
};

struct step_count {
    int64_t step;
    uint64_t compared, different;
};

/* A tensor, or with no name a whole step, that one side alone has. */
struct unmatched {
    int64_t rank, step; /* where it was first seen */
    struct span name;
};

/* An operator or parameter that one side's program has, and the other's has not. */
struct edited {
    int64_t rank, step; /* where it was first seen */
    struct span name, type, file, code;
    int64_t line;
    bool is_backward;
};

struct diff_result {
    struct tolerance tolerance;
    struct progress progress;
    VECTOR(struct difference) differences; /* at the first step that has any, in the order they were made */
    VECTOR(struct step_count) steps;       /* those that have any */
    VECTOR(struct unmatched) unmatched[2];
    uint64_t unmatched_tensors[2], unmatched_steps[2];
    VECTOR(struct edited) edited[2]; /* the first DIFF_MAX_UNMATCHED that ran */
    uint64_t edited_count[2];
};

struct diff;

/* Both dumps must be there for each step. Only diff_free may come after them. */
struct diff *diff_new(const struct dump *a, const struct dump *b, struct tolerance tolerance);
enum outcome diff_step(struct diff *diff);
void diff_free(struct diff *diff); /* accepts NULL */

const struct diff_result *diff_result(const struct diff *diff);
