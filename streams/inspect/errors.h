/* The errors of docs/api/inspection.md. */
#pragma once

#include "base/error.h"

extern const struct error_kind AMBIGUOUS_NAME;
extern const struct error_kind NO_SUCH_NODE;
extern const struct error_kind NO_SUCH_GRAPH;
extern const struct error_kind NO_VALUE;
extern const struct error_kind NO_PREVIOUS;
extern const struct error_kind NOT_PAUSED;
extern const struct error_kind TOO_LARGE;
extern const struct error_kind JOB_SILENT;
