#include "clients/terminal/dumps/analysis.h"

#include <unistd.h>

#include "base/log.h"
#include "base/options.h"
#include "clients/terminal/member.h"
#include "clients/terminal/signals.h"

#define PROGRESS_SECONDS "0.25"

static void add_size(struct buffer *out, double bytes)
{
    static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
    size_t unit = 0;
    for (bytes /= 1024; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    text_add(out, "%.1f %s", bytes, units[unit]);
}

static void show_progress(const json_t *reply)
{
    struct buffer line = { 0 };
    text_add(&line, "%3.0f%%  %lld tensors, ", 100 * member_number(reply, "progress"),
             member_int(reply, "tensors"));
    add_size(&line, member_number(reply, "bytes"));
    fprintf(stderr, "\r%-50s", buffer_string(&line));
    buffer_free(&line);
}

static json_t *ask_until_done(struct api *api, const char *target, struct error *err)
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
        char *target = xformat("/api/v1/sessions/%s/%s?wait=" PROGRESS_SECONDS "&other=%s%s", ids[0], route,
                               ids[1], query);
        reply = ask_until_done(&service.api, target, &err);
        free(target);
    }
    if (!reply)
        log_error("%s", err.message);
    service_close(&service);
    return reply;
}

void analysis_describe_tally(struct buffer *out, const json_t *reply, const char *verb)
{
    long long tensors = member_int(reply, "tensors"), unreadable = member_int(reply, "unreadable");
    text_add(out, "%s %lld tensor%s", verb, tensors, text_plural(tensors));
    if (member_int(reply, "bytes")) {
        text_add(out, " (");
        add_size(out, member_number(reply, "bytes"));
        text_add(out, ")");
    }
    text_add(out, ".\n");
    if (unreadable)
        text_styled(out, STYLE_NOTABLE, "%lld could not be read:\n", unreadable);
    MEMBER_FOREACH (fault, reply, "faults")
        text_add(out, "    %s\n", value_text(fault));
}

int analysis_finish(json_t *reply, struct buffer *text, bool as_json)
{
    bool is_whole = member_int(reply, "tensors") && !member_int(reply, "unreadable");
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
