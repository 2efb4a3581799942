/* MindInsight's route tables, each in the file of its subject. */
#pragma once

#include "handlers/app.h"
#include "reactor/route.h"

#define MINDINSIGHT_SESSION "/v1/mindinsight/debugger/sessions/:session"
#define DASHBOARD_PREFIX "/v1/mindinsight/datavisual"

/* The context of these is the app, */
extern const struct route_table PEER_POLL_ROUTES, PEER_BROWSE_ROUTES, PEER_CONTROL_ROUTES,
    PEER_HISTORY_ROUTES, PEER_TENSOR_ROUTES, PEER_DOWNLOAD_ROUTES, PEER_HIT_ROUTES, PEER_WATCHPOINT_ROUTES,
    PEER_SESSION_LIST_ROUTES, PEER_EXPLAINER_ROUTES, PEER_PROFILER_ROUTES;

/* and of these the struct runs. */
extern const struct route_table PEER_RUN_LIST_ROUTES, PEER_SCALAR_ROUTES, PEER_IMAGE_ROUTES,
    PEER_HISTOGRAM_ROUTES, PEER_TENSOR_LOG_ROUTES, PEER_LANDSCAPE_ROUTES, PEER_GRAPH_ROUTES,
    PEER_LINEAGE_ROUTES;

void mindinsight_routes_add(struct app *app);
