fuzz_targets = \
	test/fuzz/command_line.c \
	test/fuzz/csv.c \
	test/fuzz/dump.c \
	test/fuzz/event.c \
	test/fuzz/expression.c \
	test/fuzz/framing.c \
	test/fuzz/graph.c \
	test/fuzz/keras.c \
	test/fuzz/log_file.h \
	test/fuzz/mlflow.c \
	test/fuzz/npy.c \
	test/fuzz/picture.c \
	test/fuzz/record.c \
	test/fuzz/request.c \
	test/fuzz/slice.c \
	test/fuzz/json_index.c \
	test/fuzz/table.c \
	test/fuzz/trace.c \
	test/fuzz/trainer_state.c \
	test/fuzz/wire.c \
	test/fuzz/yaml.c \
	test/fuzz/driver/targets.c
