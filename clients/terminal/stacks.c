#include "clients/terminal/stacks.h"

#include "clients/terminal/findings.h"

#define FETCH_SECONDS 60.0

json_t *stacks_fetch(struct remote *remote, struct error *err)
{
    struct api api = api_clone(remote->api);
    api.patience = FETCH_SECONDS;
    json_t *reply = api_get(&api, err, "/api/v1/sessions/%s/stacks", remote_id(remote));
    api_disconnect(&api);
    return reply;
}

static void describe_heading(struct buffer *out, const json_t *group)
{
    static const char *const phrases[][2] = {
        { "absent", "not heard from yet" },   { "moving", "running" },       { "idle", "blocked" },
        { "loading", "waiting for a batch" }, { "silent", "not answering" }, { "lost", "disconnected" },
    };
    const json_t *stack = json_object_get(group, "stack");
    const char *activity = member_text(group, "activity");
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (member_is(group, "activity", phrases[i][0]))
            activity = phrases[i][1];
    text_styled(out, member_is_true(group, "culprit") ? STYLE_BAD : STYLE_STRONG,
                "Rank%s %s: ", text_plural(member_int(group, "count")), member_text(group, "ranks"));
    text_add(out, "%s", activity);
    if (member_exists(stack, "doing"))
        text_add(out, " in %s", member_text(stack, "doing"));
    else if (member_exists(stack, "phase") && !member_is(group, "activity", "loading"))
        text_add(out, " in the phase '%s'", member_text(stack, "phase"));
    if (member_number(group, "seconds") >= 1)
        text_add(out, " for %.0f s", member_number(group, "seconds"));
    if (!member_is(group, "activity", "absent"))
        text_add(out, ", after step %lld", member_int(group, "step"));
    if (member_int(group, "last_step") > member_int(group, "step"))
        text_add(out, " to %lld", member_int(group, "last_step"));
    if (member_exists(group, "host"))
        text_add(out, ", on %s", member_text(group, "host"));
    text_add(out, "\n");
}

/* Outermost first, as in a traceback. */
static void describe_frames(struct buffer *out, const json_t *frames, int indent, bool shows_all)
{
    for (size_t at = json_array_size(frames); at-- > 0;) {
        const json_t *frame = json_array_get(frames, at);
        if (!shows_all && at && !member_is_true(frame, "own"))
            continue;
        text_add(out, "%*s", indent, "");
        finding_describe_source(out, member_text(frame, "file"), member_int(frame, "line"));
        text_styled(out, STYLE_FAINT, " in %s", member_text(frame, "function"));
        text_add(out, "%s%s\n", *member_text(frame, "code") ? ": " : "", member_text(frame, "code"));
    }
}

static void describe_group(struct buffer *out, const json_t *group, bool shows_all)
{
    const json_t *stack = json_object_get(group, "stack");
    describe_heading(out, group);
    describe_frames(out, json_object_get(stack, "frames"), 2, shows_all);
    if (json_array_size(json_object_get(stack, "begun_at")))
        text_add(out, "  The collective was begun at:\n");
    describe_frames(out, json_object_get(stack, "begun_at"), 4, shows_all);
    MEMBER_FOREACH (worker, stack, "workers") {
        const json_t *frames = json_object_get(worker, "frames");
        text_add(out, "  Worker %lld%s\n", member_int(worker, "worker"),
                 json_array_size(frames) ? ":" : " does not answer.");
        describe_frames(out, frames, 4, shows_all);
    }
    MEMBER_FOREACH (thread, stack, "threads") {
        text_add(out, "  Thread %s:\n", member_text(thread, "name"));
        describe_frames(out, json_object_get(thread, "frames"), 4, shows_all);
    }
}

void stacks_describe(struct buffer *out, const json_t *reply, bool shows_all)
{
    long long unlisted = member_int(reply, "group_count");
    MEMBER_FOREACH (group, reply, "groups") {
        describe_group(out, group, shows_all);
        unlisted--;
    }
    if (unlisted)
        text_add(out, "And %lld more group%s.\n", unlisted, text_plural(unlisted));
}

void stacks_describe_awaited(struct buffer *out, struct remote *remote)
{
    struct error ignored;
    long long count = member_int(remote->session, "awaited_count");
    if (!count &&
        member_exists(remote->session, "hang")) /* before its first step, no pause can be asked for */
        count = (long long)remote_rank_count(remote);
    if (!count)
        return;
    json_t *reply = stacks_fetch(remote, &ignored);
    text_styled(out, STYLE_NOTABLE, "%lld rank%s not come to the pause.\n", count,
                count == 1 ? " has" : "s have");
    MEMBER_FOREACH (group, reply, "groups")
        if (!member_is(group, "activity", "paused") && !member_is(group, "activity", "ended"))
            describe_group(out, group, false);
    if (remote_is(remote, "waiting"))
        text_add(
            out,
            "A rank that waits in a collective has its timeout running. When that is up, the job ends.\n");
    json_decref(reply);
}
