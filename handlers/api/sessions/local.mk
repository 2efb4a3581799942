libstepscope_a_SOURCES += \
	handlers/api/sessions/analysis.c \
	handlers/api/sessions/control.c \
	handlers/api/sessions/coverage.c \
	handlers/api/sessions/lookup.c handlers/api/sessions/lookup.h \
	handlers/api/sessions/opening.c handlers/api/sessions/opening.h \
	handlers/api/sessions/profiling.c \
	handlers/api/sessions/ranks.c \
	handlers/api/sessions/recorder.c \
	handlers/api/sessions/sessions.c handlers/api/sessions/sessions.h \
	handlers/api/sessions/variables.c \
	handlers/api/sessions/watchpoints.c handlers/api/sessions/watchpoints.h
