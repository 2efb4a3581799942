/* Fills tables from a torch.profiler trace: ours, and those that MindSpore would have recorded. These are the
 * `from_trace` functions of operators.c and files.c, and their cells are in the order of the columns there.
 */
#pragma once

#include "streams/profiler/trace.h"

typedef bool trace_filler(struct parsed_file *parsed, const struct trace *trace);

trace_filler trace_tables_operators, trace_tables_kernels, trace_tables_steps;
trace_filler trace_tables_host_types, trace_tables_host_operators;
trace_filler trace_tables_device_types, trace_tables_device_operators, trace_tables_device_activity;
