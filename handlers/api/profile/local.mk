libstepscope_a_SOURCES += \
	handlers/api/profile/memory.c \
	handlers/api/profile/operators.c \
	handlers/api/profile/overview.c \
	handlers/api/profile/request.c handlers/api/profile/request.h \
	handlers/api/profile/routes.c \
	handlers/api/profile/timeline.c \
	handlers/api/profile/view.h
