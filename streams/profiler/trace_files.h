/* Writes a torch.profiler trace's figures as the files of a MindSpore profile, so that whatever reads those
 * serves both. These are the `from_trace` functions of files.c. */
#pragma once

#include "streams/profiler/trace.h"

enum { TRACE_FILES_MAX_EVENTS = 100000, TRACE_FILES_CURVE_PARTS = 1000 };

typedef bool trace_writer(struct turn *turn, const struct trace *trace);

trace_writer trace_files_info, trace_files_steps, trace_files_figures;
trace_writer trace_files_operators, trace_files_kernels;
trace_writer trace_files_host_types, trace_files_host_operators;
trace_writer trace_files_device_types, trace_files_device_operators, trace_files_device_activity;
trace_writer trace_files_timeline, trace_files_timeline_summary;
trace_writer trace_files_memory_summary, trace_files_memory_details;
