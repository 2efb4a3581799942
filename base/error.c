#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const struct error_kind INTERNAL_FAULT = { 500, "50540000" };
const struct error_kind WRONG_TYPE = { 400, "50540001" };
const struct error_kind BAD_VALUE = { 400, "50540002" };
const struct error_kind MISSING_PARAMETER = { 400, "50540003" };
const struct error_kind NO_SUCH_PATH = { 400, "50540004" };
const struct error_kind FORBIDDEN_PATH = { 400, "50540008" };
const struct error_kind OVER_LIMIT = { 400, "5054000C" };

void error_describe(struct error *err, const struct error_kind *kind, const char *format, ...)
{
    char message[sizeof err->message]; /* so that a new message may quote the old one */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    err->kind = kind;
    memcpy(err->message, message, strlen(message) + 1);
}

static const struct error_kind *kind_of_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ENAMETOOLONG:
        return &NO_SUCH_PATH;
    case EACCES:
    case EPERM:
    case ELOOP:
        return &FORBIDDEN_PATH;
    case ENOMEM:
    case EMFILE:
    case ENFILE:
        return &OVER_LIMIT;
    default:
        return &INTERNAL_FAULT;
    }
}

bool error_from_errno(struct error *err, const char *verb, const char *path)
{
    return error_set(err, kind_of_errno(errno), "cannot %s %s: %s", verb, path, strerror(errno));
}
