#include "streams/expression/expression.h"

#include <ctype.h>
#include <math.h>

struct parser {
    struct span rest;
    unsigned depth;
    struct expression *expression;
    struct error *err;
};

static const struct {
    const char *name;
    enum datatype type;
    double value;
} CONSTANTS[] = {
    { "True", DT_BOOL, 1 },          { "False", DT_BOOL, 0 },    { "nan", DT_FLOAT64, NAN },
    { "inf", DT_FLOAT64, INFINITY }, { "pi", DT_FLOAT64, M_PI }, { "e", DT_FLOAT64, M_E },
};

static bool parse_at(struct parser *parser, enum precedence weakest);

static bool expected(struct parser *parser, const char *what)
{
    if (!parser->rest.len)
        return error_set(parser->err, &BAD_VALUE, "the expression ends where %s should follow", what);
    return error_set(parser->err, &BAD_VALUE, "expected %s at '%.*s'", what, SPAN_ARGS(parser->rest));
}

static bool too_long(struct parser *parser)
{
    return error_set(parser->err, &OVER_LIMIT, "an expression can have at most %d parts",
                     EXPRESSION_MAX_STEPS);
}

static bool add_step(struct parser *parser, struct expression_step step)
{
    if (parser->expression->count == EXPRESSION_MAX_STEPS)
        return too_long(parser);
    parser->expression->steps[parser->expression->count++] = step;
    return true;
}

static bool add_operation(struct parser *parser, enum operation operation)
{
    return add_step(parser, (struct expression_step){ STEP_OPERATION, .operation = operation });
}

/* `rest` never starts with a blank. */
static struct span advance(struct parser *parser, size_t length)
{
    struct span token = span_take(&parser->rest, length);
    parser->rest = span_trim(parser->rest);
    return token;
}

static bool take(struct parser *parser, const char *symbol)
{
    return span_starts_with(parser->rest, span_of(symbol)) && advance(parser, strlen(symbol)).len;
}

static bool require(struct parser *parser, const char *symbol)
{
    return take(parser, symbol) || expected(parser, symbol);
}

static int byte_at(const struct parser *parser, size_t index)
{
    return index < parser->rest.len ? (unsigned char)parser->rest.ptr[index] : 0;
}

static struct span take_word(struct parser *parser)
{
    size_t length = 0;
    while (isalnum(byte_at(parser, length)) || byte_at(parser, length) == '_')
        length++;
    return advance(parser, length);
}

static bool parse_number(struct parser *parser)
{
    size_t length = 0;
    bool is_integer = true;
    long double integer = 0;
    for (int c; (c = tolower(byte_at(parser, length))); length++) {
        bool exponent_sign = (c == '-' || c == '+') && tolower(byte_at(parser, length - 1)) == 'e';
        if (isdigit(c))
            integer = integer * 10 + (c - '0');
        else if (c == '.' || c == 'e' || exponent_sign)
            is_integer = false;
        else
            break;
    }
    double real;
    if (!span_to_double((struct span){ parser->rest.ptr, length }, &real))
        return expected(parser, "a number");
    advance(parser, length);
    struct expression_step step = { STEP_NUMBER, .type = DT_FLOAT64, .number = real };
    if (is_integer && integer <= UINT64_MAX) {
        step.type = integer > INT64_MAX ? DT_UINT64 : DT_INT64;
        step.number = integer;
    }
    return add_step(parser, step);
}

static bool parse_tensor(struct parser *parser, bool previous)
{
    if (!take(parser, "`"))
        return expected(parser, "a tensor's name in backticks");
    const char *end = span_find(parser->rest, SPAN("`"));
    if (!end)
        return error_set(parser->err, &BAD_VALUE, "a backtick is not closed");
    struct span name = span_trim(advance(parser, (size_t)(end - parser->rest.ptr)));
    return take(parser, "`") && add_step(parser, (struct expression_step){ STEP_TENSOR, name, previous });
}

static bool parse_axis(struct parser *parser, struct expression_step *step)
{
    if (take(parser, "axis") && !require(parser, "="))
        return false;
    if (take(parser, "None"))
        return true;
    bool negative = take(parser, "-");
    struct parser before = *parser;
    if (!span_to_int(take_word(parser), &step->axis))
        return expected(&before, "an axis");
    step->axis *= negative ? -1 : 1;
    return step->has_axis = true;
}

