libstepscope_a_SOURCES += \
	handlers/app.h \
	handlers/background.c handlers/background.h \
	handlers/metrics.c handlers/metrics.h \
	handlers/params.c handlers/params.h \
	handlers/serve.c handlers/serve.h \
	handlers/settings.c handlers/settings.h \
	handlers/status.c handlers/status.h \
	handlers/turns.c handlers/turns.h

# Graphs
libstepscope_a_SOURCES += \
	handlers/graph/json.c handlers/graph/json.h \
	handlers/graph/node.c handlers/graph/node.h

# Tensors
libstepscope_a_SOURCES += \
	handlers/tensor/statistics.c handlers/tensor/statistics.h \
	handlers/tensor/values.c handlers/tensor/values.h

# Debugger sessions
libstepscope_a_SOURCES += \
	handlers/debugger/browse.c \
	handlers/debugger/conditions.c handlers/debugger/conditions.h \
	handlers/debugger/coverage.c \
	handlers/debugger/history.c \
	handlers/debugger/hits.c \
	handlers/debugger/jobs.c handlers/debugger/jobs.h \
	handlers/debugger/lookup.c handlers/debugger/lookup.h \
	handlers/debugger/metadata.c handlers/debugger/metadata.h \
	handlers/debugger/part.c handlers/debugger/part.h \
	handlers/debugger/poll.c \
	handlers/debugger/recorder.c \
	handlers/debugger/routes.h \
	handlers/debugger/running.c \
	handlers/debugger/saved.c handlers/debugger/saved.h \
	handlers/debugger/session_list.c \
	handlers/debugger/tensor_files.c \
	handlers/debugger/tensors.c \
	handlers/debugger/wants.c handlers/debugger/wants.h \
	handlers/debugger/watchpoints.c \
	handlers/rpc/answers.c \
	handlers/rpc/caller.c handlers/rpc/caller.h \
	handlers/rpc/graphs.c \
	handlers/rpc/lifecycle.c \
	handlers/rpc/methods.h \
	handlers/rpc/reply.c handlers/rpc/reply.h \
	handlers/rpc/reports.c \
	handlers/rpc/service.c handlers/rpc/service.h \
	handlers/rpc/values.c

# Inspection
libstepscope_a_SOURCES += \
	handlers/inspect/inquiry.c handlers/inspect/inquiry.h \
	handlers/inspect/node.c \
	handlers/inspect/node_json.c handlers/inspect/node_json.h \
	handlers/inspect/operand.c handlers/inspect/operand.h \
	handlers/inspect/part.c handlers/inspect/part.h \
	handlers/inspect/plans.h \
	handlers/inspect/scope.c \
	handlers/inspect/search.c \
	handlers/inspect/sources.c \
	handlers/inspect/tensors.c \
	handlers/inspect/trace.c

# Dumps
libstepscope_a_SOURCES += \
	handlers/dumps/analysis.c handlers/dumps/analysis.h \
	handlers/dumps/facts.c handlers/dumps/facts.h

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
	handlers/cells.c handlers/cells.h \
	handlers/profiler/answers.h \
	handlers/profiler/cluster.c \
	handlers/profiler/criteria.c handlers/profiler/criteria.h \
	handlers/profiler/documents.c \
	handlers/profiler/marey.c \
	handlers/profiler/msprof.c \
	handlers/profiler/operators.c \
	handlers/profiler/pipeline.c \
	handlers/profiler/profiler.c handlers/profiler/profiler.h \
	handlers/profiler/proposals.c \
	handlers/profiler/question.c handlers/profiler/question.h \
	handlers/profiler/steps.c \
	handlers/profiler/strategy.c \
	handlers/profiler/views.c

# The web page
libstepscope_a_SOURCES += handlers/page/files.h handlers/page/page.c handlers/page/page.h
