#include "streams/jobs/mirror.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "streams/jobs/job_profile.h"

#define TRIM_SECONDS 60

enum { LONGEST_STEM = 16 };

static void trim_some(struct task *task)
{
    struct mirror *mirror = container_of(task, struct mirror, trimming);
    struct error err;
    enum outcome outcome;
    while ((outcome = eviction_step(&mirror->eviction, &err)) == AGAIN && task_has_time())
        continue;
    if (outcome == AGAIN) {
        task_schedule(task);
        return;
    }
    if (outcome == FAILED)
        log_warning("the history cannot be trimmed: %s", err.message);
    mirror->is_full = eviction_fell_short(&mirror->eviction);
    eviction_free(&mirror->eviction);
    memory_trim();
    if (mirror->is_due_again)
        mirror_trim(mirror);
}

void mirror_open(struct mirror *mirror, struct history history, struct scheduler *scheduler)
{
    *mirror = (struct mirror){ history, { "trimming the history", trim_some, scheduler } };
    mirror->eviction.list.history = &mirror->history;
}

void mirror_close(struct mirror *mirror)
{
    task_cancel(&mirror->trimming);
    eviction_free(&mirror->eviction);
}

void mirror_trim(struct mirror *mirror)
{
    mirror->trimmed_at = clock_steady();
    mirror->is_due_again = task_is_in_line(&mirror->trimming);
    if (mirror->history.size && !mirror->is_due_again)
        task_schedule(&mirror->trimming);
}

bool mirror_wants(const struct mirror *mirror, struct span id, const char *unless_file)
{
    char *path =
        unless_file ? xformat("%s/%.*s/%s", mirror->history.folder, SPAN_ARGS(id), unless_file) : NULL;
    bool is_wanted = mirror->history.size && history_is_id(id) && (!path || access(path, F_OK) != 0);
    free(path);
    return is_wanted;
}

void mirror_withdraw(const struct mirror *mirror, struct span id)
{
    char *path = xformat("%s/%.*s/" JOB_RUN_FILE, mirror->history.folder, SPAN_ARGS(id));
    unlink(path);
    *strrchr(path, '/') = '\0';
    rmdir(path);
    free(path);
}

static bool is_file_name(struct span name)
{
    struct span suffix = name;
    while (suffix.len && *suffix.ptr && strchr("0123456789abcdef", *suffix.ptr))
        span_take(&suffix, 1);
    bool has_stem = suffix.len < name.len && name.len - suffix.len <= LONGEST_STEM;
    return span_is(name, JOB_RUN_FILE) ||
           (has_stem && (span_is(suffix, JOB_STATUS_SUFFIX) || span_is(suffix, JOB_CURVES_SUFFIX) ||
                         span_is(suffix, JOB_NORMS_SUFFIX) || job_profile_is_trace_suffix(suffix)));
}

/* A part that would leave a hole is of a file that has been evicted. */
static bool write_part(const char *path, int64_t offset, struct span content, struct error *err)
{
    struct stat status;
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (offset ? 0 : O_CREAT), 0600);
    bool is_evicted = offset && (fd < 0 || (fstat(fd, &status) == 0 && offset > status.st_size));
    bool ok = is_evicted ||
              (fd >= 0 && pwrite(fd, content.ptr, content.len, offset) == (ssize_t)content.len) ||
              error_from_errno(err, "write", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool mirror_write(struct mirror *mirror, struct span id, struct span name, int64_t offset,
                  struct span content, struct error *err)
{
    bool is_status = span_ends_with(name, SPAN(JOB_STATUS_SUFFIX));
    if (!history_is_id(id) || !is_file_name(name) || offset < 0)
        return error_set(err, &BAD_VALUE, "that is no file of a job's history");
    if (content.len > JOB_STATUS_MAX_BYTES)
        return error_set(err, &OVER_LIMIT, "a part of a job's history has at most %zu MiB",
                         JOB_STATUS_MAX_BYTES / MIB);
    if (clock_steady() - mirror->trimmed_at > TRIM_SECONDS)
        mirror_trim(mirror);
    if (mirror->is_full && !is_status)
        return error_set(err, &OVER_LIMIT, "running jobs fill the history; see --history-size");
    char *folder = xformat("%s/%.*s", mirror->history.folder, SPAN_ARGS(id));
    char *path = xformat("%s/%.*s", folder, SPAN_ARGS(name));
    bool ok = file_make_folders(folder, 0700, err) &&
              (is_status ? file_replace_at_once(path, content, err) : write_part(path, offset, content, err));
    free(path);
    free(folder);
    return ok;
}
