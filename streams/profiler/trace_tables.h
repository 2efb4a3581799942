/* Fills tables from a torch.profiler trace: ours, and those that MindSpore would have recorded. The cells are
 * in the order of the columns in operators.c and files.c. */
#pragma once

#include "streams/profiler/trace.h"

bool trace_tables_steps(struct parsed_file *parsed, const struct trace *trace);
bool trace_tables_by_name(struct parsed_file *parsed, const struct trace *trace);

#define FOR_EACH_OPERATOR(row) .from_trace = trace_tables_by_name, .add_name = (row)
#define FOR_EACH_KERNEL(row) FOR_EACH_OPERATOR(row), .is_of_kernels = true

trace_row trace_tables_operator, trace_tables_kernel, trace_tables_host_type, trace_tables_host_operator;
trace_row trace_tables_device_type, trace_tables_device_operator, trace_tables_activity;
