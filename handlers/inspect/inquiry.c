#include "handlers/inspect/inquiry.h"

#include "base/clock.h"
#include "handlers/turns.h"

enum { JOB_PATIENCE_SECONDS = 120 };

static struct inquiry *begin(struct request *req, const struct plan *plan, const struct rank *rank)
{
    struct inquiry *inquiry = arena_alloc(&req->arena, 1, plan->state_size);
    *inquiry = (struct inquiry){ req, &req->arena, &req->error };
    if ((inquiry->view = lookup_view(req, rank, request_query(req, "graph"))))
        return inquiry;
    req->error.kind = &NO_SUCH_GRAPH;
    return NULL;
}

enum outcome inquiry_serve(struct request *req)
{
    const struct plan *plan = req->route->data;
    struct rank *rank = lookup_rank_in_query(req, "rank");
    if (!rank || (!req->state && !(req->state = begin(req, plan, rank))))
        return FAILED;
    struct inquiry *inquiry = req->state;
    inquiry->session = request_session(req);
    inquiry->rank = rank;
    for (double deadline = clock_steady() + TURN_SECONDS; plan->stages[inquiry->stage];) {
        enum outcome outcome = plan->stages[inquiry->stage](inquiry);
        if (outcome == DONE) {
            inquiry->stage++;
            inquiry->at = 0;
        } else if (outcome != AGAIN) {
            return outcome;
        } else if (clock_steady() > deadline) {
            return write_on(req);
        }
    }
    return DONE;
}

enum outcome inquiry_find(struct inquiry *inquiry, struct span name, bool leaves_only,
                          struct graph_ref *found)
{
    struct name_search *search = &inquiry->search;
    if (!search->view)
        *search = (struct name_search){ inquiry->view, name, leaves_only };
    if (!name_search_step(search))
        return AGAIN;
    bool is_found = name_search_check(search, inquiry->err);
    *found = search->found;
    search->view = NULL;
    return is_found;
}

size_t take_slot(struct span *name)
{
    struct span node, digits;
    int64_t slot;
    if (!span_split_last(*name, ':', &node, &digits) || !node.len || !span_to_int(digits, &slot) || slot < 0)
        return 0;
    *name = node;
    return (size_t)slot;
}

enum outcome stage_find_node(struct inquiry *inquiry)
{
    struct span name;
    if (!query_required(inquiry->req, "node", &name))
        return FAILED;
    take_slot(&name);
    name.len -= name.len > 1 && span_ends_with(name, SPAN("/")); /* as a completion leaves a scope */
    return inquiry_find(inquiry, name, false, &inquiry->node);
}

bool inquiry_hold_step(struct inquiry *inquiry)
{
    if (!inquiry->has_fetched) {
        inquiry->has_fetched = true;
        inquiry->step = inquiry->rank->cache.step;
        inquiry->job_serial = inquiry->session->job_serial;
    }
    return (inquiry->step == inquiry->rank->cache.step &&
            inquiry->job_serial == inquiry->session->job_serial) ||
           error_set(inquiry->err, &NOT_PAUSED, "the job moved on before it answered");
}

enum outcome inquiry_await(struct inquiry *inquiry, enum fetch fetch)
{
    if (fetch == FETCH_READY)
        return DONE;
    if (fetch == FETCH_NOT_PAUSED)
        return error_set(inquiry->err, &NOT_PAUSED,
                         "values can be read only while the job is paused, and it %s",
                         inquiry->session->ending ? "has ended" : "is not");
    if (inquiry->req->timed_out)
        return error_set(inquiry->err, &JOB_SILENT, "the job did not answer within %d seconds",
                         JOB_PATIENCE_SECONDS);
    return request_park(inquiry->req, &inquiry->session->viewers, JOB_PATIENCE_SECONDS);
}

static void free_pattern(void *pattern)
{
    pattern_free(pattern);
}

bool query_pattern(struct request *req, const char *name, struct pattern **pattern)
{
    struct span text = request_query(req, name);
    if (text.len && (*pattern = pattern_compile(text, &req->error)))
        arena_defer(&req->arena, free_pattern, *pattern);
    return !text.len || *pattern;
}

bool inquiry_check_tests(struct inquiry *inquiry, const struct leaf_tests *tests)
{
    return !tests->was_too_costly ||
           error_set(inquiry->err, &OVER_LIMIT, "a regular expression backtracks too much; make it simpler");
}

bool query_choice(struct request *req, const char *name, const char *choices, int *choice)
{
    struct span text = request_query(req, name), rest = span_of(choices);
    for (*choice = 0; text.len && !span_equal(span_cut(&rest, '|'), text); ++*choice)
        if (!rest.ptr)
            return error_set(&req->error, &BAD_VALUE, "'%s' must be %s, not '%s'", name, choices, text.ptr);
    return true;
}
