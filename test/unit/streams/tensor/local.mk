test_unit_run_SOURCES += \
	test/unit/streams/tensor/check_test.c \
	test/unit/streams/tensor/stats_test.c
