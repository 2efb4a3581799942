test_unit_run_SOURCES += \
	test/unit/streams/runs/series_test.c \
	test/unit/streams/runs/strands_test.c \
	test/unit/streams/runs/tag_test.c
