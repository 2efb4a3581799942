/* Evaluates any number of conditions on one tensor, in one pass that is fed in pieces. */
#pragma once

#include "streams/tensor/condition.h"
#include "streams/tensor/stats.h"

/* What there is of the previous tensor. It matters only to conditions that need one. */
enum check_past {
    PAST_MISSING,    /* gives CONDITION_ERROR_NO_PREVIOUS */
    PAST_NO_HISTORY, /* gives CONDITION_ERROR_NO_HISTORY */
    PAST_OTHER_SIZE, /* gives no hit and no error */
    PAST_PRESENT,    /* its elements are fed too */
};

/* A tensor is reported if it is hit or has an error code. */
struct verdict {
    bool hit;
    unsigned error_code;
    struct {
        bool hit;
        double actual_value;                /* NaN if there is none */
    } parameters[CONDITION_MAX_PARAMETERS]; /* in the condition's order */
};

struct check;

struct check *check_new(enum datatype type, enum check_past past, enum datatype previous_type);
void check_free(struct check *check); /* accepts NULL */

/* Copies the condition and returns its number, from 0. Add them all before the first piece. */
size_t check_add_condition(struct check *check, const struct condition *condition);

/* The next `count` elements of each tensor, aligned or not. `previous` is read only with PAST_PRESENT. */
void check_feed(struct check *check, const void *current, const void *previous, size_t count);

/* These are about all that was fed. With no elements there is no hit and no error. */
struct verdict check_verdict(const struct check *check, size_t number);
