libstepscope_a_SOURCES += \
	streams/profiler/advice.c streams/profiler/advice.h \
	streams/profiler/cluster.c streams/profiler/cluster.h \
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
	streams/profiler/pipeline.c streams/profiler/pipeline.h \
	streams/profiler/profile.c streams/profiler/profile.h \
	streams/profiler/rows.c \
	streams/profiler/sheet.c streams/profiler/sheet.h \
	streams/profiler/steps.c streams/profiler/steps.h \
	streams/profiler/store.c streams/profiler/store.h \
	streams/profiler/trace.c streams/profiler/trace.h \
	streams/profiler/trace_analysis.c \
	streams/profiler/trace_files.c streams/profiler/trace_files.h \
	streams/profiler/trace_reader.c \
	streams/profiler/turn.c streams/profiler/turn.h
