libstepscope_a_SOURCES += \
	streams/explainer/explanation.c streams/explainer/explanation.h \
	streams/explainer/painting.c streams/explainer/painting.h
