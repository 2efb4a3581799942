libstepscope_a_SOURCES += \
	streams/workspace/state_file.c streams/workspace/state_file.h
