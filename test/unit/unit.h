/* TEST(name) { ... } defines a cmocka test and enrols it with the runner, so none can be forgotten. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/span.h"

void unit_enrol(const char *file, const char *name, CMUnitTestFunction test);

#define TEST(name)                                              \
    static void name(void **);                                  \
    __attribute__((constructor)) static void enrol_##name(void) \
    {                                                           \
        unit_enrol(__FILE__, #name, name);                      \
    }                                                           \
    static void name(void **cmocka_state __attribute__((unused)))

#define assert_span_is(actual, expected) unit_check_span(actual, expected, __FILE__, __LINE__)
void unit_check_span(struct span actual, const char *expected, const char *file, int line);

/* Seeded randomness for property tests. */
uint64_t unit_random(uint64_t *seed);
