/* The debugger's route tables, each in the file of its name. The context is the app. */
#pragma once

#include "reactor/route.h"

/* MindInsight's. */
extern const struct route_table SESSION_LIST_ROUTES;
extern const struct route_table POLL_ROUTES;
extern const struct route_table BROWSE_ROUTES;
extern const struct route_table RUNNING_ROUTES;
extern const struct route_table WATCHPOINT_ROUTES;
extern const struct route_table HIT_ROUTES;
extern const struct route_table HISTORY_ROUTES;
extern const struct route_table TENSOR_ROUTES;
extern const struct route_table TENSOR_FILE_ROUTES;

/* Ours. */
extern const struct route_table ALL_SESSIONS_ROUTES;
extern const struct route_table SESSION_STATUS_ROUTES;
extern const struct route_table RECORDER_ROUTES;
extern const struct route_table COVERAGE_ROUTES;
extern const struct route_table WATCHPOINT_SWITCH_ROUTES;
