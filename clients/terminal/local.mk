# What the tools share
libstepscope_a_SOURCES += \
	clients/terminal/api.c clients/terminal/api.h \
	clients/terminal/endpoint.c clients/terminal/endpoint.h \
	clients/terminal/findings.c clients/terminal/findings.h \
	clients/terminal/member.h \
	clients/terminal/remote.c clients/terminal/remote.h \
	clients/terminal/response.c clients/terminal/response.h \
	clients/terminal/service.c clients/terminal/service.h \
	clients/terminal/signals.c clients/terminal/signals.h \
	clients/terminal/text.c clients/terminal/text.h \
	clients/terminal/tools.h

# run
libstepscope_a_SOURCES += \
	clients/terminal/run/child.c clients/terminal/run/child.h \
	clients/terminal/run/environment.c clients/terminal/run/environment.h \
	clients/terminal/run/follow.c clients/terminal/run/follow.h \
	clients/terminal/run/name.c clients/terminal/run/name.h \
	clients/terminal/run/report.c clients/terminal/run/report.h \
	clients/terminal/run/run.c

EXTRA_DIST += clients/python/sitecustomize.py
BUILT_SOURCES += clients/terminal/sitecustomize.inc

clients/terminal/sitecustomize.inc: clients/python/sitecustomize.py
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

# debug

# check and diff
libstepscope_a_SOURCES += \
	clients/terminal/dumps/analysis.c clients/terminal/dumps/analysis.h \
	clients/terminal/dumps/check.c \
	clients/terminal/dumps/diff.c

# export
libstepscope_a_SOURCES += clients/terminal/export.c

