# Unit tests mirror the sources. They are one program, since each link costs more than its tests take.
EXTRA_DIST += test/unit/unit.h test/unit/elements.h test/unit/graphs.h test/unit/sessions.h test/fuzz/fuzz.h test/fuzz/corpus

if HAVE_CMOCKA
check_PROGRAMS = test/unit/run
TESTS = test/unit/run
endif

EXTRA_PROGRAMS = test/conformance/conditions test/bench/kernels test/fuzz/run

test_unit_run_LDADD = $(LDADD) $(CMOCKA_LIBS)
test_unit_run_SOURCES = test/unit/run.c test/fuzz/driver/replay_test.c $(fuzz_targets)

# `./dev fuzz` builds this with clang.
test_fuzz_run_LDFLAGS = -fsanitize=fuzzer
test_fuzz_run_SOURCES = test/fuzz/driver/libfuzzer.c $(fuzz_targets)

fuzz_targets = \
	test/fuzz/command_line.c \
	test/fuzz/csv.c \
	test/fuzz/dump.c \
	test/fuzz/event.c \
	test/fuzz/expression.c \
	test/fuzz/framing.c \
	test/fuzz/graph.c \
	test/fuzz/npy.c \
	test/fuzz/picture.c \
	test/fuzz/record.c \
	test/fuzz/request.c \
	test/fuzz/slice.c \
	test/fuzz/json_index.c \
	test/fuzz/trace.c \
	test/fuzz/wire.c \
	test/fuzz/driver/targets.c

# Base, wire format and reactor
test_unit_run_SOURCES += \
	test/unit/base/containers_test.c \
	test/unit/base/decimal_test.c \
	test/unit/base/emit_test.c \
	test/unit/base/span_test.c \
	test/unit/reactor/address_test.c

# Graphs
test_unit_run_SOURCES += test/unit/streams/graph/builder_test.c

# Tensors
test_unit_run_SOURCES += \
	test/unit/handlers/api/values_test.c \
	test/unit/proto/npy_test.c \
	test/unit/streams/tensor/check_test.c \
	test/unit/streams/tensor/stats_test.c

# Debugger sessions
test_unit_run_SOURCES += \
	test/unit/handlers/mindinsight/debugger/feed_test.c \
	test/unit/streams/debugger/session_test.c \
	test/unit/streams/debugger/target_test.c \
	test/unit/streams/jobs/digests_test.c \
	test/unit/streams/jobs/findings_test.c

# Inspection
test_unit_run_SOURCES += \
	test/unit/base/nearest_test.c \
	test/unit/base/pattern_test.c

# Training logs
test_unit_run_SOURCES += \
	test/unit/proto/event_test.c \
	test/unit/streams/runs/series_test.c \
	test/unit/streams/runs/tag_test.c \
	test/unit/handlers/mindinsight/dashboard/thinning_test.c

# Profiles
test_unit_run_SOURCES += \
	test/unit/proto/chrome_test.c \
	test/unit/proto/csv_test.c \
	test/unit/proto/json_index_test.c \
	test/unit/streams/profiler/events_test.c \
	test/unit/streams/profiler/figures_test.c \
	test/unit/streams/profiler/store_test.c \
	test/unit/streams/profiler/turn_test.c \
	test/unit/streams/table/table_test.c

# Terminal
