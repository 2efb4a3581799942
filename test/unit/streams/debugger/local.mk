test_unit_run_SOURCES += \
	test/unit/streams/debugger/graph_pool_test.c \
	test/unit/streams/debugger/session_test.c \
	test/unit/streams/debugger/target_test.c
