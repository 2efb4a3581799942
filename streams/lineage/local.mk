libstepscope_a_SOURCES += \
	streams/lineage/importance.c streams/lineage/importance.h \
	streams/lineage/row.c streams/lineage/row.h
