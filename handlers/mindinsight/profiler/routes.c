/* The routes for profiles. */
#include "handlers/mindinsight/routes.h"

#include "handlers/mindinsight/profiler/reply.h"

/* clang-format off */
#define ROUTE(method, path, function, naming, help) \
    { HTTP_##method, path, naming_serve, help, .needs = (naming), .data = &(profile_reply *const){ function } }
/* clang-format on */

static const struct route routes[] = {
    ROUTE(GET, "/devices", reply_devices, BY_PROFILE, "The profiled devices."),
    ROUTE(GET, "/profile_info", reply_profile_info, BY_PROFILE, "What kind of profile it is."),
    ROUTE(POST, "/ops/search", reply_operator_search, BY_PROFILE | WITH_TEXT_DEVICE | OPENS_LATER,
          "A table of operators."),
    ROUTE(POST, "/dynamic-shape-detail", reply_dynamic_shape,
          BY_DIR | WITH_DEVICE | NAMED_IN_BODY | WRITES_WHOLE, "Operator times by step, for dynamic shapes."),
    ROUTE(GET, "/summary/propose", reply_proposals, BY_PROFILE | WITH_DEVICE, "Advice."),

    ROUTE(GET, "/training-trace/graph", reply_step_graph, BY_DIR | WITH_DEVICE, "The phases of one step."),
    ROUTE(GET, "/training-trace/target-time-info", reply_step_times, BY_DIR | WITH_DEVICE,
          "One phase over the steps."),

    ROUTE(POST, "/minddata-pipeline/op-queue", reply_operator_queues, BY_PROFILE | WITH_TEXT_DEVICE,
          "The data pipeline's operators."),
    ROUTE(GET, "/minddata-pipeline/queue", reply_operator_queue, BY_PROFILE | WITH_DEVICE,
          "One of its queues."),
    ROUTE(GET, "/queue_info", reply_queue_sizes, BY_PROFILE | WITH_NAMED_DEVICE,
          "The queues between host and device."),
    ROUTE(GET, "/minddata_op", reply_queue_costs, BY_PROFILE | WITH_NAMED_DEVICE,
          "The times of fetching and sending data."),
    ROUTE(GET, "/process_summary", reply_stages, BY_PROFILE | WITH_NAMED_DEVICE,
          "How often those queues were empty or full."),
    ROUTE(POST, "/minddata-cpu-utilization-summary", reply_cpu_use, BY_PROFILE | WITH_DEVICE,
          "The pipeline's CPU use."),

    ROUTE(GET, "/timeline", reply_timeline, BY_DIR | WITH_DEVICE | WRITES_WHOLE, "Trace events."),
    ROUTE(GET, "/timeline-summary", reply_timeline_summary, BY_DIR | WITH_DEVICE, "Their totals."),
    ROUTE(GET, "/flops-summary", reply_flops_summary, BY_TRAIN_ID | WITH_DEVICE | WRITES_WHOLE,
          "Floating-point operations."),
    ROUTE(GET, "/flops-scope", reply_flops_scope, BY_TRAIN_ID | WITH_DEVICE | WRITES_WHOLE,
          "The same by scope."),
    ROUTE(GET, "/memory-summary", reply_memory_summary, BY_DIR | WITH_DEVICE, "Peak memory."),
    ROUTE(GET, "/memory-graphics", reply_memory_graphics, BY_DIR | WITH_DEVICE | WRITES_WHOLE,
          "Memory by operator."),
    ROUTE(GET, "/memory-breakdowns", reply_memory_breakdowns, BY_DIR | WITH_DEVICE,
          "The tensors held at one operator."),

    ROUTE(POST, "/cluster-step-trace-summary", reply_cluster_steps, BY_TRAIN_ID | WITH_DEVICE,
          "Step times by rank."),
    ROUTE(POST, "/search-cluster-communication", reply_cluster_communication, BY_TRAIN_ID | WITH_DEVICE,
          "Communication by rank."),
    ROUTE(POST, "/search-cluster-link", reply_cluster_links, BY_TRAIN_ID | WITH_DEVICE,
          "Links between ranks."),
    ROUTE(GET, "/cluster-flops", reply_cluster_flops, BY_TRAIN_ID | WRITES_WHOLE, "Operations by rank."),
    ROUTE(GET, "/cluster-peak-memory", reply_cluster_memory, BY_TRAIN_ID | WRITES_WHOLE,
          "Peak memory by rank."),
    ROUTE(GET, "/summary/cluster-propose", reply_cluster_proposals, BY_TRAIN_ID, "Advice for the cluster."),

    ROUTE(GET, "/communication-data", reply_communication_records, BY_TRAIN_ID | FOR_EACH_DEVICE,
          "Communication by step."),
    ROUTE(GET, "/marey-graph/overview-time", reply_marey_steps, BY_DEFAULT | FOR_EACH_DEVICE,
          "Step times for the marey graph."),
    ROUTE(GET, "/marey-graph/flops-data", reply_marey_flops, BY_DEFAULT | FOR_EACH_DEVICE, "Its operations."),
    ROUTE(GET, "/marey-graph/memory-data", reply_marey_memory, BY_DEFAULT, "Its memory."),
    ROUTE(GET, "/marey-graph/timeline", reply_marey_timeline, BY_DEFAULT, "Its events."),
    ROUTE(GET, "/parallel-strategy/graphs", reply_strategy, BY_DEFAULT, "Graphs with their sharding."),

    ROUTE(GET, "/msprof_timeline_option", reply_msprof_options, BY_DIR,
          "The ranks and models of an msprof timeline."),
    ROUTE(GET, "/msprof_timeline", reply_msprof_timeline, BY_DIR | WRITES_WHOLE, "Its events."),
};

const struct route_table PEER_PROFILER_ROUTES = { "/v1/mindinsight/profile", ROUTES(routes) };
