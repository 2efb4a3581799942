libstepscope_a_SOURCES += \
	handlers/mindinsight/debugger/browse.c \
	handlers/mindinsight/debugger/conditions.c handlers/mindinsight/debugger/conditions.h \
	handlers/mindinsight/debugger/control.c \
	handlers/mindinsight/debugger/download.c \
	handlers/mindinsight/debugger/dump_json.c handlers/mindinsight/debugger/dump_json.h \
	handlers/mindinsight/debugger/events.c handlers/mindinsight/debugger/events.h \
	handlers/mindinsight/debugger/feed.c handlers/mindinsight/debugger/feed.h \
	handlers/mindinsight/debugger/history.c \
	handlers/mindinsight/debugger/hits.c \
	handlers/mindinsight/debugger/lookup.c handlers/mindinsight/debugger/lookup.h \
	handlers/mindinsight/debugger/metadata.c handlers/mindinsight/debugger/metadata.h \
	handlers/mindinsight/debugger/poll.c \
	handlers/mindinsight/debugger/session_list.c \
	handlers/mindinsight/debugger/tensor_view.c handlers/mindinsight/debugger/tensor_view.h \
	handlers/mindinsight/debugger/tensors.c \
	handlers/mindinsight/debugger/watchpoints.c
