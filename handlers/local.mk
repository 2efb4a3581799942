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
libstepscope_a_SOURCES += \
	handlers/explainer/job.c handlers/explainer/job.h \
	handlers/explainer/pictures.c \
	handlers/explainer/routes.c handlers/explainer/routes.h \
	handlers/explainer/samples.c \
	handlers/lineage/optimizer.c handlers/lineage/optimizer.h \
	handlers/lineage/routes.c handlers/lineage/routes.h \
	handlers/lineage/search.c handlers/lineage/search.h \
	handlers/runs/csv.c \
	handlers/runs/curves.c \
	handlers/runs/graphs.c \
	handlers/runs/histograms.c \
	handlers/runs/images.c \
	handlers/runs/jobs.c \
	handlers/runs/landscapes.c \
	handlers/runs/lookup.c handlers/runs/lookup.h \
	handlers/runs/overview.c \
	handlers/runs/routes.c handlers/runs/routes.h \
	handlers/runs/samples.c \
	handlers/runs/scalars.c \
	handlers/runs/tensors.c \
	handlers/runs/writing.c handlers/runs/writing.h

# Profiles
libstepscope_a_SOURCES += \
	handlers/cells.c handlers/cells.h

# The web page
libstepscope_a_SOURCES += handlers/page/files.h handlers/page/page.c handlers/page/page.h
