test_unit_run_SOURCES += \
	test/unit/base/containers_test.c \
	test/unit/base/decimal_test.c \
	test/unit/base/emit_test.c \
	test/unit/base/nearest_test.c \
	test/unit/base/pattern_test.c \
	test/unit/base/span_test.c \
	test/unit/handlers/api/values_test.c \
	test/unit/handlers/mindinsight/dashboard/thinning_test.c \
	test/unit/handlers/mindinsight/debugger/feed_test.c \
	test/unit/proto/chrome_test.c \
	test/unit/proto/csv_test.c \
	test/unit/proto/event_test.c \
	test/unit/proto/json_index_test.c \
	test/unit/proto/npy_test.c \
	test/unit/reactor/address_test.c

include test/unit/streams/debugger/local.mk
include test/unit/streams/graph/local.mk
include test/unit/streams/jobs/local.mk
include test/unit/streams/profiler/local.mk
include test/unit/streams/runs/local.mk
include test/unit/streams/table/local.mk
include test/unit/streams/tensor/local.mk
