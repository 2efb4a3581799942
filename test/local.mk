# Unit tests mirror the sources. They are one program, since each link costs more than its tests take.
EXTRA_DIST += test/unit/unit.h test/unit/elements.h test/unit/graphs.h test/unit/sessions.h test/fuzz/fuzz.h test/fuzz/corpus

if HAVE_CMOCKA
check_PROGRAMS = test/unit/run
TESTS = test/unit/run
endif

EXTRA_PROGRAMS += test/conformance/conditions test/bench/kernels test/fuzz/run

test_unit_run_LDADD = $(LDADD) $(CMOCKA_LIBS)
test_unit_run_SOURCES = test/unit/run.c test/fuzz/driver/replay_test.c $(fuzz_targets)

# `./dev fuzz` builds this with clang.
test_fuzz_run_LDFLAGS = -fsanitize=fuzzer
test_fuzz_run_SOURCES = test/fuzz/driver/libfuzzer.c $(fuzz_targets)

include test/fuzz/local.mk
include test/unit/local.mk
