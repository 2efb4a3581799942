/* Writes a torch.profiler trace's figures as the files of a MindSpore profile, so that whatever reads those
 * serves both. These are the `from_trace` functions of files.c. */
#pragma once

#include "streams/profiler/trace.h"

enum { TRACE_FILES_MAX_EVENTS = 100000, TRACE_FILES_CURVE_PARTS = 1000 };

typedef bool trace_writer(struct turn *turn, const struct trace *trace);

trace_writer trace_write_info, trace_write_steps, trace_write_facts;
trace_writer trace_write_operators, trace_write_kernels;
trace_writer trace_write_host_types, trace_write_host_operators;
trace_writer trace_write_device_types, trace_write_device_operators, trace_write_device_activity;
trace_writer trace_write_timeline, trace_write_timeline_summary;
trace_writer trace_write_memory_summary, trace_write_memory_details;
