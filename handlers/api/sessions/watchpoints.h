/* Creating, changing and deleting watchpoints, for both APIs. A change that cannot be saved is taken back. */
#pragma once

#include "handlers/api/sessions/lookup.h"

bool watchpoints_create(struct request *req, int64_t *id);       /* from the body's "condition" */
bool watchpoints_delete(struct request *req, const int64_t *id); /* all of them for NULL */

/* Opens the reply's object, and lists the ids of those that were created under `key`. */
bool watchpoints_recommend(struct request *req, bool is_accepted, const char *key);

/* Names are turned into edits in turns, and the watchpoint changes once all of them are known. */
struct node_update {
    int64_t watchpoint;
    int64_t rank;
    bool is_watched;
    const struct graph_view *view;
    struct graph_search *search; /* if set, a scope stands only for its matches */
    json_t *names;

    size_t names_done;
    const struct search_item *item, *tip; /* of the name at hand, if the search's tree has it */
    VECTOR(struct watch_edit) edits;
};

/* Makes the request's state, whose first six fields the caller sets. */
struct node_update *watchpoints_begin_update(struct request *req);
enum outcome watchpoints_update_step(struct request *req);
