test_unit_run_SOURCES += \
	test/unit/streams/table/table_test.c
