#include "clients/terminal/jobs/wording.h"

#include "base/clock.h"
#include "clients/terminal/member.h"

const char *wording_of_state(char text[static WORDING_SIZE], const json_t *job)
{
    if (member_is(job, "state", "failed") && member_exists(job, "signal"))
        snprintf(text, WORDING_SIZE, "failed with signal %lld", member_int(job, "signal"));
    else if (member_is(job, "state", "failed") && member_exists(job, "status"))
        snprintf(text, WORDING_SIZE, "failed with status %lld", member_int(job, "status"));
    else
        snprintf(text, WORDING_SIZE, "%s",
                 member_is(job, "state", "stopped")              ? "stopped by a person"
                 : member_is(job, "state", "stopped_at_finding") ? "stopped at a finding"
                                                                 : member_text(job, "state"));
    return text;
}

enum style wording_style(const json_t *job)
{
    return member_is(job, "state", "running")                                          ? STYLE_GOOD
           : member_is(job, "state", "finished") || member_is(job, "state", "stopped") ? STYLE_PLAIN
                                                                                       : STYLE_BAD;
}

const char *wording_of_start(char text[static WORDING_SIZE], const json_t *job)
{
    time_t began = (time_t)member_int(job, "began");
    struct tm parts;
    if (!began || !localtime_r(&began, &parts) || !strftime(text, WORDING_SIZE, "%Y-%m-%d %H:%M", &parts))
        strcpy(text, "-");
    return text;
}

const char *wording_of_duration(char text[static WORDING_SIZE], const json_t *job)
{
    static const struct {
        double seconds;
        const char *name;
    } units[] = { { 86400, "d" }, { 3600, "h" }, { 60, "min" }, { 1, "s" } };
    double ended = member_exists(job, "ended") ? member_number(job, "ended") : clock_wall();
    double seconds = MAX(ended - member_number(job, "began"), 0);
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && seconds < 2 * units[unit].seconds)
        unit++;
    snprintf(text, WORDING_SIZE, member_exists(job, "began") ? "%.0f %s" : "-", seconds / units[unit].seconds,
             units[unit].name);
    return text;
}
