#include "handlers/api/routes.h"

void api_routes_add(struct app *app)
{
    static const struct route_table *const of_app[] = {
        &STATUS_ROUTES,       &OPEN_ROUTES,         &OPENAPI_ROUTES,  &METRICS_ROUTES,    &PAGE_ROUTES,
        &ALL_SESSIONS_ROUTES, &SESSION_ROUTES,      &CONTROL_ROUTES,  &WATCHPOINT_ROUTES, &COVERAGE_ROUTES,
        &RECORDER_ROUTES,     &DUMP_OPENING_ROUTES, &ANALYSIS_ROUTES, &SEARCH_ROUTES,     &SCOPE_ROUTES,
        &NODE_ROUTES,         &SOURCE_ROUTES,       &ORIGIN_ROUTES,   &TENSOR_ROUTES,     &PROFILE_ROUTES,
        &PROFILING_ROUTES,    &JOB_ROUTES,          &CHANGE_ROUTES,   &RANK_ROUTES,       &VARIABLE_ROUTES
    };
    static const struct route_table *const of_runs[] = { &OVERVIEW_ROUTES, &CURVE_ROUTES,     &CSV_ROUTES,
                                                         &SAMPLE_ROUTES,   &HISTOGRAM_ROUTES, &GRAPH_ROUTES,
                                                         &NOTE_ROUTES };
    for (size_t i = 0; i < COUNT_OF(of_app); i++)
        http_add_routes(app->http, of_app[i], app);
    for (size_t i = 0; i < COUNT_OF(of_runs); i++)
        http_add_routes(app->http, of_runs[i], app->runs);
}
