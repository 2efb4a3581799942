libstepscope_a_SOURCES += \
	streams/inspect/completion.c streams/inspect/completion.h \
	streams/inspect/cursors.c streams/inspect/cursors.h \
	streams/inspect/errors.c streams/inspect/errors.h \
	streams/inspect/names.c streams/inspect/names.h \
	streams/inspect/neighbours.c streams/inspect/neighbours.h \
	streams/inspect/origin.c streams/inspect/origin.h \
	streams/inspect/probe.c streams/inspect/probe.h \
	streams/inspect/selection.c streams/inspect/selection.h \
	streams/inspect/sources.c streams/inspect/sources.h
