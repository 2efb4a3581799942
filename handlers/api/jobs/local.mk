libstepscope_a_SOURCES += \
	handlers/api/jobs/changes.c \
	handlers/api/jobs/jobs.c \
	handlers/api/jobs/reading.c handlers/api/jobs/reading.h
