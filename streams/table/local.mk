libstepscope_a_SOURCES += \
	streams/table/cell.c streams/table/cell.h \
	streams/table/table.c streams/table/table.h
