/* What MindSpore XAI has recorded: jobs, their samples, their scores and their pictures. */
#pragma once

#include "handlers/app.h"

extern const struct part EXPLAINER_PART; /* it needs RUNS_PART */
