/* The JSON that MindInsight's routes pass on from a MindSpore profile, written from a torch.profiler trace.
 * These are the `write_json` functions of files.c. */
#pragma once

#include "streams/profiler/trace.h"

enum { TRACE_DOCUMENTS_MAX_EVENTS = 100000, TRACE_DOCUMENTS_CURVE_PARTS = 1000 };

typedef bool trace_writer(struct turn *turn, const struct trace *trace);

trace_writer trace_documents_info, trace_documents_timeline, trace_documents_timeline_summary;
trace_writer trace_documents_memory_summary, trace_documents_memory_details;
