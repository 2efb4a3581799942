libstepscope_a_SOURCES += \
	handlers/mindinsight/dashboard/bins.c handlers/mindinsight/dashboard/bins.h \
	handlers/mindinsight/dashboard/dashboard.c handlers/mindinsight/dashboard/dashboard.h \
	handlers/mindinsight/dashboard/graphs.c \
	handlers/mindinsight/dashboard/histograms.c \
	handlers/mindinsight/dashboard/images.c \
	handlers/mindinsight/dashboard/landscapes.c \
	handlers/mindinsight/dashboard/run_list.c \
	handlers/mindinsight/dashboard/scalars.c \
	handlers/mindinsight/dashboard/tensors.c \
	handlers/mindinsight/dashboard/thinning.c handlers/mindinsight/dashboard/thinning.h
