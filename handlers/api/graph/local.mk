libstepscope_a_SOURCES += \
	handlers/api/graph/json.c handlers/api/graph/json.h \
	handlers/api/graph/node.c handlers/api/graph/node.h
