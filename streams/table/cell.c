#include "streams/table/cell.h"

#include <math.h>

static int class_of(struct cell cell)
{
    if (cell.type == CELL_REAL)
        return isnan(cell.real) ? CELL_NULL : CELL_INT;
    return cell.type;
}

/* A long double holds every int64 and every double. */
static long double exact(struct cell cell)
{
    return cell.type == CELL_INT ? (long double)cell.integer : cell.real;
}

int cell_compare(struct cell a, struct cell b)
{
    int class = class_of(a);
    if (class != class_of(b) || class == CELL_NULL)
        return class - class_of(b);
    if (class != CELL_INT)
        return span_compare(cell_span(a), cell_span(b));
    if (a.type == CELL_REAL && b.type == CELL_REAL)
        return (a.real > b.real) - (a.real < b.real);
    return (exact(a) > exact(b)) - (exact(a) < exact(b));
}
