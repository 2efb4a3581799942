/* Reading the server's replies. What is absent, null or of another type reads as "", 0 or false. */
#pragma once

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline const char *member_as_text(const json_t *value)
{
    const char *text = json_string_value(value);
    return text ? text : "";
}

/* Knows the words that stand for NaN and the infinities. */
static inline double member_as_number(const json_t *value)
{
    if (!json_is_string(value))
        return json_is_true(value) ? 1 : json_number_value(value);
    const char *word = member_as_text(value);
    return strcmp(word, "Infinity") == 0 ? INFINITY : strcmp(word, "-Infinity") == 0 ? -INFINITY : NAN;
}

/* Also reads digits in a string, as ids and slots are sent. */
static inline long long member_as_int(const json_t *value)
{
    if (json_is_string(value))
        return strtoll(member_as_text(value), NULL, 10);
    double real = json_real_value(value);
    return json_is_integer(value) ? json_integer_value(value) : fabs(real) < 9e18 ? (long long)real : 0;
}

static inline const char *member_text(const json_t *object, const char *key)
{
    return member_as_text(json_object_get(object, key));
}

static inline double member_number(const json_t *object, const char *key)
{
    return member_as_number(json_object_get(object, key));
}

static inline long long member_int(const json_t *object, const char *key)
{
    return member_as_int(json_object_get(object, key));
}

static inline bool member_is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline bool member_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(member_text(object, key), text) == 0;
}

/* Present, and not null. */
static inline bool member_exists(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

/* `item` is each item of the array in turn, and `item_at` its index. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here
#define ITEMS_FOREACH(item, array)                                            \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (json_t * item; (item = json_array_get(array, item##_at)); item##_at++)
// NOLINTEND(bugprone-macro-parentheses)

#define MEMBER_FOREACH(item, object, key) ITEMS_FOREACH (item, json_object_get(object, key))
