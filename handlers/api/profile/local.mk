libstepscope_a_SOURCES += \
	handlers/api/profile/request.c handlers/api/profile/request.h \
	handlers/api/profile/views.c
