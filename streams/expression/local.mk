libstepscope_a_SOURCES += \
	streams/expression/evaluation.c streams/expression/evaluation.h \
	streams/expression/expression.c streams/expression/expression.h \
	streams/expression/finder.c streams/expression/finder.h \
	streams/expression/operation.c streams/expression/operation.h \
	streams/expression/reduction.c streams/expression/reduction.h \
	streams/expression/summary.c streams/expression/summary.h \
	streams/expression/term.c streams/expression/term.h \
	streams/expression/tile.c streams/expression/tile.h
