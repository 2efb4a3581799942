/* One watchpoint: a condition, and the leaves that it covers in each graph.
 *
 * The leaves follow from a recipe: its condition's category, then the edits that people made, by name.
 * So it can be carried over to a graph that is sent again, and saved for the job's next run. */
#pragma once

#include "streams/debugger/spec.h"
#include "streams/graph/landmark.h"
#include "streams/graph/leaf_set.h"
#include "streams/graph/set.h"

enum { EVERY_RANK = -1 };

struct watch_edit {
    int64_t rank;
    struct span graph_name;
    struct span node; /* a path, or an operator's full name */
    bool is_watched;
    struct landmark landmark; /* of a numbered operator in a graph of ours, whose name may not last */
};

struct watch_cover {
    int64_t rank;
    struct leaf_set *leaves;
    struct leaf_set *at_creation;
    struct landmark_index *landmarks; /* NULL until one is needed */
};

struct watchpoint {
    struct watch_spec *spec;
    VECTOR(struct watch_edit) edits;
    VECTOR(struct watch_cover) covers;
    struct arena names;
    bool is_off;       /* it is kept, but the job is not to have it */
    bool is_temporary; /* it is not saved, and goes when the job next stops */
    bool job_knows;    /* a set has been queued for it */
};

struct watchpoint *watchpoint_new(const struct watch_spec *spec);
void watchpoint_free(struct watchpoint *watchpoint);

/* Follows the recipe on a rank's graph, in place of any graph of that name. */
void watchpoint_cover(struct watchpoint *watchpoint, int64_t rank, struct graph *graph);
void watchpoint_uncover_all(struct watchpoint *watchpoint);

/* NULL if it does not reach that graph. */
struct watch_cover *watchpoint_find_cover(const struct watchpoint *watchpoint, int64_t rank,
                                          const struct graph *graph);

/* Adds a copy of the edit to the recipe, and applies it. */
void watchpoint_edit(struct watchpoint *watchpoint, struct watch_edit edit);

/* Takes back all but the first `count` edits. */
void watchpoint_undo_edits(struct watchpoint *watchpoint, size_t count);

/* The edit that names this node. Its names last as long as the graph. */
struct watch_edit watchpoint_edit_of(struct graph_ref ref, int64_t rank, bool is_watched);

/* The node that an edit means in the cover's graph, or NO_NODE. */
node_id watchpoint_edit_node(const struct watch_edit *edit, struct watch_cover *cover);

/* How much it covers of what an edit of this node would add. */
enum coverage watchpoint_coverage(const struct watchpoint *watchpoint, const struct watch_cover *cover,
                                  node_id node);
