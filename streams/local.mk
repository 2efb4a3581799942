# Graphs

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

# Training logs

# Profiles
libstepscope_a_SOURCES += \
	streams/profiler/signs.c streams/profiler/signs.h \
	streams/table/cell.c streams/table/cell.h \
	streams/table/table.c streams/table/table.h

