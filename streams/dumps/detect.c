#include "streams/dumps/detect.h"

#include <sys/stat.h>

#include "base/memory.h"

bool detect_rank_name(struct span name, int *rank)
{
    int64_t number;
    if (!span_skip(&name, SPAN("rank_")) || !span_to_int(name, &number) || number < 0 || number > INT32_MAX)
        return false;
    if (rank)
        *rank = (int)number;
    return true;
}

bool detect_rank_folder(const char *folder, const char *entry)
{
    if (!detect_rank_name(span_of(entry), NULL))
        return false;
    struct stat status;
    char *path = xformat("%s/%s/.dump_metadata", folder, entry);
    bool found = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    free(path);
    return found;
}
