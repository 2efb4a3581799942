/* Makes one list of what a job's processes have found. */
#pragma once

#include <jansson.h>

/* The arguments are those of struct report. The caller owns the array. */
json_t *merge_findings(json_t *processes, json_t *listed);
