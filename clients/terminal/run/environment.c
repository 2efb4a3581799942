#include "clients/terminal/run/environment.h"

#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "clients/terminal/member.h"
#include "clients/terminal/run/library.h"

enum { NAME_BYTES = 255 };

static const unsigned char SITECUSTOMIZE[] = {
#include "clients/terminal/sitecustomize.inc"
};

static bool is_step_list(struct span rest)
{
    while (rest.ptr) {
        struct span to = span_cut(&rest, ','), from = span_cut(&to, '-');
        int64_t first, last;
        if (!span_to_int(span_trim(from), &first) || !span_to_int(span_trim(to.ptr ? to : from), &last) ||
            first < 1 || last < first)
            return false;
    }
    return true;
}

static bool is_job_name(const char *name)
{
    json_t *as_utf8 = json_string(name);
    bool is_text = as_utf8 != NULL;
    json_decref(as_utf8);
    return is_text && *name && strlen(name) <= NAME_BYTES;
}

bool environment_check(const struct job_settings *settings, struct error *err)
{
    if (settings->name && !is_job_name(settings->name))
        return error_set(err, &BAD_VALUE, "--job takes 1 to %d bytes of UTF-8", NAME_BYTES);
    if (settings->dump_steps && !settings->dump)
        return error_set(err, &MISSING_PARAMETER, "--dump-steps needs --dump, the folder to save them in");
    if (settings->dump_steps && !is_step_list(span_of(settings->dump_steps)))
        return error_set(err, &BAD_VALUE, "--dump-steps takes steps from 1, as in 1,5-7, not '%s'",
                         settings->dump_steps);
    return true;
}

static void set(const char *name, const char *value)
{
    if (value && *value)
        setenv(name, value, true);
    else
        unsetenv(name);
}

static void set_and_free(const char *name, char *value)
{
    set(name, value);
    free(value);
}

/* The hook has a folder to itself, since whatever is there could be imported by the job. */
static bool install_hook(const char *scratch, struct error *err)
{
    const char *inherited = getenv("PYTHONPATH");
    char *folder = xformat("%s/hook", scratch), *path = xformat("%s/sitecustomize.py", folder);
    bool ok =
        file_make_folders(folder, 0700, err) &&
        file_replace_at_once(path, (struct span){ (const char *)SITECUSTOMIZE, sizeof SITECUSTOMIZE }, err);
    set_and_free("PYTHONPATH",
                 inherited && *inherited ? xformat("%s:%s", folder, inherited) : xstrdup(folder));
    free(path);
    free(folder);
    return ok;
}

static bool bring_library(struct service *service, struct error *err)
{
    const char *scratch = service_scratch(service, err);
    char *library = scratch ? library_unpack(scratch, err) : NULL;
    if (!library)
        return false;
    set_and_free("STEPSCOPE_LIBRARY", library);
    set_and_free("STEPSCOPE_PROGRAM", realpath("/proc/self/exe", NULL));
    return install_hook(scratch, err);
}

/* Absolute, since the job may change its folder. */
static bool set_dump_folder(const char *folder, struct error *err)
{
    char here[PATH_MAX];
    if (!folder || folder[0] == '/')
        set("STEPSCOPE_DUMP", folder);
    else if (getcwd(here, sizeof here))
        set_and_free("STEPSCOPE_DUMP", xformat("%s/%s", here, folder));
    else
        return error_from_errno(err, "find the folder of", folder);
    return true;
}

bool environment_prepare(const struct job_settings *settings, struct service *service, struct error *err)
{
    const char *host = service->api.endpoint.host; /* the server's own idea of it may be 0.0.0.0 */
    long long port = member_int(json_object_get(service->info, "debugger"), "port");
    set_and_free("STEPSCOPE_ADDRESS", xformat(strchr(host, ':') ? "[%s]:%lld" : "%s:%lld", host, port));
    set("STEPSCOPE_JOB", settings->name);
    set("STEPSCOPE_SUPERVISED", "1");
    set("STEPSCOPE_MAILBOX", settings->mailbox);
    set("STEPSCOPE_JOB_ID", settings->id);
    set("STEPSCOPE_HISTORY", settings->history);
    set_and_free("STEPSCOPE_HISTORY_SIZE", xformat("%lluB", (unsigned long long)settings->history_size));
    set("STEPSCOPE_OFFER_HISTORY", settings->offers_history ? "1" : NULL);
    set("STEPSCOPE_AT_TERMINAL", settings->is_at_terminal ? "1" : NULL);
    set("STEPSCOPE_OWN_SERVER", service->api.must_be_own ? "1" : NULL);
    set("STEPSCOPE_HAS_WATCHPOINTS", settings->has_watchpoints ? "1" : NULL);
    set("STEPSCOPE_FAIL_ON", settings->fail_on);
    set("STEPSCOPE_TOKEN", service->api.token);
    set("STEPSCOPE_ON_HIT", settings->on_hit);
    set("STEPSCOPE_WAIT", settings->wait ? "1" : NULL);
    set("STEPSCOPE_DUMP_STEPS", settings->dump_steps);
    return set_dump_folder(settings->dump, err) && bring_library(service, err);
}
