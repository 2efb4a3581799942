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

