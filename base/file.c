#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int file_open(const char *path, uint64_t *size, struct error *err)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        error_from_errno(err, "open", path);
        return -1;
    }
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        error_set(err, &NO_SUCH_PATH, "%s is not a regular file", path);
        close(fd);
        return -1;
    }
    if (size)
        *size = (uint64_t)status.st_size;
    return fd;
}

ssize_t file_read_at(int fd, void *into, size_t count, uint64_t offset)
{
    size_t done = 0;
    while (done < count) {
        ssize_t got = pread(fd, (char *)into + done, count - done, (off_t)(offset + done));
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += (size_t)MAX(got, 0);
    }
    return (ssize_t)done;
}

struct span file_read_span(int fd, char *into, size_t count, uint64_t offset)
{
    ssize_t got = file_read_at(fd, into, count, offset);
    return (struct span){ into, (size_t)MAX(got, 0) };
}

bool file_read_all(const char *path, size_t limit, struct buffer *into, struct error *err)
{
    uint64_t size;
    int fd = file_open(path, &size, err);
    if (fd < 0)
        return false;
    ssize_t got = -1;
    if (size > limit)
        error_set(err, &OVER_LIMIT, "%s is larger than %zu bytes", path, limit);
    else if ((got = file_read_at(fd, buffer_reserve(into, size), size, 0)) < 0)
        error_from_errno(err, "read", path);
    else
        into->len += (size_t)got;
    close(fd);
    return got >= 0;
}

bool file_make_folders(const char *path, mode_t mode, struct error *err)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT || !*path)
        return error_from_errno(err, "make the folder", path);
    char *copy = xstrdup(path);
    const char *parent = dirname(copy);
    bool ok = strcmp(parent, path) == 0 || file_make_folders(parent, mode, err);
    free(copy);
    return ok &&
           (mkdir(path, mode) == 0 || errno == EEXIST || error_from_errno(err, "make the folder", path));
}

static bool write_all(int fd, struct span content)
{
    while (content.len) {
        ssize_t wrote = write(fd, content.ptr, content.len);
        if (wrote < 0 && errno != EINTR)
            return false;
        span_take(&content, (size_t)MAX(wrote, 0));
    }
    return true;
}

/* Makes a rename in the folder durable. Some file systems cannot, and the data is safe either way. */
static void sync_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

static bool replace(const char *path, struct span content, bool is_durable, struct error *err)
{
    char *draft = xformat("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool ok =
        (fd >= 0 && write_all(fd, content) && (!is_durable || fsync(fd) == 0) && rename(draft, path) == 0) ||
        error_from_errno(err, "write", path);
    if (fd >= 0 && !ok)
        unlink(draft);
    if (fd >= 0)
        close(fd);
    free(draft);
    return ok;
}

bool file_replace(const char *path, struct span content, struct error *err)
{
    char *copy = xstrdup(path);
    const char *folder = dirname(copy);
    bool ok = file_make_folders(folder, 0700, err) && replace(path, content, true, err);
    if (ok)
        sync_folder(folder);
    free(copy);
    return ok;
}

bool file_replace_at_once(const char *path, struct span content, struct error *err)
{
    return replace(path, content, false, err);
}

static bool climbs(struct span relative)
{
    while (relative.ptr)
        if (span_is(span_cut(&relative, '/'), ".."))
            return true;
    return false;
}

bool file_is_inside(const char *base, const char *path)
{
    struct span rest = span_of(path);
    return span_skip(&rest, span_of(base)) && (!rest.len || rest.ptr[0] == '/' || strcmp(base, "/") == 0);
}

const char *file_resolve_inside(struct arena *arena, const char *base, struct span relative,
                                bool follow_links, struct error *err)
{
    char real[PATH_MAX];
    bool is_plain =
        !span_starts_with(relative, SPAN("/")) && !climbs(relative) && !span_find(relative, SPAN("\0"));
    if (is_plain && !realpath(arena_format(arena, "%s/%.*s", base, SPAN_ARGS(relative)).ptr, real)) {
        int reason = errno;
        const char *shown = arena_copy(arena, relative).ptr;
        errno = reason;
        error_from_errno(err, "open", shown);
        return NULL;
    }
    if (!is_plain || (!follow_links && !file_is_inside(base, real)))
        return error_null(err, &FORBIDDEN_PATH, "%.*s is outside the base folder", SPAN_ARGS(relative));
    return arena_copy(arena, span_of(real)).ptr;
}
