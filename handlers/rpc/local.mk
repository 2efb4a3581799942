libstepscope_a_SOURCES += \
	handlers/rpc/answers.c \
	handlers/rpc/event_reply.c handlers/rpc/event_reply.h \
	handlers/rpc/graphs.c \
	handlers/rpc/history.c \
	handlers/rpc/lifecycle.c \
	handlers/rpc/progress.c \
	handlers/rpc/reports.c \
	handlers/rpc/rpc.h \
	handlers/rpc/sender.c handlers/rpc/sender.h \
	handlers/rpc/service.c handlers/rpc/service.h \
	handlers/rpc/values.c
