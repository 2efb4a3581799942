libstepscope_a_SOURCES += \
	handlers/app.h

libstepscope_a_SOURCES += \
	handlers/api/cells.c handlers/api/cells.h \
	handlers/api/long_reply.c handlers/api/long_reply.h \
	handlers/api/metrics.c \
	handlers/api/openapi.c \
	handlers/api/page.c handlers/api/page.h \
	handlers/api/page_files.h \
	handlers/api/routes.c handlers/api/routes.h \
	handlers/api/status.c \
	handlers/api/values.c handlers/api/values.h

libstepscope_a_SOURCES += \
	handlers/api/graph/json.c handlers/api/graph/json.h \
	handlers/api/graph/node.c handlers/api/graph/node.h

libstepscope_a_SOURCES += \
	handlers/api/inspect/node.c \
	handlers/api/inspect/node_json.c handlers/api/inspect/node_json.h \
	handlers/api/inspect/operand.c handlers/api/inspect/operand.h \
	handlers/api/inspect/origin.c \
	handlers/api/inspect/scope.c \
	handlers/api/inspect/search.c \
	handlers/api/inspect/sources.c \
	handlers/api/inspect/staged.c handlers/api/inspect/staged.h \
	handlers/api/inspect/tensors.c

libstepscope_a_SOURCES += \
	handlers/api/jobs/changes.c \
	handlers/api/jobs/jobs.c \
	handlers/api/jobs/reading.c handlers/api/jobs/reading.h

libstepscope_a_SOURCES += \
	handlers/api/profile/request.c handlers/api/profile/request.h \
	handlers/api/profile/views.c

libstepscope_a_SOURCES += \
	handlers/api/runs/csv.c \
	handlers/api/runs/curves.c \
	handlers/api/runs/graphs.c handlers/api/runs/graphs.h \
	handlers/api/runs/histograms.c \
	handlers/api/runs/lookup.c handlers/api/runs/lookup.h \
	handlers/api/runs/notes.c handlers/api/runs/notes.h \
	handlers/api/runs/overview.c \
	handlers/api/runs/samples.c handlers/api/runs/samples.h \
	handlers/api/runs/tags.c handlers/api/runs/tags.h

libstepscope_a_SOURCES += \
	handlers/api/sessions/analysis.c \
	handlers/api/sessions/control.c \
	handlers/api/sessions/coverage.c \
	handlers/api/sessions/lookup.c handlers/api/sessions/lookup.h \
	handlers/api/sessions/opening.c handlers/api/sessions/opening.h \
	handlers/api/sessions/recorder.c \
	handlers/api/sessions/sessions.c handlers/api/sessions/sessions.h \
	handlers/api/sessions/watchpoints.c handlers/api/sessions/watchpoints.h

libstepscope_a_SOURCES += \
	handlers/mindinsight/routes.c handlers/mindinsight/routes.h \
	handlers/mindinsight/statistics.c handlers/mindinsight/statistics.h

libstepscope_a_SOURCES += \
	handlers/mindinsight/dashboard/bins.c handlers/mindinsight/dashboard/bins.h \
	handlers/mindinsight/dashboard/dashboard.c handlers/mindinsight/dashboard/dashboard.h \
	handlers/mindinsight/dashboard/graphs.c \
	handlers/mindinsight/dashboard/histograms.c \
	handlers/mindinsight/dashboard/images.c \
	handlers/mindinsight/dashboard/landscapes.c \
	handlers/mindinsight/dashboard/run_list.c \
	handlers/mindinsight/dashboard/scalars.c \
	handlers/mindinsight/dashboard/tensors.c \
	handlers/mindinsight/dashboard/thinning.c handlers/mindinsight/dashboard/thinning.h

libstepscope_a_SOURCES += \
	handlers/mindinsight/debugger/browse.c \
	handlers/mindinsight/debugger/conditions.c handlers/mindinsight/debugger/conditions.h \
	handlers/mindinsight/debugger/control.c \
	handlers/mindinsight/debugger/download.c \
	handlers/mindinsight/debugger/dump_json.c handlers/mindinsight/debugger/dump_json.h \
	handlers/mindinsight/debugger/events.c handlers/mindinsight/debugger/events.h \
	handlers/mindinsight/debugger/feed.c handlers/mindinsight/debugger/feed.h \
	handlers/mindinsight/debugger/history.c \
	handlers/mindinsight/debugger/hits.c \
	handlers/mindinsight/debugger/lookup.c handlers/mindinsight/debugger/lookup.h \
	handlers/mindinsight/debugger/metadata.c handlers/mindinsight/debugger/metadata.h \
	handlers/mindinsight/debugger/poll.c \
	handlers/mindinsight/debugger/session_list.c \
	handlers/mindinsight/debugger/tensor_view.c handlers/mindinsight/debugger/tensor_view.h \
	handlers/mindinsight/debugger/tensors.c \
	handlers/mindinsight/debugger/watchpoints.c

libstepscope_a_SOURCES += \
	handlers/mindinsight/explainer/explainer.c handlers/mindinsight/explainer/explainer.h \
	handlers/mindinsight/explainer/pictures.c \
	handlers/mindinsight/explainer/routes.c \
	handlers/mindinsight/explainer/samples.c

libstepscope_a_SOURCES += \
	handlers/mindinsight/lineage/optimizer.c handlers/mindinsight/lineage/optimizer.h \
	handlers/mindinsight/lineage/routes.c \
	handlers/mindinsight/lineage/search.c handlers/mindinsight/lineage/search.h

libstepscope_a_SOURCES += \
	handlers/mindinsight/profiler/cluster.c \
	handlers/mindinsight/profiler/criteria.c handlers/mindinsight/profiler/criteria.h \
	handlers/mindinsight/profiler/documents.c \
	handlers/mindinsight/profiler/marey.c \
	handlers/mindinsight/profiler/msprof.c \
	handlers/mindinsight/profiler/naming.c handlers/mindinsight/profiler/naming.h \
	handlers/mindinsight/profiler/operators.c \
	handlers/mindinsight/profiler/pipeline.c \
	handlers/mindinsight/profiler/proposals.c \
	handlers/mindinsight/profiler/reply.h \
	handlers/mindinsight/profiler/routes.c \
	handlers/mindinsight/profiler/steps.c \
	handlers/mindinsight/profiler/strategy.c

libstepscope_a_SOURCES += \
	handlers/rpc/answers.c \
	handlers/rpc/event_reply.c handlers/rpc/event_reply.h \
	handlers/rpc/graphs.c \
	handlers/rpc/history.c \
	handlers/rpc/lifecycle.c \
	handlers/rpc/reports.c \
	handlers/rpc/rpc.h \
	handlers/rpc/sender.c handlers/rpc/sender.h \
	handlers/rpc/service.c handlers/rpc/service.h \
	handlers/rpc/values.c
