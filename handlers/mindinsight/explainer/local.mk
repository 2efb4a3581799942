libstepscope_a_SOURCES += \
	handlers/mindinsight/explainer/explainer.c handlers/mindinsight/explainer/explainer.h \
	handlers/mindinsight/explainer/pictures.c \
	handlers/mindinsight/explainer/routes.c \
	handlers/mindinsight/explainer/samples.c
