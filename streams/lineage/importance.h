/* How much a parameter matters to a result, over several runs. */
#pragma once

#include <stddef.h>

/* The numbers are MindInsight's `reason_code`. */
enum importance_fault { IMPORTANCE_IS_KNOWN, NOT_NUMERIC, TOO_FEW_RUNS, CONSTANT_COLUMN };

struct importance {
    double value; /* 0 where there is a fault */
    enum importance_fault fault;
};

/* The absolute Pearson correlation, over the rows in which neither is NaN. */
struct importance importance_of(const double *parameter, const double *target, size_t rows);
