libstepscope_a_SOURCES += \
	handlers/api/runs/csv.c \
	handlers/api/runs/curves.c \
	handlers/api/runs/graphs.c handlers/api/runs/graphs.h \
	handlers/api/runs/histograms.c \
	handlers/api/runs/lookup.c handlers/api/runs/lookup.h \
	handlers/api/runs/notes.c handlers/api/runs/notes.h \
	handlers/api/runs/overview.c \
	handlers/api/runs/run_json.c handlers/api/runs/run_json.h \
	handlers/api/runs/samples.c handlers/api/runs/samples.h \
	handlers/api/runs/tags.c handlers/api/runs/tags.h
