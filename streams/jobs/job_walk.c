#include "streams/jobs/job_walk.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "streams/jobs/job_profile.h"

const struct error_kind NO_SUCH_JOB = { 404, "50540004" };

bool job_walk_begin(struct job_walk *walk, const struct history *history, struct span id, struct error *err)
{
    char *paths[] = { xformat("%s/%.*s", history->folder, SPAN_ARGS(id)), NULL };
    struct stat status;
    bool exists = history_is_id(id) && lstat(paths[0], &status) == 0 && S_ISDIR(status.st_mode);
    *walk = (struct job_walk){ exists ? fts_open(paths, FTS_PHYSICAL | FTS_NOCHDIR, NULL) : NULL };
    free(paths[0]);
    return walk->entries || error_set(err, &NO_SUCH_JOB, "there is no job '%.*s'", SPAN_ARGS(id));
}

void job_walk_end(struct job_walk *walk)
{
    if (walk->entries)
        fts_close(walk->entries);
    walk->entries = NULL;
}

static enum job_part part_of(const FTSENT *entry)
{
    if (entry->fts_level > 1 || strcmp(entry->fts_name, JOB_STEP_FOLDER) == 0)
        return PART_STEP;
    struct span name = span_of(entry->fts_name);
    return span_ends_with(name, SPAN(JOB_CURVES_SUFFIX)) || span_ends_with(name, SPAN(JOB_TRACE_SUFFIX))
               ? PART_CURVES
               : PART_STATUS;
}

static bool was_seen(const FTSENT *entry)
{
    return entry->fts_info != FTS_NS && entry->fts_info != FTS_ERR;
}

static uint64_t bytes_of(const FTSENT *entry)
{
    return (uint64_t)MAX(entry->fts_statp->st_size, entry->fts_statp->st_blocks * 512);
}

static double time_of(const FTSENT *entry)
{
    return (double)entry->fts_statp->st_mtim.tv_sec + (double)entry->fts_statp->st_mtim.tv_nsec * 1e-9;
}

static void test_lock(struct job *job, const char *path)
{
    struct error ignored;
    struct flock lock = { .l_type = F_WRLCK };
    int fd = file_open(path, NULL, &ignored);
    job->has_lock_file = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0;
    job->is_locked = job->has_lock_file && lock.l_type != F_UNLCK;
    if (fd >= 0)
        close(fd);
}

static void read_status(struct job *job, const FTSENT *entry)
{
    struct buffer text = { 0 };
    struct error err;
    if (file_read_all(entry->fts_path, JOB_STATUS_MAX_BYTES, &text, &err))
        job_take_file(job, span_of(entry->fts_name), buffer_span(&text));
    else
        job_note_damage(job, span_of(entry->fts_name), err.message);
    buffer_free(&text);
}

enum outcome job_walk_read_step(struct job_walk *walk, struct job *job, bool measures_step)
{
    FTSENT *entry = fts_read(walk->entries);
    if (!entry) {
        job_conclude(job);
        return DONE;
    }
    /* Before any status is read: a job writes its ending, and only then lets go. */
    if (entry->fts_level == 0 && entry->fts_info == FTS_D) {
        char *path = xformat("%s/" JOB_LOCK_FILE, entry->fts_path);
        test_lock(job, path);
        free(path);
    }
    if (entry->fts_level == 0 && entry->fts_info == FTS_DP && job->modified == 0)
        job->modified = time_of(entry); /* it has no file yet */
    if (!was_seen(entry) || entry->fts_info == FTS_DP)
        return AGAIN;
    enum job_part part = part_of(entry);
    walk->bytes[part] += bytes_of(entry);
    if (part == PART_STEP) {
        job->has_step = true;
        if (!measures_step)
            fts_set(walk->entries, entry, FTS_SKIP);
    } else if (entry->fts_info == FTS_F) {
        job->modified = MAX(job->modified, time_of(entry));
    }
    if (entry->fts_level == 1 && span_ends_with(span_of(entry->fts_name), SPAN(JOB_STATUS_SUFFIX)))
        read_status(job, entry);
    return AGAIN;
}

enum outcome job_walk_delete_step(struct job_walk *walk, enum job_part part, double before)
{
    FTSENT *entry = fts_read(walk->entries);
    if (!entry)
        return DONE;
    bool is_chosen = part == PART_STATUS || part_of(entry) == part;
    if (entry->fts_info == FTS_D && entry->fts_level && !is_chosen)
        fts_set(walk->entries, entry, FTS_SKIP);
    if (is_chosen && entry->fts_info != FTS_D && was_seen(entry) && time_of(entry) < before &&
        remove(entry->fts_path) == 0)
        walk->bytes[part_of(entry)] += bytes_of(entry);
    return AGAIN;
}
