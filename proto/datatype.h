/* MindSpore's DataType, and how the element types among them are stored. */
#pragma once

#include <float.h>

#include "base/span.h"

enum datatype {
    DT_UNDEFINED,
    DT_BOOL,
    DT_INT8,
    DT_INT16,
    DT_INT32,
    DT_INT64,
    DT_UINT8,
    DT_UINT16,
    DT_UINT32,
    DT_UINT64,
    DT_FLOAT16,
    DT_FLOAT32,
    DT_FLOAT64,
    DT_STRING,
    DT_TENSOR,
    /* The numbers that are left out here have only a name, in DATATYPES. */
    DT_TUPLE = 31,
    DT_LIST,
    DT_BFLOAT16 = 46,
    DATATYPE_LIMIT,
};

enum element_class { ELEMENT_NONE, ELEMENT_BOOL, ELEMENT_SIGNED, ELEMENT_UNSIGNED, ELEMENT_FLOAT };

struct datatype_row {
    const char *name; /* "DT_FLOAT32"; NULL for a number that is no DataType */
    /* The rest is zero unless a tensor's elements can have this type. */
    const char *short_name; /* "float32" */
    size_t size;
    enum element_class class;
};

extern const struct datatype_row DATATYPES[DATATYPE_LIMIT];

static inline bool datatype_is_known(int64_t number)
{
    return number >= 0 && number < DATATYPE_LIMIT && DATATYPES[number].name;
}

/* The type with this number on the wire, or DT_UNDEFINED. The functions below take only its results. */
static inline enum datatype datatype_of(int64_t number)
{
    return datatype_is_known(number) ? (enum datatype)number : DT_UNDEFINED;
}

static inline const char *datatype_name(enum datatype type)
{
    return DATATYPES[type].name;
}

/* The bytes of one element, or 0 if it is no element type. */
static inline size_t datatype_size(enum datatype type)
{
    return DATATYPES[type].size;
}

static inline bool datatype_is_float(enum datatype type)
{
    return DATATYPES[type].class == ELEMENT_FLOAT;
}

/* From "DT_FLOAT32" or "float32"; DT_UNDEFINED for any other text. */
enum datatype datatype_named(struct span name);

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every 64-bit integer");

/* Element `index` of `data`, which need not be aligned. The result is exact for every type; true is 1. */
long double datatype_read(enum datatype type, const void *data, size_t index);

float datatype_widen_float16(uint16_t bits);

static inline float datatype_widen_bfloat16(uint16_t bits)
{
    uint32_t wide = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}
