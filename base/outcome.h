/* The one result of work that is done a piece at a time, in a stream or a handler.
 *
 * What cannot finish returns AGAIN or PARKED, and is later called again. A handler runs again from its
 * start, so there is no second path for "later"; what it must remember goes in its `state`. */
#pragma once

#include <stdbool.h>

enum outcome {
    FAILED, /* the error is set. Equal to false */
    DONE,   /* equal to true */
    AGAIN,  /* a piece of the work is done, which took well under a millisecond */
    PARKED, /* it waits in a line, and is to be called again when that is woken */
};

static inline enum outcome outcome_if_done(bool is_done)
{
    return is_done ? DONE : AGAIN;
}
