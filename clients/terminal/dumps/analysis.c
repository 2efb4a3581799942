#include "clients/terminal/dumps/analysis.h"

#include <unistd.h>

#include "base/log.h"
#include "base/options.h"
#include "clients/terminal/member.h"
#include "clients/terminal/signals.h"

static void show_progress(const json_t *reply)
{
    char size[16];
    fprintf(stderr, "\r%3.0f%%  %lld tensors, %-16s", 100 * member_number(reply, "progress"),
            member_int(reply, "tensors"), text_of_bytes(size, member_number(reply, "bytes")));
}

json_t *analysis_await(struct api *api, const char *target, struct error *err)
{
    bool has_shown = false;
    json_t *reply;
    for (;; json_decref(reply)) {
        struct buffer copy = { 0 };
        buffer_add(&copy, span_of(target));
        if (!(reply = api_get_target(api, &copy, err)) || member_is_true(reply, "done"))
            break;
        if ((has_shown = isatty(STDERR_FILENO)))
            show_progress(reply);
    }
    if (has_shown)
        fprintf(stderr, "\r%50s\r", "");
    return reply;
}

json_t *analysis_run(const char *const *dumps, size_t count, const char *route, const char *query)
{
    struct service service;
    struct error err;
    char ids[2][SESSION_ID_SIZE] = { "", "" };
    json_t *reply = NULL;
    signals_catch(SIGINT); /* so that the server's folder is removed */
    signals_catch(SIGTERM);
    if (service_start_with_dumps(&service, dumps, count, ids, &err)) {
        char *target =
            xformat("/api/v1/sessions/%s/%s?" ANALYSIS_PACE "&other=%s%s", ids[0], route, ids[1], query);
        reply = analysis_await(&service.api, target, &err);
        free(target);
    }
    if (!reply)
        log_error("%s", err.message);
    service_close(&service);
    return reply;
}

void analysis_describe_progress(struct buffer *out, const json_t *reply, const char *verb)
{
    long long tensors = member_int(reply, "tensors"), unreadable = member_int(reply, "unreadable");
    text_add(out, "%s %lld tensor%s", verb, tensors, text_plural(tensors));
    char size[16];
    if (member_int(reply, "bytes"))
        text_add(out, " (%s)", text_of_bytes(size, member_number(reply, "bytes")));
    text_add(out, ".\n");
    long long missing = member_int(reply, "missing");
    if (unreadable)
        text_styled(out, STYLE_NOTABLE, "%lld could not be read%s", unreadable, missing ? ", and " : "");
    if (missing)
        text_styled(out, STYLE_NOTABLE, "%lld %s not dumped", missing, missing == 1 ? "was" : "were");
    if (unreadable || missing)
        text_add(out, ":\n");
    MEMBER_FOREACH (fault, reply, "faults")
        text_add(out, "    %s\n", member_as_text(fault));
}

int analysis_finish(json_t *reply, struct buffer *text, bool as_json)
{
    bool is_whole =
        member_int(reply, "tensors") && !member_int(reply, "unreadable") && !member_int(reply, "missing");
    int status = json_array_size(json_object_get(reply, "findings")) ? EXIT_FOUND
                 : is_whole                                          ? EXIT_FINE
                                                                     : EXIT_FAILED;
    if (as_json) {
        text->len = 0;
        json_object_del(reply, "done");
        json_object_del(reply, "progress");
        text_add_json(text, reply, 2);
    }
    json_decref(reply);
    return text_print(text, stdout) ? status : EXIT_FAILED;
}
