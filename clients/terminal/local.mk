# What the tools share
libstepscope_a_SOURCES += \
	clients/terminal/api.c clients/terminal/api.h \
	clients/terminal/findings.c clients/terminal/findings.h \
	clients/terminal/member.h \
	clients/terminal/response.c clients/terminal/response.h \
	clients/terminal/service.c clients/terminal/service.h \
	clients/terminal/signals.c clients/terminal/signals.h \
	clients/terminal/text.c clients/terminal/text.h \
	clients/terminal/url.c clients/terminal/url.h

# run

# debug

# check and diff

# export

