#include "clients/terminal/run/report.h"

#include <fcntl.h>
#include <unistd.h>

#include "clients/terminal/findings.h"
#include "clients/terminal/member.h"

bool report_open(struct report *report, const char *path, struct error *err)
{
    *report = (struct report){ .findings = json_array(), .path = path, .fd = -1 };
    if (path)
        report->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return !path || report->fd >= 0 || error_from_errno(err, "write the report", path);
}

/* False for a pipe or a terminal, which can be written only once. */
static bool rewind_file(const struct report *report)
{
    return lseek(report->fd, 0, SEEK_SET) == 0 && ftruncate(report->fd, 0) == 0;
}

static bool write_file(const struct report *report)
{
    json_t *whole = json_pack("{sO}", "findings", report->findings);
    struct buffer text = { 0 };
    text_add_json(&text, whole, 2);
    bool written = dprintf(report->fd, "%s", buffer_string(&text)) >= 0;
    buffer_free(&text);
    json_decref(whole);
    return written;
}

json_t *report_merge(struct report *report, const json_t *listed)
{
    json_t *fresh = findings_without(listed, report->findings);
    if (!json_array_size(fresh))
        return fresh;
    json_t *merged = findings_without(report->findings, listed);
    json_array_extend(merged, (json_t *)listed);
    json_decref(report->findings);
    report->findings = merged;
    if (report->path && rewind_file(report))
        write_file(report); /* in case we are killed; a failure shows at the end */
    return fresh;
}

bool report_has(const struct report *report, const char *kind, const char *name)
{
    ITEMS_FOREACH (finding, report->findings)
        if (member_is(finding, "kind", kind) && (!name || member_is(finding, "name", name)))
            return true;
    return false;
}

bool report_close(struct report *report, struct error *err)
{
    bool written = true;
    if (report->fd >= 0) {
        rewind_file(report);
        written = (write_file(report) && close(report->fd) == 0) ||
                  error_from_errno(err, "write the report", report->path);
    }
    json_decref(report->findings);
    return written;
}
