/* The arithmetic that a profile's figures share. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* The value that "%.Nf" prints, for at most 6 places. */
double figure_round(double value, int places);

/* Six places below 1, and three from there on. */
static inline double figure_shorten(double value)
{
    return figure_round(value, value < 1 ? 6 : 3);
}

static inline double figure_ratio(double part, double whole)
{
    return whole ? part / whole : 0;
}

/* Keeps the greatest of the values that it is shown, the first of equals. All zeros has seen none. */
struct figure_peak {
    double value;
    size_t at;
    bool is_set;
};

static inline bool figure_peak_note(struct figure_peak *peak, double value, size_t at)
{
    bool is_higher = !peak->is_set || value > peak->value;
    if (is_higher)
        *peak = (struct figure_peak){ value, at, true };
    return is_higher;
}

static inline double figure_percent(double share)
{
    return figure_round(share * 100, 2);
}
