/* The plan of each route, and the file that it is in. */
#pragma once

#include "handlers/api/inspect/staged.h"

enum { MOST_LISTED = 1000000 };

extern const struct plan NODES_PLAN, COMPLETIONS_PLAN;                             /* search.c */
extern const struct plan SCOPE_PLAN;                                               /* scope.c */
extern const struct plan NODE_PLAN, NEIGHBOURS_PLAN;                               /* node.c */
extern const struct plan SOURCES_PLAN, SOURCE_PLAN;                                /* sources.c */
extern const struct plan ORIGIN_PLAN;                                              /* trace.c */
extern const struct plan TENSOR_PLAN, VALUES_PLAN, TILE_PLAN, FIND_PLAN, NPY_PLAN; /* tensors.c */
