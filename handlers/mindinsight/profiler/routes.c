/* The routes for profiles. */
#include "handlers/mindinsight/profiler/routes.h"

#include "handlers/mindinsight/profiler/replies.h"

#define ROUTE(method, path, function, needs)                                        \
    {                                                                               \
        HTTP_##method, path, profile_request_handle, needs, &(profile_reply *const) \
        {                                                                           \
            function                                                                \
        }                                                                           \
    }

static const struct route mindinsight_routes[] = {
    ROUTE(GET, "/devices", reply_devices, BY_PROFILE),
    ROUTE(GET, "/profile_info", reply_profile_info, BY_PROFILE),
    ROUTE(POST, "/ops/search", reply_operator_search, BY_PROFILE | WITH_TEXT_DEVICE | OPENS_LATER),
    ROUTE(POST, "/dynamic-shape-detail", reply_dynamic_shape, BY_DIR | WITH_DEVICE | NAMED_IN_BODY),
    ROUTE(GET, "/summary/propose", reply_proposals, BY_PROFILE | WITH_DEVICE),

    ROUTE(GET, "/training-trace/graph", reply_step_graph, BY_DIR | WITH_DEVICE),
    ROUTE(GET, "/training-trace/target-time-info", reply_step_times, BY_DIR | WITH_DEVICE),

    ROUTE(POST, "/minddata-pipeline/op-queue", reply_operator_queues, BY_PROFILE | WITH_TEXT_DEVICE),
    ROUTE(GET, "/minddata-pipeline/queue", reply_operator_queue, BY_PROFILE | WITH_DEVICE),
    ROUTE(GET, "/queue_info", reply_queue_sizes, BY_PROFILE | WITH_NAMED_DEVICE),
    ROUTE(GET, "/minddata_op", reply_queue_costs, BY_PROFILE | WITH_NAMED_DEVICE),
    ROUTE(GET, "/process_summary", reply_stages, BY_PROFILE | WITH_NAMED_DEVICE),
    ROUTE(POST, "/minddata-cpu-utilization-summary", reply_cpu_use, BY_PROFILE | WITH_DEVICE),

    ROUTE(GET, "/timeline", reply_timeline, BY_DIR | WITH_DEVICE),
    ROUTE(GET, "/timeline-summary", reply_timeline_summary, BY_DIR | WITH_DEVICE),
    ROUTE(GET, "/flops-summary", reply_flops_summary, BY_TRAIN_ID | WITH_DEVICE),
    ROUTE(GET, "/flops-scope", reply_flops_scope, BY_TRAIN_ID | WITH_DEVICE),
    ROUTE(GET, "/memory-summary", reply_memory_summary, BY_DIR | WITH_DEVICE),
    ROUTE(GET, "/memory-graphics", reply_memory_graphics, BY_DIR | WITH_DEVICE),
    ROUTE(GET, "/memory-breakdowns", reply_memory_breakdowns, BY_DIR | WITH_DEVICE),

    ROUTE(POST, "/cluster-step-trace-summary", reply_cluster_steps, BY_TRAIN_ID | WITH_DEVICE),
    ROUTE(POST, "/search-cluster-communication", reply_cluster_communication, BY_TRAIN_ID | WITH_DEVICE),
    ROUTE(POST, "/search-cluster-link", reply_cluster_links, BY_TRAIN_ID | WITH_DEVICE),
    ROUTE(GET, "/cluster-flops", reply_cluster_flops, BY_TRAIN_ID),
    ROUTE(GET, "/cluster-peak-memory", reply_cluster_memory, BY_TRAIN_ID),
    ROUTE(GET, "/summary/cluster-propose", reply_cluster_proposals, BY_TRAIN_ID),

    ROUTE(GET, "/communication-data", reply_communication_records, BY_TRAIN_ID),
    ROUTE(GET, "/marey-graph/overview-time", reply_marey_steps, BY_DEFAULT),
    ROUTE(GET, "/marey-graph/flops-data", reply_marey_flops, BY_DEFAULT),
    ROUTE(GET, "/marey-graph/memory-data", reply_marey_memory, BY_DEFAULT),
    ROUTE(GET, "/marey-graph/timeline", reply_marey_timeline, BY_DEFAULT),
    ROUTE(GET, "/parallel-strategy/graphs", reply_strategy, BY_DEFAULT),

    ROUTE(GET, "/msprof_timeline_option", reply_msprof_options, BY_DIR),
    ROUTE(GET, "/msprof_timeline", reply_msprof_timeline, BY_DIR),
};

static const struct route our_routes[] = {
    ROUTE(GET, "/profile", view_overview, BY_RUN),
    ROUTE(GET, "/profile/steps", view_steps, BY_RUN),
    ROUTE(GET, "/profile/operators", view_operators, BY_RUN),
    ROUTE(GET, "/profile/memory", view_memory, BY_RUN),
    ROUTE(GET, "/profile/timeline", view_timeline, BY_RUN),
    ROUTE(GET, "/profile/advice", view_advice, BY_RUN),
};

static bool open_profiler(struct app *app, struct error *err)
{
    (void)err;
    static const struct route_table mindinsight = { "/v1/mindinsight/profile", mindinsight_routes,
                                                    COUNT_OF(mindinsight_routes) };
    static const struct route_table ours = { "/api/v1", our_routes, COUNT_OF(our_routes) };
    app->profiler = xcalloc(1, sizeof *app->profiler);
    http_add_routes(app->http, &mindinsight, app);
    http_add_routes(app->http, &ours, app);
    return true;
}

static void close_profiler(struct app *app)
{
    store_clear(&app->profiler->store);
    free(app->profiler);
}

const struct part PROFILER_PART = { open_profiler, close_profiler };
