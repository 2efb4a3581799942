/* `stepscope serve`: the ports, the loop and the parts, from start to stop. */
#pragma once

#include "handlers/app.h"

/* Returns the exit status. */
int serve(int argc, char **argv, const struct part *const *parts, size_t part_count, bool in_background);
