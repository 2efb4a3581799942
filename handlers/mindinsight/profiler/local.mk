libstepscope_a_SOURCES += \
	handlers/mindinsight/profiler/cluster.c \
	handlers/mindinsight/profiler/criteria.c handlers/mindinsight/profiler/criteria.h \
	handlers/mindinsight/profiler/documents.c \
	handlers/mindinsight/profiler/marey.c \
	handlers/mindinsight/profiler/msprof.c \
	handlers/mindinsight/profiler/naming.c handlers/mindinsight/profiler/naming.h \
	handlers/mindinsight/profiler/operators.c \
	handlers/mindinsight/profiler/pipeline.c \
	handlers/mindinsight/profiler/proposals.c \
	handlers/mindinsight/profiler/reply.h \
	handlers/mindinsight/profiler/routes.c \
	handlers/mindinsight/profiler/steps.c \
	handlers/mindinsight/profiler/strategy.c
