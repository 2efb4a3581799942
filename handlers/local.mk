libstepscope_a_SOURCES += \
	handlers/app.h \
	handlers/params.c handlers/params.h \
	handlers/serve.c handlers/serve.h \
	handlers/settings.c handlers/settings.h \
	handlers/status.c handlers/status.h

# Graphs
libstepscope_a_SOURCES += \
	handlers/graph/json.c handlers/graph/json.h \
	handlers/graph/node.c handlers/graph/node.h

# Tensors
libstepscope_a_SOURCES += \
	handlers/tensor/statistics.c handlers/tensor/statistics.h \
	handlers/tensor/values.c handlers/tensor/values.h

# Debugger sessions

# Inspection

# Dumps

# Training logs

# Profiles
libstepscope_a_SOURCES += \
	handlers/cells.c handlers/cells.h

# The web page
libstepscope_a_SOURCES += handlers/page/files.h handlers/page/page.c handlers/page/page.h
