# The code for a schema is generated into the build folder.
SCHEMAS = \
	proto/debugger.proto \
	proto/explain.proto \
	proto/stepscope.proto
SCHEMA_CODE = \
	proto/debugger.pb-c.c proto/debugger.pb-c.h \
	proto/explain.pb-c.c proto/explain.pb-c.h \
	proto/stepscope.pb-c.c proto/stepscope.pb-c.h

EXTRA_DIST += $(SCHEMAS)
BUILT_SOURCES += $(SCHEMA_CODE)
nodist_libstepscope_a_SOURCES += $(SCHEMA_CODE)

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=$(top_builddir) $(top_srcdir)/$*.proto

libstepscope_a_SOURCES += \
	proto/splitter.c proto/splitter.h \
	proto/wire.c proto/wire.h \
	proto/wire_put.c proto/wire_put.h

# Graphs
libstepscope_a_SOURCES += \
	proto/graph.c proto/graph.h \
	proto/graph_text.c proto/graph_text.h \
	proto/graph_value.c proto/graph_value.h \
	proto/graph_writer.c proto/graph_writer.h \
	proto/stack.c proto/stack.h \
	proto/tf_attribute.c proto/tf_attribute.h \
	proto/tf_node.c proto/tf_node.h

# Tensors
libstepscope_a_SOURCES += \
	proto/datatype.c proto/datatype.h \
	proto/npy.c proto/npy.h \
	proto/shape.c proto/shape.h

# Training logs
libstepscope_a_SOURCES += \
	proto/anf_tensor.c proto/anf_tensor.h \
	proto/crc32c.c proto/crc32c.h \
	proto/event.c proto/event.h \
	proto/histogram.c proto/histogram.h \
	proto/hparams.c proto/hparams.h \
	proto/keras.c proto/keras.h \
	proto/lineage.c proto/lineage.h \
	proto/picture.c proto/picture.h \
	proto/picture_jpeg.c \
	proto/picture_png.c \
	proto/record.c proto/record.h \
	proto/tf_tensor.c proto/tf_tensor.h

# Dumps
libstepscope_a_SOURCES += \
	proto/dump_binary.c proto/dump_binary.h \
	proto/dump_name.c proto/dump_name.h

# Profiles
libstepscope_a_SOURCES += \
	proto/bytes.h \
	proto/chrome.c proto/chrome.h \
	proto/csv.c proto/csv.h \
	proto/input.c proto/input.h \
	proto/json_file.c proto/json_file.h \
	proto/json_index.c proto/json_index.h
