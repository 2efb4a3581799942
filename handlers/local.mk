libstepscope_a_SOURCES += \
	handlers/app.h

include handlers/api/local.mk
include handlers/mindinsight/local.mk
include handlers/rpc/local.mk
