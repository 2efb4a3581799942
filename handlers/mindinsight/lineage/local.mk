libstepscope_a_SOURCES += \
	handlers/mindinsight/lineage/optimizer.c handlers/mindinsight/lineage/optimizer.h \
	handlers/mindinsight/lineage/routes.c \
	handlers/mindinsight/lineage/search.c handlers/mindinsight/lineage/search.h
