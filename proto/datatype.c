#include "proto/datatype.h"

#include <math.h>

const struct datatype_row DATATYPES[DATATYPE_LIMIT] = {
    { "DT_UNDEFINED" },
    { "DT_BOOL", "bool", 1, ELEMENT_BOOL },
    { "DT_INT8", "int8", 1, ELEMENT_SIGNED },
    { "DT_INT16", "int16", 2, ELEMENT_SIGNED },
    { "DT_INT32", "int32", 4, ELEMENT_SIGNED },
    { "DT_INT64", "int64", 8, ELEMENT_SIGNED },
    { "DT_UINT8", "uint8", 1, ELEMENT_UNSIGNED },
    { "DT_UINT16", "uint16", 2, ELEMENT_UNSIGNED },
    { "DT_UINT32", "uint32", 4, ELEMENT_UNSIGNED },
    { "DT_UINT64", "uint64", 8, ELEMENT_UNSIGNED },
    { "DT_FLOAT16", "float16", 2, ELEMENT_FLOAT },
    { "DT_FLOAT32", "float32", 4, ELEMENT_FLOAT },
    { "DT_FLOAT64", "float64", 8, ELEMENT_FLOAT },
    { "DT_STRING" },
    { "DT_TENSOR" },
    { "DT_GRAPH" },
    { "DT_BOOLS" },
    { "DT_INTS8" },
    { "DT_INTS16" },
    { "DT_INTS32" },
    { "DT_INTS64" },
    { "DT_UINTS8" },
    { "DT_UINTS16" },
    { "DT_UINTS32" },
    { "DT_UINTS64" },
    { "DT_FLOATS16" },
    { "DT_FLOATS32" },
    { "DT_FLOATS64" },
    { "DT_STRINGS" },
    { "DT_TENSORS" },
    { "DT_GRAPHS" },
    { "DT_TUPLE" },
    { "DT_LIST" },
    { "DT_DICT" },
    { "DT_NONE" },
    { "DT_SYM_INST" },
    { "DT_BASE_INT" },
    { "DT_BASE_UINT" },
    { "DT_BASE_FLOAT" },
    { "DT_TYPE" },
    { "DT_ANYTHING" },
    { "DT_REFKEY" },
    { "DT_REF" },
    [DT_BFLOAT16] = { "DT_BFLOAT16", "bfloat16", 2, ELEMENT_FLOAT },
};

enum datatype datatype_named(struct span name)
{
    for (enum datatype type = 0; type < DATATYPE_LIMIT; type++) {
        const struct datatype_row *row = &DATATYPES[type];
        if ((row->name && span_is(name, row->name)) || (row->short_name && span_is(name, row->short_name)))
            return type;
    }
    return DT_UNDEFINED;
}

float datatype_widen_float16(uint16_t bits)
{
    unsigned exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
    float magnitude;
    if (exponent == 0x1f)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = (float)fraction * 0x1p-24F;
    else
        magnitude = (float)(0x400 | fraction) * 0x1p-25F * (float)(1U << exponent);
    return bits >> 15 ? -magnitude : magnitude;
}

#define ELEMENT(type) (*(type *)memcpy(&(type){ 0 }, (const char *)data + index * sizeof(type), sizeof(type)))

long double datatype_read(enum datatype type, const void *data, size_t index)
{
    switch (type) {
    case DT_BOOL:
        return ELEMENT(uint8_t) != 0;
    case DT_INT8:
        return ELEMENT(int8_t);
    case DT_INT16:
        return ELEMENT(int16_t);
    case DT_INT32:
        return ELEMENT(int32_t);
    case DT_INT64:
        return ELEMENT(int64_t);
    case DT_UINT8:
        return ELEMENT(uint8_t);
    case DT_UINT16:
        return ELEMENT(uint16_t);
    case DT_UINT32:
        return ELEMENT(uint32_t);
    case DT_UINT64:
        return ELEMENT(uint64_t);
    case DT_FLOAT16:
        return datatype_widen_float16(ELEMENT(uint16_t));
    case DT_BFLOAT16:
        return datatype_widen_bfloat16(ELEMENT(uint16_t));
    case DT_FLOAT32:
        return ELEMENT(float);
    case DT_FLOAT64:
        return ELEMENT(double);
    default:
        return NAN;
    }
}
