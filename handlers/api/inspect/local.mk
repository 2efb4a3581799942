libstepscope_a_SOURCES += \
	handlers/api/inspect/node.c \
	handlers/api/inspect/node_json.c handlers/api/inspect/node_json.h \
	handlers/api/inspect/operand.c handlers/api/inspect/operand.h \
	handlers/api/inspect/origin.c \
	handlers/api/inspect/scope.c \
	handlers/api/inspect/search.c \
	handlers/api/inspect/sources.c \
	handlers/api/inspect/staged.c handlers/api/inspect/staged.h \
	handlers/api/inspect/tensors.c
