#include "clients/terminal/mcp/toolbox.h"

#include "base/clock.h"
#include "clients/terminal/debug/opening.h"
#include "clients/terminal/jobs/choice.h"
#include "clients/terminal/stacks.h"

#define LOADING_SECONDS 20.0

enum { MOST_ARGUMENTS = 3, LISTED = 20, BUCKETS = 40 };

/* One use of a tool. */
struct use {
    struct api *api;
    const json_t *arguments;
    json_t *job;
    struct remote remote;
    struct error *err;
};

/* What a tool is given, besides its arguments. Each includes those above it. */
enum need { NEEDS_NOTHING, NEEDS_JOB, NEEDS_SESSION, NEEDS_LIVE_SESSION };

struct tool {
    const char *name;
    json_t *(*answer)(struct use *);
    enum need need;
    const char *description;
    struct argument {
        const char *name, *type, *description;
        bool is_required;
    } arguments[MOST_ARGUMENTS];
    bool steers;
};

/* NULL if it was not given, which the server takes for its default. */
static const char *text_of(const struct use *use, const char *name)
{
    return json_string_value(json_object_get(use->arguments, name));
}

static json_t *pick(const json_t *object, const char *const *keys)
{
    json_t *picked = object ? json_object() : NULL;
    for (; picked && *keys; keys++)
        json_object_set(picked, *keys, json_object_get(object, *keys));
    return picked;
}

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static json_t *list_jobs(struct use *use)
{
    return api_get(use->api, use->err, "/api/v1/jobs?limit=%d&name=%s", LISTED, text_of(use, "name"));
}

static json_t *read_findings(struct use *use)
{
    MEMBER_FOREACH (finding, use->job, "findings")
        json_object_del(finding, "message"); /* which only joins other members */
    return pick(use->job, KEYS("id", "name", "state", "status", "step", "command", "folder", "watched",
                               "saved_step", "findings"));
}

/* The run, once all of it has been read. */
static json_t *await_run(struct use *use, const char *id)
{
    long long revision = 0;
    for (double end = clock_steady() + LOADING_SECONDS; clock_steady() < end;) {
        json_t *found = NULL,
               *listing =
                   api_get(use->api, use->err, "/api/v1/runs?jobs=false&include=%s&after=%lld", id, revision);
        if (!listing)
            return NULL;
        MEMBER_FOREACH (run, listing, "runs")
            if (member_is(run, "id", id) && member_is_true(run, "loaded"))
                found = json_incref(run);
        revision = member_int(listing, "revision");
        json_decref(listing);
        if (found)
            return found;
    }
    return error_null(use->err, &API_REFUSED, "the job's curves are still being read; ask again");
}

static json_t *read_curve(struct use *use)
{
    long long last = (long long)json_array_size(json_object_get(use->job, "attempts"));
    long long attempt =
        member_exists(use->arguments, "attempt") ? member_int(use->arguments, "attempt") : last;
    if (attempt < 1 || attempt > last)
        return error_null(use->err, &BAD_VALUE, "the job has %lld attempt%s", last, text_plural(last));
    const char *tag = text_of(use, "tag");
    char *id = xformat("job:%s:%lld", member_text(use->job, "id"), attempt);
    json_t *run = await_run(use, id), *scalars = json_object_get(run, "scalars"), *answer = NULL;
    if (run && !tag) {
        answer = json_pack("{sO}", "curves", scalars);
    } else if (run && !json_object_get(scalars, tag)) {
        error_describe(use->err, &BAD_VALUE, "there is no curve '%s'; with no tag, they are listed", tag);
    } else if (run) {
        json_t *reply =
            api_get(use->api, use->err, "/api/v1/runs/curves?run=%s&tag=%s&width=%d", id, tag, BUCKETS);
        answer = pick(json_array_get(json_object_get(reply, "curves"), 0),
                      KEYS("tag", "total", "x", "x_last", "last", "min", "max", "nonfinite"));
        json_decref(reply);
    }
    json_decref(run);
    free(id);
    return answer;
}

static json_t *read_stacks(struct use *use)
{
    return stacks_fetch(&use->remote, use->err);
}

