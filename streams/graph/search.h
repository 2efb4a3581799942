/* Finding nodes. The result is a tree of the matches under their ancestors. */
#pragma once

#include "streams/graph/set.h"

/* All zeros matches nothing. Texts match in any case, and must outlive the search. */
struct graph_query {
    struct span name;
    struct span stack_word;
    bool has_category;
    enum node_category category;
    size_t skip;  /* leave out this many matches first */
    size_t limit; /* then take at most this many; 0 for all */
};

struct search_item {
    struct graph_ref ref;
    struct search_item *parent; /* NULL at the root */
    struct search_item *first_child;
    struct search_item *last_child;
    struct search_item *next_sibling;
    unsigned generation, children_generation; /* a scope that matches drops its children by counting up */
};

struct graph_search;

/* The search and its tree belong to the arena, which the view must last as long as. */
struct graph_search *graph_search_new(struct arena *arena, const struct graph_view *view,
                                      struct graph_query query);

enum outcome graph_search_step(struct graph_search *search);

/* The view's top. Its children are the reply's top level. */
const struct search_item *graph_search_root(const struct graph_search *search);

/* A node's item, or NULL if the tree does not show it. */
const struct search_item *graph_search_find(const struct graph_search *search, struct graph_ref ref);

/* The childless items at or below `top`, in order. Start with a NULL `after`; NULL follows the last. */
const struct search_item *search_item_next_tip(const struct search_item *top,
                                               const struct search_item *after);
