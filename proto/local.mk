# The code for a schema is generated into the build folder.
SCHEMAS = \
	proto/debugger.proto \
	proto/stepscope.proto
SCHEMA_CODE = \
	proto/debugger.pb-c.c proto/debugger.pb-c.h \
	proto/stepscope.pb-c.c proto/stepscope.pb-c.h

EXTRA_DIST += $(SCHEMAS)
BUILT_SOURCES += $(SCHEMA_CODE)
nodist_libstepscope_a_SOURCES += $(SCHEMA_CODE)

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=$(top_builddir) $(top_srcdir)/$*.proto

libstepscope_a_SOURCES += \
	proto/wire.c proto/wire.h

# Graphs

# Tensors
libstepscope_a_SOURCES += \
	proto/datatype.c proto/datatype.h \
	proto/npy.h \
	proto/shape.c proto/shape.h

# Training logs

# Dumps

# Profiles
libstepscope_a_SOURCES += \
	proto/csv.c proto/csv.h \
	proto/input.c proto/input.h
