libstepscope_a_SOURCES += \
	handlers/mindinsight/routes.c handlers/mindinsight/routes.h \
	handlers/mindinsight/statistics.c handlers/mindinsight/statistics.h

include handlers/mindinsight/dashboard/local.mk
include handlers/mindinsight/debugger/local.mk
include handlers/mindinsight/explainer/local.mk
include handlers/mindinsight/lineage/local.mk
include handlers/mindinsight/profiler/local.mk
