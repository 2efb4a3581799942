#include "streams/profiler/figures.h"

#include <stdio.h>
#include <stdlib.h>

double figure_round(double value, int places)
{
    static const double powers[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6 };
    if (!(fabs(value) < 0x1p52))
        return value;
    /* The product is itself rounded, which matters only beside a tie. */
    double scaled = value * powers[places], whole = rint(scaled);
    if (0.5 - fabs(scaled - whole) > fabs(scaled) * 0x1p-50)
        return whole / powers[places];
    char text[32];
    snprintf(text, sizeof text, "%.*f", places, value);
    return strtod(text, NULL);
}
