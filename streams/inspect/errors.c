#include "streams/inspect/errors.h"

const struct error_kind AMBIGUOUS_NAME = { 400, "AMBIGUOUS_NAME" };
const struct error_kind NO_SUCH_NODE = { 404, "NO_SUCH_NODE" };
const struct error_kind NO_SUCH_GRAPH = { 404, "NO_SUCH_GRAPH" };
const struct error_kind NO_VALUE = { 404, "NO_VALUE" };
const struct error_kind NO_PREVIOUS = { 404, "NO_PREVIOUS" };
const struct error_kind NOT_PAUSED = { 409, "NOT_PAUSED" };
const struct error_kind TOO_LARGE = { 413, "TOO_LARGE" };
const struct error_kind JOB_SILENT = { 504, "JOB_SILENT" };
