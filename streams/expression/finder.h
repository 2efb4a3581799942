/* Looks for the next or previous element of some kind, wrapping around. */
#pragma once

#include "streams/expression/term.h"

enum sought { SOUGHT_NAN = 1, SOUGHT_POS_INF = 2, SOUGHT_NEG_INF = 4, SOUGHT_ZERO = 8 };

/* Begin with the first four fields set, and the rest zero. */
struct finder {
    struct term *term;
    unsigned sought;
    bool backwards;
    size_t
        passed; /* how many elements, counted from the end if backwards, lie before the first to be tried */

    size_t tried;
    bool found, wrapped;
    size_t position;
    double value;
};

enum outcome finder_step(struct finder *finder);
