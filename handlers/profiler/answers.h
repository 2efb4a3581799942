/* The answers to the profile routes, by the file that holds them. */
#pragma once

#include "handlers/profiler/question.h"

/* documents.c */
answer answer_devices, answer_profile_info, answer_timeline, answer_timeline_summary, answer_flops_summary,
    answer_flops_scope, answer_memory_summary, answer_memory_graphics, answer_memory_breakdowns;

/* Whether some operators ran on the host beside the device's: MindInsight then shows no memory. */
bool is_heterogeneous(struct question *self, bool *result);
bool emit_memory_graphs(struct turn *turn, const char *key, const struct source *details);

/* operators.c */
answer answer_operator_search, answer_dynamic_shape;

/* steps.c */
answer answer_step_graph, answer_step_times;

/* The members of the graph of one step of the question's device. */
bool emit_step_graph(struct question *self, const struct source *steps, int64_t step);

/* pipeline.c */
answer answer_operator_queues, answer_operator_queue, answer_queue_sizes, answer_queue_costs, answer_stages,
    answer_cpu_use;

/* proposals.c */
answer answer_proposals, answer_cluster_proposals;

/* cluster.c */
answer answer_cluster_steps, answer_cluster_communication, answer_cluster_links, answer_cluster_flops,
    answer_cluster_memory;

/* marey.c */
answer answer_communication_records, answer_marey_steps, answer_marey_flops, answer_marey_memory,
    answer_marey_timeline;

/* strategy.c */
answer answer_strategy;

/* msprof.c */
answer answer_msprof_options, answer_msprof_timeline;

/* views.c, for /api/v1 */
answer view_overview, view_steps, view_operators, view_memory, view_timeline, view_advice;
