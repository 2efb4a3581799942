/* One request about a rank's graphs or tensors, served in stages.
 *
 * A route is a plan: a list of stages, each of which runs again until it is DONE. So a stage that searches a
 * large graph or waits for the job is written like any other, and keeps only its own cursor. */
#pragma once

#include "handlers/api/sessions/lookup.h"
#include "streams/debugger/views.h"
#include "streams/inspect/errors.h"
#include "streams/inspect/names.h"
#include "streams/inspect/selection.h"

/* The first member of each route's state. */
struct staged_request {
    struct request *req;
    struct arena *arena;
    struct error *err;
    struct session *session; /* these two are found anew in each turn */
    struct rank *rank;
    const struct graph_view *view;
    struct graph_ref node; /* see staged_find_node */
    size_t at;             /* a stage's cursor; 0 when the stage begins */

    size_t stage;
    struct name_search search;
    bool has_fetched;
    int64_t step; /* at the first fetch */
    uint64_t job_serial;
};

/* AGAIN follows at once while the turn lasts, so one call should do no more than some microseconds of work.
 */
typedef enum outcome stage(struct staged_request *);

struct plan {
    size_t state_size;
    stage *const *stages; /* ends with NULL */
};

/* clang-format off */
#define PLAN(type, ...) .data = &(const struct plan){ sizeof(type), (stage *const[]){ __VA_ARGS__, NULL } }

#define NODE_ROW { "node", TAKES_TEXT, REQUIRED, "The node's path, its full name, or a tail of its path." }
#define NAME_REGEX_ROW { "name_regex", TAKES_TEXT, NULL, "Only nodes whose path matches this (PCRE2)." }
/* clang-format on */

enum { MOST_LISTED = 1000000 };

extern const struct parameter STAGED_PARAMETERS[]; /* of every such route */

/* The handler of every row whose `data` is a plan. */
enum outcome staged_serve(struct request *req);

static inline struct buffer *staged_json(struct staged_request *staged)
{
    return reply_json(staged->req);
}

/* A part of finding a node by any of its names. When it is DONE, another name may be given. */
enum outcome staged_find(struct staged_request *staged, struct span name, bool leaves_only,
                         struct graph_ref *found);

/* Sets `node` from the required parameter of that name. A slot after the name is ignored. */
enum outcome staged_find_node(struct staged_request *staged);

/* Removes ":SLOT" from a tensor's name, and gives the slot, or 0. */
size_t staged_take_slot(struct span *name);

/* False with NOT_PAUSED if the job has moved since the first call, so that a reply is of one step. */
bool staged_hold_step(struct staged_request *staged);

/* DONE for DONE. Otherwise it parks the request, or fails it. */
enum outcome staged_await(struct staged_request *staged, enum outcome fetch);

/* Leaves `*pattern` NULL if the parameter is absent. The pattern lasts as long as the request. */
bool staged_pattern(struct request *req, const char *name, struct pattern **pattern);

/* False if one of the patterns was too costly to match. */
bool staged_check_tests(struct staged_request *staged, const struct leaf_tests *tests);
