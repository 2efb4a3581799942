#include "handlers/api/sessions/sessions.h"

#include <inttypes.h>

#include "handlers/api/graph/json.h"
#include "handlers/api/sessions/lookup.h"
#include "streams/debugger/saved.h"
#include "streams/debugger/target.h"
#include "streams/jobs/hangs.h"

enum { WATCH_SECONDS = 25, MOST_HITS = 1000000, HITS_PER_TURN = 512 };
enum { MOST_RANKS = 1024, MORE_RANKS_WITH_HITS = 64 };

/* clang-format off */
#define LISTED_ROWS { "ranks", TAKES_INTEGER, "1024", "How many of the first ranks to list.", 0, MOST_RANKS }, \
                    { "rank", TAKES_INTEGER, NULL, "One more to list." }
/* clang-format on */

void session_emit_id(struct buffer *out, const char *key, const struct session *session)
{
    emit_format(out, key, "%" PRId64, session->id);
}

void session_emit_rank(struct buffer *out, const struct session *session, const struct rank *rank)
{
    const struct world *world = &session->world;
    emit_object(out, NULL);
    emit_int(out, "rank", rank->id);
    emit_int(out, "step", rank->step);
    emit_bool(out, "stopped", rank->phase == RANK_STOPPED);
    emit_string(out, "activity",
                world->ranks.count ? world_activity_name(world->ranks.items[rank->id].activity) : NULL);
    EMIT_IF(rank->last_contact > 0, emit_double, out, "last_contact", rank->last_contact);
    emit_string(out, "address", rank->address);
    graph_json_names(out, "graph_names", &rank->graphs);
    emit_uint(out, "hit_count", rank->hits.all.count);
    emit_object_end(out);
}

static void emit_ending(struct buffer *out, const struct session *session)
{
    static const char *const reasons[] = {
        [ENDED_DONE] = "done",
        [ENDED_REPLACED] = "replaced",
        [ENDED_LOST] = "lost",
        [ENDED_TERMINATED] = "terminated",
    };
    if (!session->ending) {
        emit_null(out, "ended");
        return;
    }
    emit_object(out, "ended");
    emit_string(out, "reason", reasons[session->ending]);
    emit_double(out, "time", session->ended_at);
    emit_object_end(out);
}

/* The first `listed`, the one that was asked for, and a few more that have hits. */
static void emit_ranks(struct buffer *out, const struct session *session, size_t listed, int64_t asked)
{
    size_t hits = 0, with_hits = 0, awaited = 0;
    bool is_pausing =
        session->state == STATE_WAITING || (session->state == STATE_SENDING && !session->has_run);
    emit_array(out, "ranks");
    for (size_t at = 0; at < session->ranks.count; at++) {
        const struct rank *rank = session->ranks.items[at];
        hits += rank->hits.all.count;
        awaited += rank_is_present(rank) && rank->phase != RANK_STOPPED;
        if (at < listed || rank->id == asked || (rank->hits.all.count && ++with_hits <= MORE_RANKS_WITH_HITS))
            session_emit_rank(out, session, rank);
    }
    emit_array_end(out);
    emit_uint(out, "rank_count", session->ranks.count);
    emit_uint(out, "awaited_count", is_pausing && !session->traits->is_recorded ? awaited : 0);
    emit_uint(out, "hit_count", hits);
}

static void emit_session(struct buffer *out, const struct session *session, size_t listed, int64_t asked)
{
    const struct job_metadata *job = &session->job;
    emit_object(out, NULL);
    session_emit_id(out, "id", session);
    emit_uint(out, "revision", session->revision);
    emit_string(out, "source", session->traits->is_recorded ? "dump" : "live");
    emit_string(out, "name", session->name);
    EMIT_IF(job->id.len, emit_span, out, "job_id", buffer_span(&job->id));
    emit_string(out, "state", state_name(session->state));
    emit_int(out, "step", job->step);
    EMIT_IF(session->traits->is_recorded && job->has_greeted, emit_int, out, "total_steps", job->total_steps);
    emit_span(out, "node_name", buffer_span(&job->node_name));
    emit_span(out, "graph_name", buffer_span(&job->graph_name));
    emit_span(out, "backend", buffer_span(&job->backend));
    emit_bool(out, "enable_recheck", session_can_recheck(session));
    emit_uint(out, "stops", session->stops);
    emit_uint(out, "graph_revision", session->graph_revision);
    emit_ending(out, session);
    EMIT_IF(job->replaced_at > 0, emit_double, out, "replaced_at", job->replaced_at);
    emit_string(out, "hang", hangs_cause_name(session->world.hang.cause));
    emit_ranks(out, session, listed, asked);
    emit_array(out, "watchpoints");
    VECTOR_FOREACH (watchpoint, &session->watchpoints) {
        emit_object(out, NULL);
        spec_emit_members(out, (*watchpoint)->spec, false, NULL);
        emit_bool(out, "enabled", !(*watchpoint)->is_off);
        emit_object_end(out);
    }
    emit_array_end(out);
    emit_uint(out, "finding_count", findings_count_above_notes(&session->findings));
    emit_uint(out, "finding_revision", session->findings.revision);
    emit_object_end(out);
}

