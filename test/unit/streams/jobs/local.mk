test_unit_run_SOURCES += \
	test/unit/streams/jobs/digests_test.c \
	test/unit/streams/jobs/findings_test.c \
	test/unit/streams/jobs/hangs_test.c
