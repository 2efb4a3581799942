/* The memory that all graphs take together, whether on their way, being built or built. */
#pragma once

#include "base/error.h"

void graph_budget_set_limit(size_t bytes); /* until then there is none */

/* Adds to `*held`, which is what the caller has taken so far. False with OVER_LIMIT if there is no room. */
bool graph_budget_take(size_t *held, size_t bytes, struct error *err);
void graph_budget_keep(size_t *held, size_t bytes); /* gives back all but that much */
