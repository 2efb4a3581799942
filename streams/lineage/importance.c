#include "streams/lineage/importance.h"

#include <math.h>
#include <stdbool.h>

#include "base/memory.h"

/* Long doubles, so that the square of any double stays in range. */
struct moments {
    size_t count;
    long double sum_x, sum_y;
    bool x_varies, y_varies;
};

static struct moments moments_of(const double *x, const double *y, size_t rows)
{
    struct moments moments = { 0 };
    for (size_t i = 0, first = 0; i < rows; i++) {
        if (isnan(x[i]) || isnan(y[i]))
            continue;
        first = moments.count++ ? first : i;
        moments.sum_x += x[i];
        moments.sum_y += y[i];
        moments.x_varies |= x[i] != x[first];
        moments.y_varies |= y[i] != y[first];
    }
    return moments;
}

struct importance importance_of(const double *parameter, const double *target, size_t rows)
{
    struct moments moments = moments_of(parameter, target, rows);
    if (moments.count < 3)
        return (struct importance){ 0, TOO_FEW_RUNS };
    if (!moments.x_varies || !moments.y_varies)
        return (struct importance){ 0, CONSTANT_COLUMN };
    long double mean_x = moments.sum_x / moments.count, mean_y = moments.sum_y / moments.count;
    long double xx = 0, yy = 0, xy = 0;
    for (size_t i = 0; i < rows; i++) {
        if (isnan(parameter[i]) || isnan(target[i]))
            continue;
        long double x = parameter[i] - mean_x, y = target[i] - mean_y;
        xx += x * x;
        yy += y * y;
        xy += x * y;
    }
    return (struct importance){ MIN(1, (double)(fabsl(xy) / sqrtl(xx * yy))) };
}
