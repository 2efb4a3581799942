#include "reactor/query.h"

#include <inttypes.h>

bool query_required(struct request *req, const char *name, struct span *value)
{
    *value = request_query(req, name);
    return value->len || error_set(&req->error, &MISSING_PARAMETER, "the parameter '%s' is missing", name);
}

static bool wrong_query(struct request *req, const char *name, const char *wanted)
{
    return error_set(&req->error, &WRONG_TYPE, "'%s' must be %s, not '%s'", name, wanted,
                     request_query(req, name).ptr);
}

bool query_int(struct request *req, const char *name, int64_t least, int64_t most, int64_t *value)
{
    struct span text = request_query(req, name);
    if (!text.len)
        return true;
    if (!span_to_int(span_trim(text), value))
        return wrong_query(req, name, "an integer");
    return (*value >= least && *value <= most) ||
           error_set(&req->error, &BAD_VALUE, "'%s' must be from %" PRId64 " to %" PRId64, name, least, most);
}

bool query_double(struct request *req, const char *name, double *value)
{
    struct span text = request_query(req, name);
    return !text.len || span_to_double(span_trim(text), value) || wrong_query(req, name, "a number");
}
