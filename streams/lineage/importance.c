#include "streams/lineage/importance.h"

#include <math.h>

#include "base/memory.h"

/* With long doubles, so that the square of any double stays in range. */
struct importance importance_of(const double *parameter, const double *target, size_t rows)
{
    size_t count = 0;
    long double sum_x = 0, sum_y = 0;
    bool x_varies = false, y_varies = false;
    for (size_t i = 0, first = 0; i < rows; i++) {
        if (isnan(parameter[i]) || isnan(target[i]))
            continue;
        first = count++ ? first : i;
        sum_x += parameter[i];
        sum_y += target[i];
        x_varies |= parameter[i] != parameter[first];
        y_varies |= target[i] != target[first];
    }
    if (count < 3)
        return (struct importance){ 0, TOO_FEW_RUNS };
    if (!x_varies || !y_varies)
        return (struct importance){ 0, CONSTANT_COLUMN };
    long double mean_x = sum_x / count, mean_y = sum_y / count;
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
