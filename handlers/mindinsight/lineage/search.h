/* A lineage query: read from a request's body, and run a little at a time. */
#pragma once

#include "handlers/api/runs/lookup.h"
#include "streams/lineage/row.h"
#include "streams/table/table.h"

struct lineage_match {
    struct span id;
    struct lineage_row row;
};

struct lineage_search {
    bool wants_model, wants_dataset;
    struct table_selection *selection; /* the result, once lineage_search_step is DONE */

    VECTOR(const char *) columns; /* of the table: those that the query names */
    VECTOR(struct table_test) tests;
    struct table_query query;
    struct names ids;
    size_t next_id;
    VECTOR(struct lineage_match) rows;
    struct table table;

    void *writer; /* for the handler, which shares the request's state with the search */
};

/* Keeps a struct lineage_search as the request's state. Once DONE, the handler sets `writer`. */
enum outcome lineage_search_step(struct request *req);

/* Item `index` of the page, below `selection->count`. */
static inline const struct lineage_match *lineage_search_match(const struct lineage_search *search,
                                                               size_t index)
{
    return &search->rows.items[search->selection->rows[index]];
}