/* The argument goes into the parameter `key`. */
static json_t *ask_session(struct use *use, const char *route, const char *key, const char *argument)
{
    struct buffer target = { 0 };
    endpoint_format(&target, "/api/v1/sessions/%s/", remote_id(&use->remote));
    buffer_format(&target, "%s%s=", route, key);
    endpoint_format(&target, "%s", text_of(use, argument));
    if (member_exists(use->arguments, "rank"))
        endpoint_format(&target, "&rank=%lld", member_int(use->arguments, "rank"));
    return api_get_target(use->api, &target, use->err);
}

static json_t *list_tensors(struct use *use)
{
    return ask_session(use, "nodes?brief=true&distinct=true&limit=50&", "q", "containing");
}

static json_t *describe_tensor(struct use *use)
{
    return ask_session(use, "tensor?bins=10&first=5&", "tensor", "tensor");
}

static json_t *trace_upstream(struct use *use)
{
    json_t *trace = ask_session(use, "trace?zeros=true&", "node", "node"), *path = json_array();
    MEMBER_FOREACH (node, trace, "path") { /* the origin comes first, so that it is never cut */
        bool is_origin = node_at + 1 == json_array_size(json_object_get(trace, "path"));
        json_array_insert_new(path, 0,
                              pick(node, is_origin ? KEYS("name", "type", "source", "slots", "inputs")
                                                   : KEYS("name", "type", "source")));
    }
    json_object_del(trace, "path");
    json_object_set_new(trace, "path_from_origin", path);
    return trace;
}

static json_t *compare_jobs(struct use *use)
{
    json_t *other = choice_fetch_job(use->api, text_of(use, "other"), use->err);
    json_t *changes = other ? api_get(use->api, use->err, "/api/v1/jobs/%s/changes?other=%s",
                                      member_text(use->job, "id"), member_text(other, "id"))
                            : NULL;
    json_decref(other);
    return changes;
}

static json_t *steer_job(struct use *use)
{
    const char *action = text_of(use, "action");
    if (strcmp(action, "pause") != 0 && strcmp(action, "run") != 0 && strcmp(action, "end") != 0)
        return error_null(use->err, &BAD_VALUE, "the action must be pause, run or end");
    bool ok = remote_control(&use->remote, action, use->err) && remote_refresh(&use->remote, use->err);
    return ok ? pick(use->remote.session, KEYS("job_id", "state", "step", "hang", "ended")) : NULL;
}

/* clang-format off */
#define JOB_ARGUMENT { "job", "string", "A job's id or name. By default the newest job." }
#define RANK_ARGUMENT { "rank", "integer", "By default the lowest." }

static const struct tool TOOLS[] = {
    { "list_jobs", list_jobs, NEEDS_NOTHING, "Lists the newest training jobs, with their state and counts of findings.",
      { { "name", "string", "Only jobs of this name, which is usually the script's." } } },
    { "read_findings", read_findings, NEEDS_JOB,
      "Says what went wrong in a job: each finding's file, line, step, rank, evidence and fix. The cause comes first.",
      { JOB_ARGUMENT } },
    { "read_curve", read_curve, NEEDS_JOB,
      "Gives one of a job's curves in at most 40 buckets of steps, from x to x_last. With no tag, summarises all its curves.",
      { JOB_ARGUMENT, { "tag", "string", "Such as loss, grad_norm, learning_rate, memory or time/data." },
        { "attempt", "integer", "From 1, for a job with restarts or trials. By default the last." } } },
    { "read_stacks", read_stacks, NEEDS_LIVE_SESSION,
      "Shows where each rank of a running or stuck job is. The job is not paused for it.", { JOB_ARGUMENT } },
    { "list_tensors", list_tensors, NEEDS_SESSION,
      "Lists the tensors of a paused job's step, or of the step that was saved at a job's first error.",
      { JOB_ARGUMENT, { "containing", "string", "Only names that contain this." }, RANK_ARGUMENT } },
    { "describe_tensor", describe_tensor, NEEDS_SESSION,
      "Gives a tensor's shape, statistics and histogram, and the places of its first NaN and Inf values.",
      { JOB_ARGUMENT, { "tensor", "string", "Its name, or the end of that, such as fc1.weight.grad.", true }, RANK_ARGUMENT } },
    { "trace_upstream", trace_upstream, NEEDS_SESSION,
      "Follows a tensor's NaN, Inf or zeros back to the operator and line that made them.",
      { JOB_ARGUMENT, { "node", "string", "The tensor's name, or the end of that.", true }, RANK_ARGUMENT } },
    { "compare_jobs", compare_jobs, NEEDS_JOB,
      "Says how a job was set up otherwise than another, and at which step their losses part.",
      { JOB_ARGUMENT, { "other", "string", "The other job's id or name.", true } } },
    { "steer_job", steer_job, NEEDS_LIVE_SESSION, "Pauses a live job, lets it run on, or ends it.",
      { { "job", "string", "The job's id or name.", true }, { "action", "string", "pause, run or end.", true } },
      .steers = true },
};
/* clang-format on */

