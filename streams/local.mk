# Graphs
libstepscope_a_SOURCES += \
	streams/graph/build.h \
	streams/graph/build_arrange.c \
	streams/graph/build_connect.c \
	streams/graph/build_optimise.c \
	streams/graph/build_read.c \
	streams/graph/builder.c streams/graph/builder.h \
	streams/graph/graph.c streams/graph/graph.h \
	streams/graph/leaf_set.c streams/graph/leaf_set.h \
	streams/graph/search.c streams/graph/search.h \
	streams/graph/set.c streams/graph/set.h \
	streams/graph/stacks.c streams/graph/stacks.h \
	streams/graph/tables.h

# Tensors
libstepscope_a_SOURCES += \
	streams/tensor/check.c streams/tensor/check.h \
	streams/tensor/comparison.c streams/tensor/comparison.h \
	streams/tensor/condition.c streams/tensor/condition.h \
	streams/tensor/distance.c streams/tensor/distance.h \
	streams/tensor/kernels.h \
	streams/tensor/kernels_scalar.c \
	streams/tensor/kernels_vector.c \
	streams/tensor/lanes.h \
	streams/tensor/slice.c streams/tensor/slice.h \
	streams/tensor/stats.c streams/tensor/stats.h \
	streams/tensor/tensor.c streams/tensor/tensor.h \
	streams/tensor/view.c streams/tensor/view.h

# Debugger sessions

# Inspection

# Dumps
libstepscope_a_SOURCES += \
	streams/dumps/signs.c streams/dumps/signs.h

# Training logs

# Profiles
libstepscope_a_SOURCES += \
	streams/profiler/signs.c streams/profiler/signs.h \
	streams/table/cell.c streams/table/cell.h \
	streams/table/table.c streams/table/table.h

