libstepscope_a_SOURCES += \
	handlers/app.h

libstepscope_a_SOURCES += \
	handlers/api/cells.c handlers/api/cells.h \
	handlers/api/long_reply.c handlers/api/long_reply.h \
	handlers/api/metrics.c handlers/api/metrics.h \
	handlers/api/page.c handlers/api/page.h \
	handlers/api/page_files.h \
	handlers/api/params.c handlers/api/params.h \
	handlers/api/statistics.c handlers/api/statistics.h \
	handlers/api/status.c handlers/api/status.h \
	handlers/api/values.c handlers/api/values.h

libstepscope_a_SOURCES += \
	handlers/api/graph/json.c handlers/api/graph/json.h \
	handlers/api/graph/node.c handlers/api/graph/node.h

libstepscope_a_SOURCES += \
	handlers/api/inspect/node.c \
	handlers/api/inspect/node_json.c handlers/api/inspect/node_json.h \
	handlers/api/inspect/operand.c handlers/api/inspect/operand.h \
	handlers/api/inspect/origin.c \
	handlers/api/inspect/plans.h \
	handlers/api/inspect/routes.c handlers/api/inspect/routes.h \
	handlers/api/inspect/scope.c \
	handlers/api/inspect/search.c \
	handlers/api/inspect/sources.c \
	handlers/api/inspect/staged.c handlers/api/inspect/staged.h \
	handlers/api/inspect/tensors.c

libstepscope_a_SOURCES += \
	handlers/api/profile/request.c handlers/api/profile/request.h \
	handlers/api/profile/views.c

libstepscope_a_SOURCES += \
	handlers/api/runs/csv.c \
	handlers/api/runs/curves.c \
	handlers/api/runs/graphs.c \
	handlers/api/runs/lookup.c handlers/api/runs/lookup.h \
	handlers/api/runs/overview.c \
	handlers/api/runs/samples.c \
	handlers/api/runs/writing.c handlers/api/runs/writing.h

libstepscope_a_SOURCES += \
	handlers/api/sessions/analysis.c handlers/api/sessions/analysis.h \
	handlers/api/sessions/conditions.c handlers/api/sessions/conditions.h \
	handlers/api/sessions/coverage.c \
	handlers/api/sessions/lookup.c handlers/api/sessions/lookup.h \
	handlers/api/sessions/recorder.c \
	handlers/api/sessions/saved.c handlers/api/sessions/saved.h \
	handlers/api/sessions/sessions.c handlers/api/sessions/sessions.h

libstepscope_a_SOURCES += \
	handlers/mindinsight/dashboard/bins.c handlers/mindinsight/dashboard/bins.h \
	handlers/mindinsight/dashboard/histograms.c \
	handlers/mindinsight/dashboard/images.c \
	handlers/mindinsight/dashboard/landscapes.c \
	handlers/mindinsight/dashboard/run_list.c \
	handlers/mindinsight/dashboard/scalars.c \
	handlers/mindinsight/dashboard/tensors.c \
	handlers/mindinsight/dashboard/thinning.c handlers/mindinsight/dashboard/thinning.h

libstepscope_a_SOURCES += \
	handlers/mindinsight/debugger/browse.c \
	handlers/mindinsight/debugger/control.c \
	handlers/mindinsight/debugger/download.c \
	handlers/mindinsight/debugger/dump_json.c handlers/mindinsight/debugger/dump_json.h \
	handlers/mindinsight/debugger/feed.c handlers/mindinsight/debugger/feed.h \
	handlers/mindinsight/debugger/history.c \
	handlers/mindinsight/debugger/hits.c \
	handlers/mindinsight/debugger/metadata.c handlers/mindinsight/debugger/metadata.h \
	handlers/mindinsight/debugger/poll.c \
	handlers/mindinsight/debugger/routes.h \
	handlers/mindinsight/debugger/session_list.c \
	handlers/mindinsight/debugger/tensor_view.c handlers/mindinsight/debugger/tensor_view.h \
	handlers/mindinsight/debugger/tensors.c \
	handlers/mindinsight/debugger/watchpoints.c

libstepscope_a_SOURCES += \
	handlers/mindinsight/explainer/lookup.c handlers/mindinsight/explainer/lookup.h \
	handlers/mindinsight/explainer/pictures.c \
	handlers/mindinsight/explainer/routes.c handlers/mindinsight/explainer/routes.h \
	handlers/mindinsight/explainer/samples.c

libstepscope_a_SOURCES += \
	handlers/mindinsight/lineage/optimizer.c handlers/mindinsight/lineage/optimizer.h \
	handlers/mindinsight/lineage/routes.c handlers/mindinsight/lineage/routes.h \
	handlers/mindinsight/lineage/search.c handlers/mindinsight/lineage/search.h

libstepscope_a_SOURCES += \
	handlers/mindinsight/profiler/cluster.c \
	handlers/mindinsight/profiler/criteria.c handlers/mindinsight/profiler/criteria.h \
	handlers/mindinsight/profiler/documents.c \
	handlers/mindinsight/profiler/marey.c \
	handlers/mindinsight/profiler/msprof.c \
	handlers/mindinsight/profiler/operators.c \
	handlers/mindinsight/profiler/pipeline.c \
	handlers/mindinsight/profiler/proposals.c \
	handlers/mindinsight/profiler/replies.h \
	handlers/mindinsight/profiler/routes.c handlers/mindinsight/profiler/routes.h \
	handlers/mindinsight/profiler/steps.c \
	handlers/mindinsight/profiler/strategy.c

libstepscope_a_SOURCES += \
	handlers/rpc/answers.c \
	handlers/rpc/caller.c handlers/rpc/caller.h \
	handlers/rpc/graphs.c \
	handlers/rpc/lifecycle.c \
	handlers/rpc/methods.h \
	handlers/rpc/reply.c handlers/rpc/reply.h \
	handlers/rpc/reports.c \
	handlers/rpc/service.c handlers/rpc/service.h \
	handlers/rpc/values.c
