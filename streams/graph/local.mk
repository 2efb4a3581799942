libstepscope_a_SOURCES += \
	streams/graph/budget.c streams/graph/budget.h \
	streams/graph/build.h \
	streams/graph/build_arrange.c \
	streams/graph/build_connect.c \
	streams/graph/build_import.c \
	streams/graph/build_optimise.c \
	streams/graph/build_read.c \
	streams/graph/build_tidy.c \
	streams/graph/build_transcode.c \
	streams/graph/builder.c streams/graph/builder.h \
	streams/graph/graph.c streams/graph/graph.h \
	streams/graph/import.h \
	streams/graph/landmark.c streams/graph/landmark.h \
	streams/graph/leaf_set.c streams/graph/leaf_set.h \
	streams/graph/node.c \
	streams/graph/search.c streams/graph/search.h \
	streams/graph/set.c streams/graph/set.h \
	streams/graph/stacks.c streams/graph/stacks.h \
	streams/graph/tables.h
