/* Training logs: MindInsight's dashboard routes, and ours under /api/v1/runs. */
#pragma once

#include "handlers/app.h"

extern const struct part RUNS_PART;

/* One for each file of this folder. Their context is the struct runs. */
extern const struct route_table JOB_ROUTES, SCALAR_ROUTES, IMAGE_ROUTES, HISTOGRAM_ROUTES, TENSOR_LOG_ROUTES,
    LANDSCAPE_ROUTES, GRAPH_LOG_ROUTES, RUN_GRAPH_ROUTES, OVERVIEW_ROUTES, CURVE_ROUTES, SAMPLE_ROUTES,
    CSV_ROUTES;

#define DASHBOARD_PREFIX "/v1/mindinsight/datavisual"
#define RUNS_PREFIX "/api/v1/runs"