static const struct argument *end_of_arguments(const struct tool *tool)
{
    const struct argument *end = tool->arguments;
    while (end < tool->arguments + MOST_ARGUMENTS && end->name)
        end++;
    return end;
}

static json_t *describe_tool(const struct tool *tool)
{
    json_t *properties = json_object(), *required = json_array();
    for (const struct argument *each = tool->arguments; each < end_of_arguments(tool); each++) {
        json_object_set_new(properties, each->name,
                            json_pack("{ss,ss}", "type", each->type, "description", each->description));
        if (each->is_required)
            json_array_append_new(required, json_string(each->name));
    }
    return json_pack("{ss,ss,s{ss,so,so,sb},s{sb,sb,sb}}", "name", tool->name, "description",
                     tool->description, "inputSchema", "type", "object", "properties", properties, "required",
                     required, "additionalProperties", false, "annotations", "readOnlyHint", !tool->steers,
                     "destructiveHint", tool->steers, "openWorldHint", false);
}

json_t *toolbox_list(bool may_steer)
{
    json_t *list = json_array();
    for (const struct tool *tool = TOOLS; tool < TOOLS + COUNT_OF(TOOLS); tool++)
        if (may_steer || !tool->steers)
            json_array_append_new(list, describe_tool(tool));
    return list;
}

const struct tool *toolbox_find(const char *name, bool may_steer)
{
    for (const struct tool *tool = TOOLS; tool < TOOLS + COUNT_OF(TOOLS); tool++)
        if (strcmp(name, tool->name) == 0 && (may_steer || !tool->steers))
            return tool;
    return NULL;
}

static bool check_arguments(const struct tool *tool, const json_t *arguments, struct error *err)
{
    size_t known = 0;
    for (const struct argument *each = tool->arguments; each < end_of_arguments(tool); each++) {
        const json_t *value = json_object_get(arguments, each->name);
        bool is_fit =
            strcmp(each->type, "string") == 0 ? json_string_length(value) > 0 : json_is_integer(value);
        if (!is_fit && (each->is_required || member_exists(arguments, each->name)))
            return error_set(err, &BAD_VALUE, "'%s' must be of the type %s, and not empty", each->name,
                             each->type);
        known += value != NULL;
    }
    return known == json_object_size(arguments) ||
           error_set(err, &BAD_VALUE, "%s has been given an argument that it does not take", tool->name);
}

static bool prepare(const struct tool *tool, struct use *use)
{
    if (tool->need >= NEEDS_JOB && !(use->job = choice_fetch_job(use->api, text_of(use, "job"), use->err)))
        return false;
    if (tool->need < NEEDS_SESSION)
        return true;
    if (!opening_find_live(&use->remote, use->job, use->err))
        return false;
    if (use->remote.session)
        return true;
    if (tool->need == NEEDS_SESSION)
        return opening_of_saved_step(&use->remote, use->job, use->err);
    return error_set(
        use->err, &BAD_VALUE, "the job %s",
        member_is(use->job, "state", "running")
            ? "has a private server; start `stepscope serve` before a job, to reach it while it runs"
            : "is not running");
}

json_t *toolbox_call(const struct tool *tool, struct api *api, const json_t *arguments, struct error *err)
{
    struct use use = { api, arguments, .remote.api = api, .err = err };
    json_t *answer = check_arguments(tool, arguments, err) && prepare(tool, &use) ? tool->answer(&use) : NULL;
    json_decref(use.job);
    remote_free(&use.remote);
    return answer;
}
