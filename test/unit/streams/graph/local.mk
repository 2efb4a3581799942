test_unit_run_SOURCES += \
	test/unit/streams/graph/builder_test.c
