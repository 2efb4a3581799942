#include "handlers/api/inspect/staged.h"

#include "reactor/query.h"
#include "streams/dumps/player.h"

enum { JOB_PATIENCE_SECONDS = 120 };

const struct parameter STAGED_PARAMETERS[] = {
    RANK_ROW,
    { "graph", TAKES_TEXT, NULL, "The graph's name; by default each in turn." },
    { 0 },
};

static struct staged_request *begin(struct request *req, const struct plan *plan, const struct rank *rank)
{
    struct staged_request *staged = arena_alloc(&req->arena, 1, plan->state_size);
    *staged = (struct staged_request){ req, &req->arena, &req->error };
    if ((staged->view = lookup_view(req, rank, request_query(req, "graph"))))
        return staged;
    req->error.kind = &NO_SUCH_GRAPH;
    return NULL;
}

enum outcome staged_serve(struct request *req)
{
    const struct plan *plan = req->route->data;
    struct rank *rank = lookup_asked_rank(req);
    if (!rank || (!req->state && !(req->state = begin(req, plan, rank))))
        return FAILED;
    struct staged_request *staged = req->state;
    staged->session = session_of(req);
    staged->rank = rank;
    while (plan->stages[staged->stage]) {
        enum outcome outcome = plan->stages[staged->stage](staged);
        if (outcome == DONE) {
            staged->stage++;
            staged->at = 0;
        } else if (outcome != AGAIN) {
            return outcome;
        } else if (!task_has_time()) {
            return long_reply_again(req);
        }
    }
    return DONE;
}

enum outcome staged_find(struct staged_request *staged, struct span name, bool leaves_only,
                         struct graph_ref *found)
{
    struct name_search *search = &staged->search;
    if (!search->view)
        *search = (struct name_search){ staged->view, name, leaves_only };
    if (name_search_step(search) == AGAIN)
        return AGAIN;
    bool is_found = name_search_check(search, staged->err);
    *found = search->found;
    search->view = NULL;
    return is_found;
}

size_t staged_take_slot(struct span *name)
{
    struct span node, digits;
    int64_t slot;
    if (!span_split_last(*name, ':', &node, &digits) || !node.len || !span_to_int(digits, &slot) || slot < 0)
        return 0;
    *name = node;
    return (size_t)slot;
}

enum outcome staged_find_node(struct staged_request *staged)
{
    struct span name;
    if (!query_required(staged->req, "node", &name))
        return FAILED;
    staged_take_slot(&name);
    name.len -= name.len > 1 && span_ends_with(name, SPAN("/")); /* as a completion leaves a scope */
    return staged_find(staged, name, false, &staged->node);
}

bool staged_hold_step(struct staged_request *staged)
{
    if (!staged->has_fetched) {
        const struct dump *dump = player_dump(staged->session);
        if (dump && !dump_is_there(dump, staged->err))
            return false;
        staged->has_fetched = true;
        staged->step = staged->rank->cache.step;
        staged->job_serial = staged->session->job_serial;
    }
    return (staged->step == staged->rank->cache.step && staged->job_serial == staged->session->job_serial) ||
           error_set(staged->err, &NOT_PAUSED,
                     "values can be read only while the job is paused, and it moved on before it answered");
}

enum outcome staged_await(struct staged_request *staged, enum outcome fetch)
{
    if (fetch == DONE)
        return DONE;
    if (fetch == FAILED)
        return error_set(staged->err, &NOT_PAUSED,
                         "values can be read only while the job is paused, and it %s",
                         staged->session->ending ? "has ended" : "is not");
    if (staged->req->timed_out)
        return error_set(staged->err, &JOB_SILENT, "the job did not answer within %d seconds",
                         JOB_PATIENCE_SECONDS);
    return request_park(staged->req, &staged->session->viewers, JOB_PATIENCE_SECONDS);
}

static void free_pattern(void *pattern)
{
    pattern_free(pattern);
}

bool staged_pattern(struct request *req, const char *name, struct pattern **pattern)
{
    struct span text = request_query(req, name);
    if (text.len && (*pattern = pattern_compile(text, &req->error)))
        arena_defer(&req->arena, free_pattern, *pattern);
    return !text.len || *pattern;
}

bool staged_check_tests(struct staged_request *staged, const struct leaf_tests *tests)
{
    return !tests->was_too_costly ||
           error_set(staged->err, &OVER_LIMIT, "a regular expression backtracks too much; make it simpler");
}
