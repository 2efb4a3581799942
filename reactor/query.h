/* Typed values from a request's query. Each getter leaves `*value` alone when the parameter is absent or
 * empty, so the caller sets the default first. On failure it sets the request's error. */
#pragma once

#include "reactor/request.h"

/* MISSING_PARAMETER if it is absent or empty. */
bool query_required(struct request *req, const char *name, struct span *value);

/* WRONG_TYPE if it does not parse; BAD_VALUE if it is out of range. */
bool query_int(struct request *req, const char *name, int64_t least, int64_t most, int64_t *value);
bool query_double(struct request *req, const char *name, double *value);