void session_emit(struct buffer *out, const struct session *session)
{
    emit_session(out, session, MOST_RANKS, EVERY_RANK);
}

static void emit_as_asked(struct request *req, const struct session *session)
{
    emit_session(reply_json(req), session, (size_t)parameter_int(req, "ranks"),
                 parameter_is_given(req, "rank") ? parameter_int(req, "rank") : EVERY_RANK);
}

/* DONE once the revision is another than the one that the client has. */
static enum outcome await_change(struct request *req, uint64_t revision, struct task_line *watchers)
{
    return (uint64_t)parameter_int(req, "after") != revision || req->timed_out
               ? DONE
               : request_park(req, watchers, WATCH_SECONDS);
}

static enum outcome list_sessions(struct request *req)
{
    const struct app *app = req->context;
    struct debugger *debugger = app->debugger;
    enum outcome outcome = await_change(req, debugger->host.revision, &debugger->host.watchers);
    if (outcome != DONE)
        return outcome;
    struct buffer *out = reply_begin(req);
    emit_uint(out, "revision", debugger->host.revision);
    emit_array(out, "sessions");
    VECTOR_FOREACH (session, &debugger->sessions)
        if ((*session)->id || app->grpc)
            emit_as_asked(req, *session);
    return long_reply_end(req);
}

static enum outcome show_session(struct request *req)
{
    struct session *session = session_of(req);
    enum outcome outcome = await_change(req, session->revision, &session->watchers);
    if (outcome == DONE)
        emit_as_asked(req, session);
    return outcome;
}

enum outcome session_delete(struct request *req)
{
    struct session *session = session_of(req);
    if (session->traits->is_permanent)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE, "session 0 is always there");
    const struct app *app = req->context;
    if (session->traits->outlives_job && parameter_bool(req, "watchpoints") &&
        !saved_forget(app->workspace, span_of(session->name), &req->error))
        return FAILED;
    debugger_remove(app->debugger, session);
    return DONE;
}

void session_emit_finding(struct buffer *out, const struct finding *finding, const struct session *session)
{
    const struct rank *rank = session ? session_find_rank(session, finding->rank) : NULL;
    struct graph_ref ref;
    bool has_node = rank && graph_set_find_own_name(&rank->graphs, finding->name, &ref);
    finding_emit(out, finding);
    EMIT_IF(has_node, emit_span, out, "graph_name", graph_name(ref.graph));
    EMIT_IF(has_node, emit_span, out, "node_name", node_name(ref.graph, ref.node));
}

void session_emit_findings(struct buffer *out, const char *key, const struct session *session)
{
    emit_array(out, key);
    VECTOR_FOREACH (finding, &session->findings.list) {
        emit_object(out, NULL);
        session_emit_finding(out, finding, session);
        emit_object_end(out);
    }
    emit_array_end(out);
}

static enum outcome show_saved_watchpoints(struct request *req)
{
    const struct app *app = req->context;
    emit_bool(reply_begin(req), "waiting",
              saved_await_job(app->debugger, app->workspace, parameter_text(req, "job")));
    return reply_end(req);
}

static enum outcome list_findings(struct request *req)
{
    session_emit_findings(reply_begin(req), "findings", session_of(req));
    if (session_of(req)->findings.dropped)
        emit_uint(reply_json(req), "dropped", session_of(req)->findings.dropped);
    return reply_end(req);
}

static enum outcome add_finding(struct request *req)
{
    struct session *session = session_of(req);
    const json_t *json = json_object_get(request_object(req, &BAD_VALUE), "finding");
    if (session->traits->is_recorded || !field_text_of(json, "kind").len)
        return error_set(&req->error, &DEBUGGER_BAD_VALUE,
                         "only a live job takes a finding, which needs a kind");
    if (!lookup_rank(req, parameter_int(req, "rank")))
        return FAILED;
    target_add_finding(session, finding_read(&req->arena, json, parameter_int(req, "rank")));
    return DONE;
}

/* Indices alone, since the hits may change between turns. */
struct hit_listing {
    int64_t only_rank, watchpoint, offset, limit;
    size_t rank, hit;
    int64_t total;
};

void session_emit_hit(struct buffer *out, const char *key, const struct hit *hit)
{
    static const char *const errors[] = { "nan", "inf", "no_prev_tensor", "out_of_mem", "no_history" };
    emit_object(out, key);
    spec_emit_members(out, hit->spec, true, hit->has_actual_value ? &hit->actual_value : NULL);
    emit_int(out, "error_code", hit->error_code);
    emit_array(out, "error_list");
    for (size_t bit = 0; bit < COUNT_OF(errors); bit++)
        if (hit->error_code >> bit & 1)
            emit_string(out, NULL, errors[bit]);
    emit_array_end(out);
    emit_object_end(out);
}

