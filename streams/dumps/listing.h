/* The output tensors that one rank dumped at one iteration, in the order they were made, and the leaves
 * of its graphs that they belong to. It is gathered a little at a time, and shared by counting. */
#pragma once

#include "base/map.h"
#include "streams/dumps/digest.h"
#include "streams/dumps/dump.h"

enum { LISTING_MAX_TENSORS = 4000000 };

#define CONSTANTS_ITERATION ((int64_t)-2)

/* A NAME that files or rows carry. */
struct dumped_node {
    struct span type, name;
    struct leaf_link *leaves; /* several for a parameter; none if no graph has it */
    bool has_overflowed;      /* the device says so */
};

struct leaf_link {
    struct graph_ref ref;
    struct leaf_link *next; /* by full name */
};

struct dumped_tensor {
    struct dumped_node *node;
    size_t slot;
    const struct dump_root *root;
    int64_t time, task, stream;

    const char *folder; /* a real path */
    const char *file;   /* its name; NULL if there is only a row */
    bool is_binary;
    const struct digest *row; /* or NULL */
};

struct listing {
    const struct dump *dump;
    const struct dump_rank *rank;
    int64_t iteration;
    bool has_rows;

    VECTOR(struct dumped_tensor *) tensors;
    size_t faults; /* folders, tables and rows that could not be read */
    struct error first_fault;

    struct listing_reader *reader; /* NULL once it is complete */
    struct map nodes, by_slot;
    struct arena arena;
    unsigned references;
};

/* With `has_rows` it takes in statistic.csv too. The dump must outlive it. */
struct listing *listing_new(const struct dump *dump, const struct dump_rank *rank, int64_t iteration,
                            bool has_rows);
struct listing *listing_pin(struct listing *listing);
void listing_release(struct listing *listing); /* accepts NULL */

enum outcome listing_step(struct listing *listing);

/* Each gives NULL if there is none. */
const struct dumped_node *listing_find_node(const struct listing *listing, struct span full_name);
const struct dumped_node *listing_find_leaf(const struct listing *listing, struct graph_ref leaf);
const struct dumped_tensor *listing_find_slot(const struct listing *listing,
                                              const struct dumped_node *node_or_null, size_t slot);

/* The tensor in this listing that stands for one of another, perhaps of another dump. */
const struct dumped_tensor *listing_find_like(const struct listing *listing,
                                              const struct dumped_tensor *other);

/* What the job calls it. */
struct span listing_node_name(const struct dumped_node *node);
bool listing_is_parameter(const struct dumped_node *node);
bool listing_is_in_category(const struct dumped_node *node, enum node_category category); /* by any leaf */
