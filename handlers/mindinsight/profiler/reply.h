/* The answers to the profile routes, by the file that holds them. */
#pragma once

#include "handlers/mindinsight/profiler/naming.h"

/* documents.c */
profile_reply reply_devices, reply_profile_info, reply_timeline, reply_timeline_summary, reply_flops_summary,
    reply_flops_scope, reply_memory_summary, reply_memory_graphics, reply_memory_breakdowns;

/* As json_index_emit, over as many turns as the value's size calls for. `if_absent` is JSON. */
bool document_emit(struct turn *turn, const char *key, const struct json_node *node, const char *if_absent);

/* An object's members but one, without its braces. */
bool document_emit_members(struct turn *turn, const struct json_node *object, const char *unwanted);

/* Whether some operators ran on the host beside the device's: MindInsight then shows no memory. */
bool reply_is_heterogeneous(struct profile_request *self, bool *result);
bool reply_memory_graphs(struct turn *turn, const char *key, const struct parsed_file *details);

/* operators.c */
profile_reply reply_operator_search, reply_dynamic_shape;

/* steps.c */
profile_reply reply_step_graph, reply_step_times;

/* The members of the graph of one step of the request's device. */
bool reply_step_members(struct profile_request *self, const struct parsed_file *steps, int64_t step);

/* pipeline.c */
profile_reply reply_operator_queues, reply_operator_queue, reply_queue_sizes, reply_queue_costs, reply_stages,
    reply_cpu_use;

/* proposals.c */
profile_reply reply_proposals, reply_cluster_proposals;

/* cluster.c */
profile_reply reply_cluster_steps, reply_cluster_communication, reply_cluster_links, reply_cluster_flops,
    reply_cluster_memory;

/* marey.c */
profile_reply reply_communication_records, reply_marey_steps, reply_marey_flops, reply_marey_memory,
    reply_marey_timeline;

/* strategy.c */
profile_reply reply_strategy;

/* msprof.c */
profile_reply reply_msprof_options, reply_msprof_timeline;
