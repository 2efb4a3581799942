#include "handlers/mindinsight/routes.h"

void mindinsight_routes_add(struct app *app)
{
    static const struct route_table *const of_app[] = {
        &PEER_POLL_ROUTES,         &PEER_BROWSE_ROUTES,    &PEER_CONTROL_ROUTES, &PEER_HISTORY_ROUTES,
        &PEER_TENSOR_ROUTES,       &PEER_DOWNLOAD_ROUTES,  &PEER_HIT_ROUTES,     &PEER_WATCHPOINT_ROUTES,
        &PEER_SESSION_LIST_ROUTES, &PEER_EXPLAINER_ROUTES, &PEER_PROFILER_ROUTES
    };
    static const struct route_table *const of_runs[] = { &PEER_RUN_LIST_ROUTES,   &PEER_SCALAR_ROUTES,
                                                         &PEER_IMAGE_ROUTES,      &PEER_HISTOGRAM_ROUTES,
                                                         &PEER_TENSOR_LOG_ROUTES, &PEER_LANDSCAPE_ROUTES,
                                                         &PEER_GRAPH_ROUTES,      &PEER_LINEAGE_ROUTES };
    for (size_t i = 0; i < COUNT_OF(of_app); i++)
        http_add_routes(app->http, of_app[i], app);
    for (size_t i = 0; i < COUNT_OF(of_runs); i++)
        http_add_routes(app->http, of_runs[i], app->runs);
}
