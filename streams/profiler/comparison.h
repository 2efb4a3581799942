/* How a table of operators differs between two profiles. The function follows turn.h. */
#pragma once

#include "streams/profiler/files.h"

/* A figure is null where that profile has no such row. */
enum { CHANGE_NAME, CHANGE_BASE, CHANGE_VALUE, CHANGE_DIFFERENCE, CHANGE_SIZE, CHANGE_WIDTH };

struct comparison_side {
    const struct parsed_file *file;
    size_t column;
};

/* A row for each name that has a figure in either, the greatest difference first. */
const struct table_selection *comparison_make(struct turn *turn, const struct operator_table *table,
                                              struct comparison_side base, struct comparison_side other,
                                              size_t limit);
