libstepscope_a_SOURCES += \
	server/background.c server/background.h \
	server/logs.c server/logs.h \
	server/serve.c server/serve.h \
	server/sessions.c server/sessions.h \
	server/settings.c server/settings.h
