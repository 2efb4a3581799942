/* `profile`: has the job record its next steps, and says what they show. */
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "clients/terminal/debug/commands.h"
#include "clients/terminal/debug/status.h"
#include "clients/terminal/signals.h"

#define ANSWER_SECONDS 20.0

enum { DEFAULT_STEPS = 5, EXTRA_STEPS = 2, OPERATORS_SHOWN = 5, POLL_MS = 200 };

struct profile_flags {
    const char *ranks;
    bool stacks;
};

static const struct option_row profile_rows[] = {
    { "--ranks", NULL, OPTION_TEXT, offsetof(struct profile_flags, ranks), "LIST", NULL,
      "the ranks that record, as in 0,3 (default: the first eight)" },
    { "--stacks", NULL, OPTION_FLAG, offsetof(struct profile_flags, stacks), NULL, NULL,
      "record Python's calls too, to see which line holds memory" },
};

static json_t *ask(struct call *call, long long steps)
{
    const struct profile_flags *flags = call->flags;
    json_t *ranks = call_keep(call, json_array()), *reply = NULL;
    for (struct span rest = span_of(flags->ranks); rest.ptr;) {
        int64_t rank;
        if (!span_to_int(span_trim(span_cut(&rest, ',')), &rank))
            return error_null(&call->err, &WRONG_USAGE, "--ranks takes numbers joined by commas, as in 0,3");
        json_array_append_new(ranks, json_integer(rank));
    }
    json_t *body =
        json_pack("{sI,sO,sb}", "steps", (json_int_t)steps, "ranks", ranks, "stacks", flags->stacks);
    return remote_post(call->remote, "profile", body, &reply, &call->err) ? call_keep(call, reply) : NULL;
}

static bool has_finished(const json_t *progress)
{
    return member_is(progress, "state", "done") || member_is(progress, "state", "failed");
}

static bool sleep_a_little(struct call *call)
{
    poll(&(struct pollfd){ signals_descriptor(), POLLIN }, 1, POLL_MS);
    signals_drain();
    if (signals_pending(SIGINT) || console_is_leaving(call->console))
        return error_set(&call->err, &API_INTERRUPTED,
                         "the job still records; its page will lead to the profile");
    return true;
}

/* How the request stands once a rank has heard of it, or with `to_end` once it is over. It gives up on a job
 * that stays paused, though not at once, since another machine's trace may still be on its way. */
static json_t *await_progress(struct call *call, const json_t *asked, bool to_end)
{
    for (double moved_at = clock_steady(); console_refresh(call->console, &call->err);) {
        json_t *job = api_get(call->remote->api, &call->err, "/api/v1/jobs/%s", member_text(asked, "job_id"));
        if (!job)
            return NULL;
        json_t *progress = json_incref(json_object_get(job, "profile"));
        bool is_heard = member_int(progress, "request") >= member_int(asked, "request");
        bool is_running = member_is(job, "state", "running");
        json_decref(job);
        if (is_heard && (!to_end || has_finished(progress)))
            return call_keep(call, progress);
        json_decref(progress);
        if (is_heard && !remote_is(call->remote, "waiting"))
            moved_at = clock_steady();
        if (!is_running || clock_steady() > moved_at + ANSWER_SECONDS)
            return error_null(&call->err, &BAD_VALUE, "%s",
                              !is_running ? "the job ended before it heard the request"
                              : is_heard  ? "the job has paused; the recording goes on when the job does"
                                          : "the job does not answer; only a PyTorch job can be profiled");
        if (!sleep_a_little(call))
            return NULL;
    }
    return NULL;
}

static bool run_recorded_steps(struct call *call, const json_t *asked, long long steps)
{
    bool paused = false;
    return await_progress(call, asked, false) &&
           remote_continue(call->remote, steps + EXTRA_STEPS, &call->err) &&
           status_await_stop(call, member_int(call->remote->session, "stops"), &paused);
}

