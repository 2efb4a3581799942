/* An error is a value: described once where it happens, and rendered once at the edge. */
#pragma once

#include "base/memory.h"

struct error_kind {
    int http_status;
    const char *code; /* MindInsight's, where it has one for this */
};

struct error {
    const struct error_kind *kind; /* NULL while nothing has failed */
    char message[504];
};

/* The kinds that any part may raise. A subject declares its own beside its code. */
extern const struct error_kind INTERNAL_FAULT;    /* 50540000 */
extern const struct error_kind WRONG_TYPE;        /* 50540001 */
extern const struct error_kind BAD_VALUE;         /* 50540002 */
extern const struct error_kind MISSING_PARAMETER; /* 50540003 */
extern const struct error_kind NO_SUCH_PATH;      /* 50540004 */
extern const struct error_kind FORBIDDEN_PATH;    /* 50540008 */
extern const struct error_kind OVER_LIMIT;        /* 5054000C */

PRINTF_LIKE(3, 4)
void error_describe(struct error *err, const struct error_kind *kind, const char *format, ...);

static inline bool error_result(void)
{
    return false;
}

/* Always false, so that a failing function can `return error_set(...)`. */
#define error_set(err, kind, ...) (error_describe(err, kind, __VA_ARGS__), error_result())

/* The same for a function that gives a pointer: always NULL. */
#define error_null(err, kind, ...) (error_describe(err, kind, __VA_ARGS__), NULL)

/* "cannot VERB PATH: reason", with the kind that fits errno. Always false. */
bool error_from_errno(struct error *err, const char *verb, const char *path);