/* What follows the name in f(x, axis) or in x.f(axis). */
static bool parse_call(struct parser *parser, struct span name, bool is_method)
{
    enum reducer reducer = 0;
    enum operation operation = 0;
    while (reducer < REDUCER_COUNT && !span_is(name, REDUCER_NAMES[reducer]))
        reducer++;
    while (operation < OPERATION_COUNT && !span_is(name, OPERATIONS[operation].symbol))
        operation++;
    if (reducer == REDUCER_COUNT && operation == OPERATION_COUNT)
        return error_set(parser->err, &BAD_VALUE,
                         "'%.*s' is no function or constant; a tensor's name goes in backticks",
                         SPAN_ARGS(name));
    if (!require(parser, "(") || (!is_method && !parse_at(parser, BINDS_AS_COMPARISON)))
        return false;
    if (reducer == REDUCER_COUNT)
        return require(parser, ")") && add_operation(parser, operation);
    struct expression_step step = { STEP_REDUCTION, .reducer = reducer };
    bool has_argument = is_method ? byte_at(parser, 0) != ')' : take(parser, ",");
    return (!has_argument || parse_axis(parser, &step)) && require(parser, ")") && add_step(parser, step);
}

static bool parse_atom(struct parser *parser)
{
    int first = byte_at(parser, 0);
    if (first == '`')
        return parse_tensor(parser, false);
    if (isdigit(first) || first == '.')
        return parse_number(parser);
    if (take(parser, "("))
        return parse_at(parser, BINDS_AS_COMPARISON) && require(parser, ")");
    take(parser, "np.");
    struct span name = take_word(parser);
    if (!name.len)
        return expected(parser, "a value");
    if (span_is(name, "prev"))
        return require(parser, "(") && parse_tensor(parser, true) && require(parser, ")");
    for (size_t i = 0; i < COUNT_OF(CONSTANTS); i++)
        if (span_is(name, CONSTANTS[i].name))
            return add_step(parser, (struct expression_step){ STEP_NUMBER, .type = CONSTANTS[i].type,
                                                              .number = CONSTANTS[i].value });
    return parse_call(parser, name, false);
}

/* One of [slice], .T and .f(). */
static bool parse_trailer(struct parser *parser)
{
    if (take(parser, ".")) {
        struct span name = take_word(parser);
        if (span_is(name, "T"))
            return add_step(parser, (struct expression_step){ STEP_TRANSPOSE });
        return name.len ? parse_call(parser, name, true) : expected(parser, "a function");
    }
    const char *end = span_find(parser->rest, SPAN("]"));
    if (!end)
        return error_set(parser->err, &BAD_VALUE, "a bracket is not closed");
    struct span text = advance(parser, (size_t)(end + 1 - parser->rest.ptr));
    struct slice slice;
    return slice_parse(&slice, text, SLICE_NUMPY, &BAD_VALUE, parser->err) &&
           add_step(parser, (struct expression_step){ STEP_SLICE, text });
}

static bool parse_operand(struct parser *parser)
{
    if (take(parser, "+"))
        return parse_at(parser, BINDS_AS_SIGN);
    for (enum operation sign = OP_NEGATE; sign <= OP_NOT; sign++)
        if (take(parser, OPERATIONS[sign].symbol))
            return parse_at(parser, BINDS_AS_SIGN) && add_operation(parser, sign);
    bool good = parse_atom(parser);
    while (good && (byte_at(parser, 0) == '[' || byte_at(parser, 0) == '.'))
        good = parse_trailer(parser);
    return good;
}

static bool take_operator(struct parser *parser, enum precedence weakest, enum operation *found)
{
    for (*found = 0; *found < OP_NEGATE; ++*found)
        if (span_starts_with(parser->rest, span_of(OPERATIONS[*found].symbol)))
            return OPERATIONS[*found].precedence >= weakest && take(parser, OPERATIONS[*found].symbol);
    return false;
}

/* An operand, and all that follows it with operators that bind at least as tightly as `weakest`. */
static bool parse_at(struct parser *parser, enum precedence weakest)
{
    if (++parser->depth > EXPRESSION_MAX_STEPS)
        return too_long(parser);
    bool good = parse_operand(parser), compared = false;
    for (enum operation operation; good && take_operator(parser, weakest, &operation);) {
        enum precedence precedence = OPERATIONS[operation].precedence;
        if (precedence == BINDS_AS_COMPARISON && compared)
            return error_set(parser->err, &BAD_VALUE,
                             "comparisons cannot be chained; write (a < b) & (b < c)");
        compared |= precedence == BINDS_AS_COMPARISON;
        good = parse_at(parser, precedence == BINDS_AS_POWER ? BINDS_AS_SIGN : precedence + 1) &&
               add_operation(parser, operation);
    }
    parser->depth--;
    return good;
}

bool expression_parse(struct expression *expression, struct span text, struct error *err)
{
    struct parser parser = { .rest = span_trim(text), .expression = expression, .err = err };
    expression->count = 0;
    return parse_at(&parser, BINDS_AS_COMPARISON) && (!parser.rest.len || expected(&parser, "an operator"));
}
