libstepscope_a_SOURCES += \
	streams/runs/curve.c streams/runs/curve.h \
	streams/runs/fetch.c streams/runs/fetch.h \
	streams/runs/folder.c streams/runs/folder.h \
	streams/runs/graph_load.c streams/runs/graph_load.h \
	streams/runs/graph_tags.c streams/runs/graph_tags.h \
	streams/runs/ingest.c streams/runs/ingest.h \
	streams/runs/ingest_mlflow.c \
	streams/runs/ingest_rows.c \
	streams/runs/ingest_settings.c \
	streams/runs/ingest_table.c \
	streams/runs/ingest_text.c \
	streams/runs/ingest_trainer.c \
	streams/runs/joining.c streams/runs/joining.h \
	streams/runs/loader.c streams/runs/loader.h \
	streams/runs/log_file.c streams/runs/log_file.h \
	streams/runs/log_format.c streams/runs/log_format.h \
	streams/runs/notes.c streams/runs/notes.h \
	streams/runs/roots.c streams/runs/roots.h \
	streams/runs/run.c streams/runs/run.h \
	streams/runs/runs.c streams/runs/runs.h \
	streams/runs/scan.c streams/runs/scan.h \
	streams/runs/series.c streams/runs/series.h \
	streams/runs/stored.c streams/runs/stored.h \
	streams/runs/strands.c streams/runs/strands.h \
	streams/runs/tag.c streams/runs/tag.h \
	streams/runs/watched.c streams/runs/watched.h \
	streams/runs/writers.c streams/runs/writers.h
