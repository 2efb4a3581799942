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
