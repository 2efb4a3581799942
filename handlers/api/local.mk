libstepscope_a_SOURCES += \
	handlers/api/cells.c handlers/api/cells.h \
	handlers/api/long_reply.c handlers/api/long_reply.h \
	handlers/api/metrics.c \
	handlers/api/openapi.c \
	handlers/api/page.c handlers/api/page.h \
	handlers/api/page_files.h \
	handlers/api/routes.c handlers/api/routes.h \
	handlers/api/status.c \
	handlers/api/values.c handlers/api/values.h

include handlers/api/graph/local.mk
include handlers/api/inspect/local.mk
include handlers/api/jobs/local.mk
include handlers/api/profile/local.mk
include handlers/api/runs/local.mk
include handlers/api/sessions/local.mk
