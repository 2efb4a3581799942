libstepscope_a_SOURCES += \
	streams/debugger/cache.c streams/debugger/cache.h \
	streams/debugger/catalogue.c streams/debugger/catalogue.h \
	streams/debugger/command.c streams/debugger/command.h \
	streams/debugger/control.c streams/debugger/control.h \
	streams/debugger/debugger.c streams/debugger/debugger.h \
	streams/debugger/ending.c streams/debugger/ending.h \
	streams/debugger/errors.c streams/debugger/errors.h \
	streams/debugger/hits.c streams/debugger/hits.h \
	streams/debugger/presence.c streams/debugger/presence.h \
	streams/debugger/rank.c streams/debugger/rank.h \
	streams/debugger/recorder.c streams/debugger/recorder.h \
	streams/debugger/saved.c streams/debugger/saved.h \
	streams/debugger/session.c streams/debugger/session.h \
	streams/debugger/spec.c streams/debugger/spec.h \
	streams/debugger/state.c streams/debugger/state.h \
	streams/debugger/target.c streams/debugger/target.h \
	streams/debugger/views.c streams/debugger/views.h \
	streams/debugger/watchlist.c streams/debugger/watchlist.h \
	streams/debugger/watchpoint.c streams/debugger/watchpoint.h

libstepscope_a_SOURCES += \
	streams/dumps/check.c streams/dumps/check.h \
	streams/dumps/detect.c streams/dumps/detect.h \
	streams/dumps/diagnosis.c streams/dumps/diagnosis.h \
	streams/dumps/diff.c streams/dumps/diff.h \
	streams/dumps/digest.c streams/dumps/digest.h \
	streams/dumps/dump.c streams/dumps/dump.h \
	streams/dumps/flow.c streams/dumps/flow.h \
	streams/dumps/listing.c streams/dumps/listing.h \
	streams/dumps/listing_cache.c streams/dumps/listing_cache.h \
	streams/dumps/listing_reader.c streams/dumps/listing_reader.h \
	streams/dumps/loader.c streams/dumps/loader.h \
	streams/dumps/merge.c streams/dumps/merge.h \
	streams/dumps/mismatch.c streams/dumps/mismatch.h \
	streams/dumps/player.c streams/dumps/player.h \
	streams/dumps/progress.c streams/dumps/progress.h \
	streams/dumps/reading.c streams/dumps/reading.h \
	streams/dumps/recorder_file.c streams/dumps/recorder_file.h \
	streams/dumps/viewer.c streams/dumps/viewer.h \
	streams/dumps/watch_check.c streams/dumps/watch_check.h

libstepscope_a_SOURCES += \
	streams/explainer/explanation.c streams/explainer/explanation.h \
	streams/explainer/painting.c streams/explainer/painting.h

libstepscope_a_SOURCES += \
	streams/expression/evaluation.c streams/expression/evaluation.h \
	streams/expression/expression.c streams/expression/expression.h \
	streams/expression/finder.c streams/expression/finder.h \
	streams/expression/operation.c streams/expression/operation.h \
	streams/expression/reduction.c streams/expression/reduction.h \
	streams/expression/summary.c streams/expression/summary.h \
	streams/expression/term.c streams/expression/term.h \
	streams/expression/tile.c streams/expression/tile.h

libstepscope_a_SOURCES += \
	streams/graph/budget.c streams/graph/budget.h \
	streams/graph/build.h \
	streams/graph/build_arrange.c \
	streams/graph/build_connect.c \
	streams/graph/build_import.c \
	streams/graph/build_optimise.c \
	streams/graph/build_read.c \
	streams/graph/build_tidy.c \
	streams/graph/build_transcode.c \
	streams/graph/builder.c streams/graph/builder.h \
	streams/graph/graph.c streams/graph/graph.h \
	streams/graph/import.h \
	streams/graph/leaf_set.c streams/graph/leaf_set.h \
	streams/graph/node.c \
	streams/graph/search.c streams/graph/search.h \
	streams/graph/set.c streams/graph/set.h \
	streams/graph/stacks.c streams/graph/stacks.h \
	streams/graph/tables.h

libstepscope_a_SOURCES += \
	streams/inspect/completion.c streams/inspect/completion.h \
	streams/inspect/cursors.c streams/inspect/cursors.h \
	streams/inspect/errors.c streams/inspect/errors.h \
	streams/inspect/names.c streams/inspect/names.h \
	streams/inspect/neighbours.c streams/inspect/neighbours.h \
	streams/inspect/origin.c streams/inspect/origin.h \
	streams/inspect/probe.c streams/inspect/probe.h \
	streams/inspect/selection.c streams/inspect/selection.h \
	streams/inspect/sources.c streams/inspect/sources.h

