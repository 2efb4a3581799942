/* Asks ranks of a running job to record their next steps. The job's history says how that goes. */
#include <math.h>

#include "base/clock.h"
#include "handlers/api/sessions/lookup.h"
#include "streams/jobs/mirror.h"

/* More steps would slow the job for long enough that its other ranks report that. */
enum { MOST_STEPS = 20, DEFAULT_RANKS = 8, MOST_RANKS = 64 };

struct chosen {
    size_t ranks[MOST_RANKS], count;
};

static bool choose_ranks(struct request *req, const struct world *world, struct chosen *chosen)
{
    const json_t *asked = json_object_get(request_object(req, &BAD_VALUE), "ranks");
    if (json_array_size(asked) > MOST_RANKS)
        return error_set(&req->error, &OVER_LIMIT, "at most %d ranks record at once", MOST_RANKS);
    for (size_t i = 0; i < json_array_size(asked); i++) {
        const json_t *rank = json_array_get(asked, i);
        uint64_t id = (uint64_t)json_integer_value(rank);
        if (!json_is_integer(rank) || id >= world->ranks.count)
            return error_set(&req->error, &BAD_VALUE, "'ranks' must list numbers from 0 to %zu",
                             world->ranks.count - 1);
        if (!world_is_heard(&world->ranks.items[id]))
            return error_set(&req->error, &BAD_VALUE, "rank %zu is not in touch with this server",
                             (size_t)id);
        size_t place = 0;
        while (place < chosen->count && chosen->ranks[place] != id)
            place++;
        if (place == chosen->count)
            chosen->ranks[chosen->count++] = id;
    }
    for (size_t id = 0; !json_array_size(asked) && id < world->ranks.count && chosen->count < DEFAULT_RANKS;
         id++)
        if (world_is_heard(&world->ranks.items[id]))
            chosen->ranks[chosen->count++] = id;
    return chosen->count || error_set(&req->error, &BAD_VALUE, "no rank of the job is running");
}

/* Of the latest steps, since the first ones are slow. INFINITY if none has been timed. */
static double fastest_step(const struct timings *timings)
{
    double fastest = INFINITY;
    for (size_t i = 0; i < (timings->windows ? WINDOW_STEPS : timings->filled); i++) {
        double seconds = 0;
        for (size_t phase = 0; phase < PHASE_COUNT; phase++)
            seconds += timings->window[i][phase];
        fastest = MIN(fastest, seconds);
    }
    return fastest;
}

/* The ranks must record the same steps, or each would show the others' stops to write a trace as waiting. Our
 * news of their steps is up to a report old, and the request takes up to another to reach them. */
static bool choose_first_step(struct request *req, const struct chosen *chosen, int64_t *first_step)
{
    const struct session *session = session_of(req);
    int64_t latest = 0;
    double step_seconds = INFINITY;
    if (chosen->count == 1 || session->state == STATE_WAITING)
        return true;
    for (size_t i = 0; i < chosen->count; i++) {
        const struct timings *timings = &session->world.ranks.items[chosen->ranks[i]].timings;
        latest = MAX(latest, timings->last_step);
        step_seconds = fmin(step_seconds, fastest_step(timings));
    }
    if (isinf(step_seconds))
        return error_set(&req->error, &BAD_VALUE, "no step of the job has been timed yet; ask again soon");
    double delay = 2.5 * MAX(world_interval(&session->world), 1);
    *first_step = latest + 2 + (int64_t)ceil(delay / fmax(step_seconds, 1e-3));
    return true;
}

static enum outcome ask_for_profile(struct request *req)
{
    const struct app *app = req->context;
    struct session *session = session_of(req);
    struct chosen chosen = { 0 };
    if (!session->world.ranks.count)
        return error_set(&req->error, &BAD_VALUE,
                         "only a live PyTorch job that stepscope watches can be profiled from here");
    if (!session->job.id.len || !app->mirror->history.size)
        return error_set(&req->error, &BAD_VALUE,
                         "a trace is kept in the history, which --history-size 0 has turned off");
    int64_t first_step = 0;
    if (!choose_ranks(req, &session->world, &chosen) || !choose_first_step(req, &chosen, &first_step))
        return FAILED;
    int64_t request = (int64_t)(clock_wall() * 1e3);
    struct buffer json = { 0 };
    emit_object(&json, NULL);
    emit_int(&json, "request", request);
    emit_int(&json, "steps", parameter_int(req, "steps"));
    emit_int(&json, "first_step", first_step);
    emit_uint(&json, "rank_count", chosen.count);
    emit_bool(&json, "stacks", parameter_bool(req, "stacks"));
    emit_object_end(&json);
    struct blob *instruction = blob_copy(buffer_span(&json));
    buffer_free(&json);

    struct buffer *out = reply_begin(req);
    emit_int(out, "request", request);
    emit_span(out, "job_id", buffer_span(&session->job.id));
    emit_array(out, "ranks");
    for (size_t i = 0; i < chosen.count; i++) {
        world_instruct(&session->world.ranks.items[chosen.ranks[i]], "profile", instruction);
        emit_uint(out, NULL, chosen.ranks[i]);
    }
    emit_array_end(out);
    blob_release(instruction);
    return reply_end(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_POST, "/profile", ask_for_profile, "Has a watched job record its next steps with torch.profiler.",
      "request job_id ranks",
      PARAMETERS({ "steps", TAKES_INTEGER, "5", "How many to record, after one of warm-up.", 1, MOST_STEPS },
                 { "ranks", TAKES_LIST, NULL, "The ranks that record; by default the first eight." },
                 { "stacks", TAKES_BOOL, NULL, "Record Python's calls too, which gives source lines and costs more." }) },
};
/* clang-format on */

const struct route_table PROFILING_ROUTES = { SESSION_PREFIX, ROUTES(routes), "Profiling a job",
                                              .prepare = lookup_session };
