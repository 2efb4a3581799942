/* How much each parameter of some runs matters to each of their results. */
#pragma once

#include "reactor/request.h"

enum outcome optimizer_search_targets(struct request *req);
