/* The table of runs, their tags and remarks, data pipelines, and the importance of parameters. */
#pragma once

#include "handlers/app.h"

extern const struct part LINEAGE_PART; /* it needs RUNS_PART */
