libstepscope_a_SOURCES += \
	base/arena.c base/arena.h \
	base/blob.c base/blob.h \
	base/buffer.c base/buffer.h \
	base/clock.h \
	base/decimal.c base/decimal.h \
	base/emit.c base/emit.h \
	base/error.c base/error.h \
	base/field.c base/field.h \
	base/file.c base/file.h \
	base/heap.c base/heap.h \
	base/index.h \
	base/log.c base/log.h \
	base/map.c base/map.h \
	base/memory.c base/memory.h \
	base/nearest.c base/nearest.h \
	base/options.c base/options.h \
	base/outcome.h \
	base/pattern.c base/pattern.h \
	base/span.c base/span.h \
	base/task.c base/task.h \
	base/vector.h
