/* MindInsight's table query: a body's filter_condition, sort_condition and group_condition. */
#pragma once

#include "handlers/mindinsight/profiler/naming.h"

enum criteria_style {
    OF_OPERATORS,
    OF_PIPELINE, /* only three keys may be in the filter */
    OF_CLUSTER,  /* the filter is the caller's to apply, and a page may be of any size */
};

struct criteria {
    const struct column *columns;
    size_t width;
    enum criteria_style style;
    struct table_query query;
    json_t *filter; /* NULL if there is none */
};

/* NULL if the body is wrong. */
const struct criteria *criteria_read(struct profile_request *self, const struct column *columns, size_t width,
                                     enum criteria_style style);

/* Runs the query, and writes the members col_name, object and size. It follows turn.h. */
bool criteria_emit_table(struct turn *turn, const struct criteria *criteria, const struct sheet *sheet);

/* Whether it is a list whose items are all of that type. */
bool criteria_is_list_of(const json_t *list, json_type type);
