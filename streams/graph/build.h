/* What the stages of the builder share. Only streams/graph/ includes this.
 *
 * A stage is a list of passes, and a pass visits the items of one list in order, so the builder can stop
 * after any visit. The stages, each in a file of its own:
 *
 *   import    if the file is a GraphDef: it becomes a list of nodes
 *   tidy      of those, the clutter is hidden and the rest are named
 *   transcode and written as a GraphProto, which is the file from here on
 *   read      the file becomes sources, and each input names one of them
 *   optimise  if asked: sources that are not the forward computation are dropped
 *   arrange   sources become nodes in scopes and groups, in the order of the table
 *   connect   children, leaves and edges are laid out for reading */
#pragma once

#include "base/map.h"
#include "streams/graph/builder.h"
#include "streams/graph/import.h"

/* What is known of a source while the graph is built. */
struct draft {
    struct span id;
    struct span name;
    struct span scope;
    uint32_t id_hash, name_hash,
        scope_hash; /* taken while the bytes are at hand; the last only to prefetch */
    struct range inputs;
    node_id node;  /* of an operator */
    uint32_t mark; /* the optimiser's, like the last two */
    bool dropped;
    bool marked_dynamic;
    bool consumed;
    bool moved;
};

struct draft_input {
    uint32_t source : 31;
    bool is_control : 1;
};

/* The leaves of one type in one scope. */
struct group {
    node_id parent;
    uint32_t op_type;
    uint32_t count;
    node_id scope;      /* its aggregation scope, or NO_NODE if it is too small for one */
    uint32_t next_rank; /* where its next member goes in the table */
};

struct graph_builder {
    struct graph *graph;
    struct graph_options options;
    struct error error;

    size_t stage, pass, cursor;
    bool pass_begun;
    bool visit_again;   /* set by a visit that has not finished its item */
    ptrdiff_t effort;   /* what is left of this step, in nanoseconds or so */
    size_t allowance;   /* the bytes that names, links and edges may still take */
    struct buffer text; /* scratch */

    struct import import;

    struct wire_reader reader;
    size_t source_counts[NODE_CONSTANT + 1];
    size_t next_source[NODE_CONSTANT + 1];
    VECTOR(struct draft) drafts; /* by source: operators, then parameters, then constants */
    graph_inputs input_names;
    VECTOR(struct draft_input) inputs;
    struct index by_id, by_op_type, by_output_type;

    struct {
        id_vector queue; /* the plumbing that is still to be looked through for one operator */
        size_t head;
        id_vector place_of; /* by source: where it stands in that operator's new inputs */
        size_t first_input;
        struct map scopes;
    } optimiser;

    node_id last_scope; /* neighbours in the file tend to share their scope */
    struct index copies, by_group;
    VECTOR(struct group) groups;
    size_t ungrouped, grouped, group_count;
    id_vector marks; /* by node; for one pass at a time */
    size_t leaf_edges;
    enum edge_side side;
    size_t placed;
    bool any_dynamic;
};

struct pass {
    size_t (*count)(const struct graph_builder *); /* it may grow with the visits; NULL for none */
    void (*visit)(struct graph_builder *, size_t);
    int cost;                              /* the effort of a usual visit */
    void (*begin)(struct graph_builder *); /* may be NULL */
};

struct stage {
    const struct pass *passes;
    size_t count;
    bool (*applies)(const struct graph_builder *); /* NULL for always */
};

extern const struct stage IMPORT_STAGE, TIDY_STAGE, TRANSCODE_STAGE;
extern const struct stage READ_STAGE, OPTIMISE_STAGE, ARRANGE_STAGE, CONNECT_STAGE;

bool build_is_imported(const struct graph_builder *builder);
void build_free_import(struct import *import);

/* Counts for passes. That of the file's fields is one more, until the reader has run out. */
size_t build_field_count(const struct graph_builder *builder);
size_t build_imported_count(const struct graph_builder *builder);
size_t build_operator_count(const struct graph_builder *builder);
size_t build_node_count(const struct graph_builder *builder);
size_t build_table_count(const struct graph_builder *builder);

/* A few bytes of a file can ask for many in the tables. False, with the error set, when they ask too much. */
bool build_spend(struct graph_builder *builder, size_t bytes);

/* `scope/last`, or `last` in the top scope, kept for as long as the graph. */
struct span build_name(struct graph_builder *builder, struct span scope, struct span last);

/* Each sets the error and is false: the first always, the others past a limit. */
bool build_refuse_damage(struct graph_builder *builder, struct span message);
bool build_check_count(struct graph_builder *builder, size_t nodes);
bool build_check_sizes(struct graph_builder *builder, const struct graph_leaf *leaf, size_t inputs);

/* Refuses a name that MindInsight's page would take for markup. That page never gets an imported graph. */
void build_check_name(struct graph_builder *builder, struct span name);

/* As index_open, for an index that is filled all over. */
void build_open_index(struct index *index, size_t expected);

/* `count` zeros, which cost nothing until they are touched. */
void build_zeros(id_vector *ids, size_t count);

static inline enum node_kind build_source_kind(const struct graph_builder *builder, size_t source)
{
    size_t operators = builder->source_counts[NODE_OPERATOR];
    return source < operators                                            ? NODE_OPERATOR
           : source < operators + builder->source_counts[NODE_PARAMETER] ? NODE_PARAMETER
                                                                         : NODE_CONSTANT;
}

static inline const struct draft *build_draft_ahead(const struct graph_builder *builder, size_t source)
{
    return &builder->drafts.items[MIN(source + LOOK_AHEAD, builder->drafts.count - 1)];
}

PREFETCHER void build_prefetch_name(const struct graph *graph, size_t rank)
{
    const struct node *node =
        table_node(graph, graph->table.items[MIN(rank + LOOK_AHEAD, graph->table.count - 1)]);
    span_prefetch((struct span){ node->name, node->name_len });
}

static inline struct span build_last_segment(struct span name)
{
    struct span scope;
    span_split_last(name, '/', &scope, &name);
    return name;
}

static inline struct span build_scope_of(struct span name)
{
    struct span last;
    span_split_last(name, '/', &name, &last);
    return name;
}
