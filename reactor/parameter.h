/* A route's parameters, as rows. They are checked before its handler runs, so the getters cannot fail.
 *
 * GET and DELETE take them from the query, where an empty value counts as none. POST and PUT take them from
 * a JSON object in the body, where null counts as none and a member with no row is refused. */
#pragma once

#include "reactor/request.h"

enum parameter_type {
    TAKES_TEXT,
    TAKES_CHOICE,
    TAKES_INTEGER,
    TAKES_NUMBER,
    TAKES_BOOL,
    TAKES_LIST,
    TAKES_OBJECT
};

/* In the place of a default. */
extern const char REQUIRED[], REPEATED[];

struct parameter {
    const char *name; /* NULL ends a list */
    enum parameter_type type;
    const char *fallback; /* the default, or NULL. A choice has its words here, as "a|b", the default first */
    const char *help;
    int64_t least, most; /* of an integer; a `most` of 0 is no limit */
};

#define PARAMETERS(...) ((const struct parameter[]){ __VA_ARGS__, { 0 } })

static inline bool parameter_is_in_body(enum http_method method)
{
    return method == HTTP_POST || method == HTTP_PUT;
}

bool parameter_check_all(struct request *req);

/* With no value and no default, these give an empty text, 0 or false. */
struct span parameter_text(const struct request *req, const char *name);
int64_t parameter_int(const struct request *req, const char *name); /* of a choice, its index */
double parameter_number(const struct request *req, const char *name);
bool parameter_bool(const struct request *req, const char *name);
bool parameter_is_given(const struct request *req, const char *name);
