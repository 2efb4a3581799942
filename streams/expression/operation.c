#include "streams/expression/operation.h"

#include <math.h>

const struct operation_row OPERATIONS[OPERATION_COUNT] = {
    [OP_LESS_EQUAL] = { "<=", BINDS_AS_COMPARISON, GIVES_BOOL, 1 },
    [OP_LESS] = { "<", BINDS_AS_COMPARISON, GIVES_BOOL, 1 },
    [OP_GREATER_EQUAL] = { ">=", BINDS_AS_COMPARISON, GIVES_BOOL, 1 },
    [OP_GREATER] = { ">", BINDS_AS_COMPARISON, GIVES_BOOL, 1 },
    [OP_EQUAL] = { "==", BINDS_AS_COMPARISON, GIVES_BOOL, 1 },
    [OP_NOT_EQUAL] = { "!=", BINDS_AS_COMPARISON, GIVES_BOOL, 1 },
    [OP_OR] = { "|", BINDS_AS_OR, GIVES_LOGIC, 1 },
    [OP_AND] = { "&", BINDS_AS_AND, GIVES_LOGIC, 1 },
    [OP_ADD] = { "+", BINDS_AS_SUM, GIVES_NUMBER, 1 },
    [OP_SUBTRACT] = { "-", BINDS_AS_SUM, GIVES_NUMBER, 1 },
    [OP_POWER] = { "**", BINDS_AS_POWER, GIVES_NUMBER, 12 },
    [OP_MULTIPLY] = { "*", BINDS_AS_PRODUCT, GIVES_NUMBER, 1 },
    [OP_FLOOR_DIVIDE] = { "//", BINDS_AS_PRODUCT, GIVES_NUMBER, 20 },
    [OP_DIVIDE] = { "/", BINDS_AS_PRODUCT, GIVES_FLOAT, 1 },
    [OP_REMAINDER] = { "%", BINDS_AS_PRODUCT, GIVES_NUMBER, 20 },
    [OP_NEGATE] = { "-", BINDS_AS_SIGN, GIVES_NUMBER, 1 },
    [OP_NOT] = { "~", BINDS_AS_SIGN, GIVES_LOGIC, 1 },
    [OP_ABS] = { "abs", BINDS_AS_CALL, GIVES_NUMBER, 1 },
    [OP_SIGN] = { "sign", BINDS_AS_CALL, GIVES_NUMBER, 1 },
    [OP_ISNAN] = { "isnan", BINDS_AS_CALL, GIVES_BOOL, 1 },
    [OP_ISINF] = { "isinf", BINDS_AS_CALL, GIVES_BOOL, 1 },
    [OP_ISFINITE] = { "isfinite", BINDS_AS_CALL, GIVES_BOOL, 1 },
    [OP_SQRT] = { "sqrt", BINDS_AS_CALL, GIVES_FLOAT, 3 },
    [OP_EXP] = { "exp", BINDS_AS_CALL, GIVES_FLOAT, 6 },
    [OP_LOG] = { "log", BINDS_AS_CALL, GIVES_FLOAT, 6 },
};

/* As in Python, it has the divisor's sign. */
static long double floor_remainder(long double x, long double y)
{
    long double rest = fmodl(x, y);
    if (rest == 0)
        return copysignl(0, y);
    return (rest < 0) != (y < 0) ? rest + y : rest;
}

static long double floor_quotient(long double x, long double y)
{
    if (y == 0)
        return x / y;
    long double rest = fmodl(x, y), whole = roundl((x - rest) / y);
    if (rest != 0 && (rest < 0) != (y < 0))
        return whole - 1;
    return whole == 0 ? copysignl(0, x / y) : whole;
}

/* By squaring, since powl need not be exact. */
static long double integer_power(long double base, long double exponent)
{
    if (exponent < 0)
        return INFINITY;
    long double power = 1;
    for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1) {
        if (fabsl(base) >= 0x1p64L)
            return INFINITY;
        power *= bits & 1 ? base : 1;
        base *= base;
    }
    return power;
}

#define EACH(operation, result)            \
    case operation:                        \
        for (size_t i = 0; i < count; i++) \
            x[i] = (result);               \
        break

void operation_apply(enum operation operation, double *x, const double *y, size_t count)
{
    switch (operation) {
        EACH(OP_LESS_EQUAL, x[i] <= y[i]);
        EACH(OP_LESS, x[i] < y[i]);
        EACH(OP_GREATER_EQUAL, x[i] >= y[i]);
        EACH(OP_GREATER, x[i] > y[i]);
        EACH(OP_EQUAL, x[i] == y[i]);
        EACH(OP_NOT_EQUAL, x[i] != y[i]);
        EACH(OP_OR, x[i] + y[i] > 0);
        EACH(OP_AND, x[i] + y[i] > 1);
        EACH(OP_ADD, x[i] + y[i]);
        EACH(OP_SUBTRACT, x[i] - y[i]);
        EACH(OP_POWER, y[i] == 2 ? x[i] * x[i] : pow(x[i], y[i]));
        EACH(OP_MULTIPLY, x[i] * y[i]);
        EACH(OP_FLOOR_DIVIDE, (double)floor_quotient(x[i], y[i]));
        EACH(OP_DIVIDE, x[i] / y[i]);
        EACH(OP_REMAINDER, (double)floor_remainder(x[i], y[i]));
        EACH(OP_NEGATE, -x[i]);
        EACH(OP_NOT, 1 - x[i]);
        EACH(OP_ABS, fabs(x[i]));
        EACH(OP_SIGN, isnan(x[i]) ? x[i] : (x[i] > 0) - (x[i] < 0));
        EACH(OP_ISNAN, isnan(x[i]) != 0);
        EACH(OP_ISINF, isinf(x[i]) != 0);
        EACH(OP_ISFINITE, isfinite(x[i]) != 0);
        EACH(OP_SQRT, sqrt(x[i]));
        EACH(OP_EXP, exp(x[i]));
        EACH(OP_LOG, log(x[i]));
    default:
        break;
    }
}

bool operation_apply_exactly(enum operation operation, long double *x, const long double *y, size_t count)
{
    switch (operation) {
        EACH(OP_ADD, x[i] + y[i]);
        EACH(OP_SUBTRACT, x[i] - y[i]);
        EACH(OP_POWER, integer_power(x[i], y[i]));
        EACH(OP_MULTIPLY, x[i] * y[i]);
        EACH(OP_FLOOR_DIVIDE, y[i] == 0 ? 0 : floor_quotient(x[i], y[i]));
        EACH(OP_REMAINDER, y[i] == 0 ? 0 : floor_remainder(x[i], y[i]));
        EACH(OP_NEGATE, -x[i]);
        EACH(OP_ABS, fabsl(x[i]));
        EACH(OP_SIGN, (x[i] > 0) - (x[i] < 0));
    default:
        break;
    }
    bool fit = true;
    for (size_t i = 0; i < count; i++) {
        bool fits = fabsl(x[i]) < 0x1p64L;
        x[i] = fits ? x[i] + 0 : 0; /* an integer is never -0 */
        fit &= fits;
    }
    return fit;
}