static void emit_listed_hit(struct buffer *out, const struct rank *rank, const struct hit *hit)
{
    const struct graph *graph = hit->ref.graph;
    emit_object(out, NULL);
    emit_int(out, "rank", rank->id);
    emit_span(out, "graph_name", graph_name(graph));
    emit_span(out, "node_name", node_name(graph, hit->ref.node));
    emit_span(out, "full_name", node_full_name(graph, hit->ref.node));
    emit_span(out, "node_type", node_type(graph, hit->ref.node));
    emit_int(out, "slot", hit->slot);
    session_emit_hit(out, "watchpoint", hit);
    emit_object_end(out);
}

/* False if the turn is over first. */
static bool list_rank_hits(struct buffer *out, struct hit_listing *listing, const struct rank *rank,
                           int64_t *effort)
{
    enum { PASSED_PER_WRITTEN = 128 };
    for (; listing->hit < rank->hits.all.count; listing->hit++) {
        const struct hit *hit = &rank->hits.all.items[listing->hit];
        if (--*effort < -(int64_t)HITS_PER_TURN * PASSED_PER_WRITTEN)
            return false;
        if (listing->watchpoint && hit->spec->id != listing->watchpoint)
            continue;
        if (listing->total >= listing->offset && listing->total - listing->offset < listing->limit) {
            emit_listed_hit(out, rank, hit);
            *effort -= PASSED_PER_WRITTEN;
        }
        listing->total++;
    }
    return true;
}

static enum outcome list_hits(struct request *req)
{
    const struct session *session = session_of(req);
    struct hit_listing *listing = req->state;
    struct buffer *out = reply_json(req);
    if (!listing) {
        req->state = listing = ARENA_NEW(&req->arena, struct hit_listing);
        *listing =
            (struct hit_listing){ parameter_is_given(req, "rank") ? parameter_int(req, "rank") : EVERY_RANK,
                                  parameter_int(req, "watchpoint"), parameter_int(req, "offset"),
                                  parameter_int(req, "limit") };
        if (!lookup_asked_rank(req))
            return FAILED;
        long_reply_begin(req, "hits");
    }
    for (int64_t effort = 0; listing->rank < session->ranks.count; listing->rank++, listing->hit = 0) {
        const struct rank *rank = session->ranks.items[listing->rank];
        if ((listing->only_rank == EVERY_RANK || listing->only_rank == rank->id) &&
            !list_rank_hits(out, listing, rank, &effort))
            return AGAIN;
    }
    emit_array_end(out);
    emit_int(out, "total", listing->total);
    emit_bool(out, "outdated", session->job.watchpoints_outdated);
    return reply_end(req);
}

/* clang-format off */
static const struct route list_routes[] = {
    { HTTP_GET, "/api/v1/sessions", list_sessions, "Lists the sessions, by id.", "revision sessions",
      PARAMETERS(AFTER_ROW, LISTED_ROWS) },
    { HTTP_GET, "/api/v1/watchpoints", show_saved_watchpoints,
      "Says whether saved watchpoints await the next job of a name.", "waiting",
      PARAMETERS({ "job", TAKES_TEXT, REQUIRED, "The job's name." }) },
};
/* clang-format on */

const struct route_table ALL_SESSIONS_ROUTES = { "", ROUTES(list_routes), "Sessions" };

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "", show_session, "Describes one session.", "id revision source name state step ranks ended",
      PARAMETERS(AFTER_ROW, LISTED_ROWS) },
    { HTTP_DELETE, "", session_delete, "Closes a dump, or drops a named job's session.", NULL,
      PARAMETERS({ "watchpoints", TAKES_BOOL, NULL, "Delete the job's saved watchpoints too." }) },
    { HTTP_GET, "/findings", list_findings, "Lists the findings, earliest cause first.", "findings" },
    { HTTP_POST, "/findings", add_finding, "For `stepscope run`: adds the finding of a rank that has crashed.", NULL,
      PARAMETERS({ "rank", TAKES_INTEGER, REQUIRED, "The rank." }, { "finding", TAKES_OBJECT, REQUIRED, "As it is listed." }) },
    { HTTP_GET, "/hits", list_hits, "Lists the watchpoints' hits, rank by rank.", "hits total outdated",
      PARAMETERS({ "rank", TAKES_INTEGER, NULL, "Only this rank's." },
                 { "watchpoint", TAKES_INTEGER, NULL, "Only this watchpoint's." },
                 OFFSET_ROW, { "limit", TAKES_INTEGER, "100", "The most hits.", 0, MOST_HITS }) },
};
/* clang-format on */

const struct route_table SESSION_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Sessions",
                                            .prepare = lookup_session };
