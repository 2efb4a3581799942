libstepscope_a_SOURCES += \
	streams/profiler/advice.c streams/profiler/advice.h \
	streams/profiler/allocations.c streams/profiler/allocations.h \
	streams/profiler/cluster.c streams/profiler/cluster.h \
	streams/profiler/comparison.c streams/profiler/comparison.h \
	streams/profiler/cpu_use.c \
	streams/profiler/detect.c streams/profiler/detect.h \
	streams/profiler/device.c streams/profiler/device.h \
	streams/profiler/errors.c streams/profiler/errors.h \
	streams/profiler/events.c streams/profiler/events.h \
	streams/profiler/figures.c streams/profiler/figures.h \
	streams/profiler/files.c streams/profiler/files.h \
	streams/profiler/marey.c streams/profiler/marey.h \
	streams/profiler/msprof.c streams/profiler/msprof.h \
	streams/profiler/operators.c \
	streams/profiler/parsed_file.c streams/profiler/parsed_file.h \
	streams/profiler/phases.c streams/profiler/phases.h \
	streams/profiler/pipeline.c streams/profiler/pipeline.h \
	streams/profiler/profile.c streams/profiler/profile.h \
	streams/profiler/recordings.c streams/profiler/recordings.h \
	streams/profiler/rows.c \
	streams/profiler/sheet.c streams/profiler/sheet.h \
	streams/profiler/steps.c streams/profiler/steps.h \
	streams/profiler/store.c streams/profiler/store.h \
	streams/profiler/trace.c streams/profiler/trace.h \
	streams/profiler/trace_analysis.c \
	streams/profiler/trace_documents.c streams/profiler/trace_documents.h \
	streams/profiler/trace_figures.c streams/profiler/trace_figures.h \
	streams/profiler/trace_reader.c \
	streams/profiler/trace_tables.c streams/profiler/trace_tables.h \
	streams/profiler/turn.c streams/profiler/turn.h \
	streams/profiler/vocabulary.c streams/profiler/vocabulary.h
