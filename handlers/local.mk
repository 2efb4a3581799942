libstepscope_a_SOURCES += \
	handlers/app.h \
	handlers/params.c handlers/params.h \
	handlers/settings.c handlers/settings.h

# Graphs

# Tensors

# Debugger sessions

# Inspection

# Dumps

# Training logs

# Profiles

# The web page
