/* Our own route tables, each in the file of its subject. */
#pragma once

#include "handlers/app.h"
#include "reactor/route.h"

#define SESSION_PREFIX "/api/v1/sessions/:session"
#define RUNS_PREFIX "/api/v1/runs"

/* clang-format off */
#define OFFSET_ROW { "offset", TAKES_INTEGER, "0", "How many to skip." }
#define AFTER_ROW  { "after", TAKES_INTEGER, NULL, "Wait until the revision is another than this, or for 25 seconds." }
#define RANK_ROW   { "rank", TAKES_INTEGER, NULL, "By default the lowest." }
#define GRAPH_ROW  { "graph", TAKES_TEXT, NULL, "The graph's name; by default the first." }
#define RUN_ROW    { "run", TAKES_TEXT, REQUIRED, "The run's id, such as `./base`." }
#define TAG_ROW    { "tag", TAKES_TEXT, REQUIRED, "The tag, as it was logged." }
#define STEP_ROW   { "step", TAKES_INTEGER, NULL, "By default the last.", INT64_MIN }
#define PAIR_ROWS  { "run", TAKES_TEXT, REPEATED, "A run's id." }, { "tag", TAKES_TEXT, REPEATED, "A scalar's tag." }
/* clang-format on */

/* The context of these is the app, */
extern const struct route_table STATUS_ROUTES, OPEN_ROUTES, OPENAPI_ROUTES, METRICS_ROUTES, PAGE_ROUTES,
    ALL_SESSIONS_ROUTES, SESSION_ROUTES, CONTROL_ROUTES, WATCHPOINT_ROUTES, COVERAGE_ROUTES, RECORDER_ROUTES,
    DUMP_OPENING_ROUTES, ANALYSIS_ROUTES, SEARCH_ROUTES, SCOPE_ROUTES, NODE_ROUTES, SOURCE_ROUTES,
    ORIGIN_ROUTES, TENSOR_ROUTES, PROFILE_ROUTES, PROFILING_ROUTES, JOB_ROUTES, CHANGE_ROUTES, RANK_ROUTES,
    VARIABLE_ROUTES;

/* and of these the struct runs. */
extern const struct route_table OVERVIEW_ROUTES, CURVE_ROUTES, CSV_ROUTES, SAMPLE_ROUTES, HISTOGRAM_ROUTES,
    GRAPH_ROUTES, NOTE_ROUTES;

void api_routes_add(struct app *app);
