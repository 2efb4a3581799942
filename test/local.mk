# Unit tests mirror the sources. They are one program, since each link costs more than its tests take.
EXTRA_DIST += test/unit/unit.h test/unit/elements.h

if HAVE_CMOCKA
check_PROGRAMS = test/unit/run
TESTS = test/unit/run
endif

EXTRA_PROGRAMS = test/conformance/conditions test/bench/kernels

test_unit_run_LDADD = $(LDADD) $(CMOCKA_LIBS)
test_unit_run_SOURCES = test/unit/run.c

# Base, wire format and reactor
test_unit_run_SOURCES += \
	test/unit/base/decimal_test.c \
	test/unit/base/span_test.c

# Graphs

# Tensors
test_unit_run_SOURCES += \
	test/unit/handlers/tensor/values_test.c \
	test/unit/proto/npy_test.c \
	test/unit/streams/tensor/check_test.c \
	test/unit/streams/tensor/stats_test.c

# Debugger sessions

# Inspection
test_unit_run_SOURCES += \
	test/unit/base/nearest_test.c \
	test/unit/base/pattern_test.c

# Dumps

# Training logs
test_unit_run_SOURCES += \
	test/unit/proto/event_test.c \
	test/unit/streams/runs/series_test.c \
	test/unit/streams/runs/tag_test.c \
	test/unit/streams/runs/thinning_test.c

# Profiles
test_unit_run_SOURCES += \
	test/unit/proto/chrome_test.c \
	test/unit/proto/csv_test.c \
	test/unit/proto/tape_test.c \
	test/unit/streams/profiler/events_test.c \
	test/unit/streams/profiler/figures_test.c \
	test/unit/streams/profiler/store_test.c \
	test/unit/streams/profiler/turn_test.c \
	test/unit/streams/table/table_test.c

# Terminal
