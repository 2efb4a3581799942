#include "reactor/ceiling.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"

/* Files of the kernel claim to be empty, so they are read without asking their size. */
static struct span read_small(const char *path, char *into, size_t room)
{
    struct error ignored;
    int fd = file_open(path, NULL, &ignored);
    ssize_t count = fd < 0 ? 0 : file_read_at(fd, into, room, 0);
    if (fd >= 0)
        close(fd);
    return (struct span){ into, (size_t)MAX(count, 0) };
}

/* A group is held to the limits of those above it too. */
static size_t lower_to_group(size_t ceiling, const char *mount, struct span group, const char *file)
{
    for (bool has_parent = true; has_parent;) {
        char *path = xformat("%s%.*s/%s", mount, SPAN_ARGS(group), file), text[32];
        int64_t limit;
        struct span last;
        if (span_to_int(span_trim(read_small(path, text, sizeof text)), &limit) && limit > 0)
            ceiling = MIN(ceiling, (size_t)limit);
        free(path);
        has_parent = span_split_last(group, '/', &group, &last);
    }
    return ceiling;
}

size_t ceiling_of_memory(void)
{
    size_t ceiling = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        ceiling = MIN(ceiling, limit.rlim_cur);

    char text[4096];
    for (struct span lines = read_small("/proc/self/cgroup", text, sizeof text); lines.len;) {
        struct span group = span_cut(&lines, '\n'), hierarchy = span_cut(&group, ':'),
                    controllers = span_cut(&group, ':');
        if (span_is(hierarchy, "0"))
            ceiling = lower_to_group(ceiling, "/sys/fs/cgroup", group, "memory.max");
        else if (span_is(controllers, "memory"))
            ceiling = lower_to_group(ceiling, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
    return ceiling;
}
