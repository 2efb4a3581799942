# Graphs

# Tensors
libstepscope_a_SOURCES += \
	streams/tensor/check.h \
	streams/tensor/comparison.h \
	streams/tensor/condition.h \
	streams/tensor/distance.h \
	streams/tensor/slice.h \
	streams/tensor/stats.h \
	streams/tensor/tensor.h \
	streams/tensor/view.h

# Debugger sessions

# Inspection

# Dumps

# Training logs

# Profiles
libstepscope_a_SOURCES += \
	streams/profiler/signs.c streams/profiler/signs.h \
	streams/table/cell.c streams/table/cell.h \
	streams/table/table.c streams/table/table.h

