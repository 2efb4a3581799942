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
	clients/terminal/stacks.c clients/terminal/stacks.h \
	clients/terminal/summary.c clients/terminal/summary.h \
	clients/terminal/text.c clients/terminal/text.h \
	clients/terminal/tools.h

# run
libstepscope_a_SOURCES += \
	clients/terminal/run/child.c clients/terminal/run/child.h \
	clients/terminal/run/crashes.c clients/terminal/run/crashes.h \
	clients/terminal/run/environment.c clients/terminal/run/environment.h \
	clients/terminal/run/follow.c clients/terminal/run/follow.h \
	clients/terminal/run/isolation.c clients/terminal/run/isolation.h \
	clients/terminal/run/library.c clients/terminal/run/library.h \
	clients/terminal/run/mailbox.c clients/terminal/run/mailbox.h \
	clients/terminal/run/keeper.c clients/terminal/run/keeper.h \
	clients/terminal/run/notifier.c clients/terminal/run/notifier.h \
	clients/terminal/run/secrets.c clients/terminal/run/secrets.h \
	clients/terminal/run/job_name.c clients/terminal/run/job_name.h \
	clients/terminal/run/report.c clients/terminal/run/report.h \
	clients/terminal/run/run.c

EXTRA_DIST += clients/python/sitecustomize.py
BUILT_SOURCES += clients/terminal/sitecustomize.inc clients/terminal/secrets.inc
AS_BYTES = $(MKDIR_P) $(@D) && od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

clients/terminal/sitecustomize.inc: clients/python/sitecustomize.py
	$(AM_V_GEN)$(AS_BYTES)

clients/terminal/secrets.inc: clients/python/src/stepscope/history/secrets.txt
	$(AM_V_GEN)$(AS_BYTES)

# jobs and show
libstepscope_a_SOURCES += \
	clients/terminal/jobs/choice.c clients/terminal/jobs/choice.h \
	clients/terminal/jobs/jobs.c \
	clients/terminal/jobs/show.c \
	clients/terminal/jobs/wording.c clients/terminal/jobs/wording.h

# debug
libstepscope_a_SOURCES += \
	clients/terminal/debug/array.c clients/terminal/debug/array.h \
	clients/terminal/debug/call.c clients/terminal/debug/call.h \
	clients/terminal/debug/commands.c clients/terminal/debug/commands.h \
	clients/terminal/debug/completion.c clients/terminal/debug/completion.h \
	clients/terminal/debug/console.c clients/terminal/debug/console.h \
	clients/terminal/debug/debug.c \
	clients/terminal/debug/describe.c clients/terminal/debug/describe.h \
	clients/terminal/debug/editor.c clients/terminal/debug/editor.h \
	clients/terminal/debug/filter.c clients/terminal/debug/filter.h \
	clients/terminal/debug/help.c \
	clients/terminal/debug/libedit.c clients/terminal/debug/libedit.h \
	clients/terminal/debug/line.c clients/terminal/debug/line.h \
	clients/terminal/debug/listing.c \
	clients/terminal/debug/status.c clients/terminal/debug/status.h \
	clients/terminal/debug/nodes.c \
	clients/terminal/debug/opening.c clients/terminal/debug/opening.h \
	clients/terminal/debug/places.c \
	clients/terminal/debug/plots.c clients/terminal/debug/plots.h \
	clients/terminal/debug/printing.c clients/terminal/debug/printing.h \
	clients/terminal/debug/profiling.c \
	clients/terminal/debug/prompt.c clients/terminal/debug/prompt.h \
	clients/terminal/debug/screen.c clients/terminal/debug/screen.h \
	clients/terminal/debug/sources.c \
	clients/terminal/debug/stepping.c \
	clients/terminal/debug/tensors.c \
	clients/terminal/debug/watching.c \
	clients/terminal/debug/why.c clients/terminal/debug/why.h

# check and diff
libstepscope_a_SOURCES += \
	clients/terminal/dumps/analysis.c clients/terminal/dumps/analysis.h \
	clients/terminal/dumps/check.c \
	clients/terminal/dumps/diff.c

# export
libstepscope_a_SOURCES += clients/terminal/export.c

# mcp
libstepscope_a_SOURCES += clients/terminal/mcp/mcp.c clients/terminal/mcp/toolbox.c clients/terminal/mcp/toolbox.h

# explain, whose text is the detectors' docstrings
libstepscope_a_SOURCES += clients/terminal/explain.c
EXTRA_DIST += clients/terminal/kinds.awk
BUILT_SOURCES += clients/terminal/kinds.inc
DETECTORS = $(srcdir)/clients/python/src/stepscope/detectors

clients/terminal/kinds.inc: clients/terminal/kinds.awk $(DETECTORS)/*.py
	$(AM_V_GEN)$(MKDIR_P) $(@D) && LC_ALL=C $(AWK) -f $< $(DETECTORS)/*.py >$@
