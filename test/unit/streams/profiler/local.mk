test_unit_run_SOURCES += \
	test/unit/streams/profiler/events_test.c \
	test/unit/streams/profiler/figures_test.c \
	test/unit/streams/profiler/store_test.c \
	test/unit/streams/profiler/turn_test.c