libstepscope_a_SOURCES += \
	streams/jobs/digests.c streams/jobs/digests.h \
	streams/jobs/eviction.c streams/jobs/eviction.h \
	streams/jobs/finding_json.c \
	streams/jobs/findings.c streams/jobs/findings.h \
	streams/jobs/history.c streams/jobs/history.h \
	streams/jobs/job.c streams/jobs/job.h \
	streams/jobs/job_json.c \
	streams/jobs/job_list.c streams/jobs/job_list.h \
	streams/jobs/job_walk.c streams/jobs/job_walk.h \
	streams/jobs/mirror.c streams/jobs/mirror.h

libstepscope_a_SOURCES += \
	streams/lineage/importance.c streams/lineage/importance.h \
	streams/lineage/row.c streams/lineage/row.h

libstepscope_a_SOURCES += \
	streams/profiler/advice.c streams/profiler/advice.h \
	streams/profiler/cluster.c streams/profiler/cluster.h \
	streams/profiler/cpu_use.c \
	streams/profiler/detect.c streams/profiler/detect.h \
	streams/profiler/device.c streams/profiler/device.h \
	streams/profiler/errors.c streams/profiler/errors.h \
	streams/profiler/events.c streams/profiler/events.h \
	streams/profiler/figures.c streams/profiler/figures.h \
	streams/profiler/files.c streams/profiler/files.h \
	streams/profiler/marey.c streams/profiler/marey.h \
	streams/profiler/msprof.c streams/profiler/msprof.h \
	streams/profiler/operators.c \
	streams/profiler/parsed_file.c streams/profiler/parsed_file.h \
	streams/profiler/pipeline.c streams/profiler/pipeline.h \
	streams/profiler/profile.c streams/profiler/profile.h \
	streams/profiler/rows.c \
	streams/profiler/sheet.c streams/profiler/sheet.h \
	streams/profiler/steps.c streams/profiler/steps.h \
	streams/profiler/store.c streams/profiler/store.h \
	streams/profiler/trace.c streams/profiler/trace.h \
	streams/profiler/trace_analysis.c \
	streams/profiler/trace_files.c streams/profiler/trace_files.h \
	streams/profiler/trace_reader.c \
	streams/profiler/turn.c streams/profiler/turn.h

libstepscope_a_SOURCES += \
	streams/runs/curve.c streams/runs/curve.h \
	streams/runs/fetch.c streams/runs/fetch.h \
	streams/runs/folder.c streams/runs/folder.h \
	streams/runs/graph_load.c streams/runs/graph_load.h \
	streams/runs/graph_tags.c streams/runs/graph_tags.h \
	streams/runs/ingest.c streams/runs/ingest.h \
	streams/runs/ingest_rows.c \
	streams/runs/loader.c streams/runs/loader.h \
	streams/runs/log_file.c streams/runs/log_file.h \
	streams/runs/log_format.c streams/runs/log_format.h \
	streams/runs/notes.c streams/runs/notes.h \
	streams/runs/run.c streams/runs/run.h \
	streams/runs/runs.c streams/runs/runs.h \
	streams/runs/scan.c streams/runs/scan.h \
	streams/runs/series.c streams/runs/series.h \
	streams/runs/stored.c streams/runs/stored.h \
	streams/runs/tag.c streams/runs/tag.h \
	streams/runs/watched.c streams/runs/watched.h

libstepscope_a_SOURCES += \
	streams/table/cell.c streams/table/cell.h \
	streams/table/table.c streams/table/table.h

libstepscope_a_SOURCES += \
	streams/tensor/check.c streams/tensor/check.h \
	streams/tensor/comparison.c streams/tensor/comparison.h \
	streams/tensor/condition.c streams/tensor/condition.h \
	streams/tensor/distance.c streams/tensor/distance.h \
	streams/tensor/kernels.h \
	streams/tensor/kernels_scalar.c \
	streams/tensor/kernels_vector.c \
	streams/tensor/lanes.h \
	streams/tensor/slice.c streams/tensor/slice.h \
	streams/tensor/stats.c streams/tensor/stats.h \
	streams/tensor/tensor.c streams/tensor/tensor.h \
	streams/tensor/view.c streams/tensor/view.h

libstepscope_a_SOURCES += \
	streams/workspace/state_file.c streams/workspace/state_file.h