static void describe_phases(struct buffer *out, const json_t *device)
{
    static const char *const phases[][2] = { { "input_ms", "input" },
                                             { "compute_ms", "compute" },
                                             { "update_ms", "update" },
                                             { "wait_ms", "waiting" },
                                             { "other_ms", "unexplained" } };
    double total = member_number(device, "total_ms");
    text_add(out, "  Rank %s, mean of %lld step%s: %.2f ms", member_text(device, "id"),
             member_int(device, "steps"), text_plural(member_int(device, "steps")), total);
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        if (member_number(device, phases[i][0]) > 0)
            text_add(out, ", %s %.1f%%", phases[i][1], 100 * member_number(device, phases[i][0]) / total);
    text_add(out, "\n");
}

static double figure_in(const json_t *table, const json_t *row, const char *column)
{
    MEMBER_FOREACH (name, table, "columns")
        if (strcmp(member_as_text(name), column) == 0)
            return member_as_number(json_array_get(row, name_at));
    return 0;
}

/* Of the rank that the others wait for. */
static bool describe_profile(struct call *call, const char *job, const char *recording)
{
    struct api *api = call->remote->api;
#define FETCH(view, more, ...) \
    call_keep(call,            \
              api_get(api, &call->err, "/api/v1/profile" view "?run=job:%s&recording=%s" more, __VA_ARGS__))
    json_t *profile = FETCH("", "", job, recording), *advice, *table;
    const char *rank = member_exists(profile, "slowest")
                           ? member_text(profile, "slowest")
                           : member_text(json_array_get(json_object_get(profile, "devices"), 0), "id");
    if (!profile || !(advice = FETCH("/advice", "&device=%s", job, recording, rank)) ||
        !(table =
              FETCH("/operators", "&device=%s&sort=step_us&limit=%d", job, recording, rank, OPERATORS_SHOWN)))
        return false;
#undef FETCH
    MEMBER_FOREACH (device, profile, "devices")
        describe_phases(&call->out, device);
    text_styled(&call->out, STYLE_STRONG, "Most self time in a step of rank %s:\n", rank);
    MEMBER_FOREACH (row, table, "rows")
        text_add(&call->out, "  %9.3f ms  %s\n", figure_in(table, row, "step_us") / 1e3,
                 member_as_text(json_array_get(row, 0)));
    MEMBER_FOREACH (piece, advice, "advice") {
        text_styled(&call->out, STYLE_STRONG, "%s\n", member_text(piece, "finding"));
        text_add(&call->out, "  %s\n", member_text(piece, "remedy"));
    }
    text_add(&call->out, "Open it: http://%s%s/#/profile?run=job:%s&recording=%s\n", api->endpoint.authority,
             api->endpoint.prefix, job, recording);
    json_object_update(profile, advice);
    json_object_set_new(profile, "run", json_sprintf("job:%s", job));
    return call_answer(call, profile);
}

static bool profile(struct call *call)
{
    long long steps = DEFAULT_STEPS;
    if (call->operands.count && !call_operand_int(call, 0, "a number of steps", &steps))
        return false;
    bool was_paused = remote_is(call->remote, "waiting");
    const json_t *asked = ask(call, steps), *progress;
    if (!asked || (was_paused && !run_recorded_steps(call, asked, steps)) ||
        !(progress = await_progress(call, asked, true)))
        return false;
    const json_t *first_note = json_array_get(json_object_get(progress, "notes"), 0);
    if (!member_is(progress, "state", "done"))
        return error_set(&call->err, &BAD_VALUE, "nothing was recorded: %s",
                         first_note ? member_text(first_note, "text") : "the job ended first");
    if (was_paused && !status_tell(call, NULL))
        return false;
    json_decref(call->result);
    call->result = NULL;
    MEMBER_FOREACH (note, progress, "notes")
        text_add(&call->out, "On rank %lld, %s.\n", member_int(note, "rank"), member_text(note, "text"));
    text_styled(&call->out, STYLE_STRONG, "Recorded:\n");
    return describe_profile(call, member_text(asked, "job_id"), member_text(progress, "recording"));
}

const struct command PROFILE = {
    "profile",
    NULL,
    "[STEPS]",
    "record the next steps with torch.profiler, and say where their time goes",
    profile,
    NEEDS_SESSION,
    OPERAND_NONE,
    0,
    1,
    FLAG_TABLE(profile_rows, struct profile_flags),
    .details =
        "It records 5 steps unless you give a number, after one of warm-up. A paused job runs them, and "
        "pauses again. The traces are kept in the job's history.",
};
