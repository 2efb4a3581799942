#include "streams/runs/fetch.h"

#include <unistd.h>

#include "base/file.h"

#define SLICE_BYTES MIB

struct fetch fetch_begin(const struct log_file *file, struct extent extent)
{
    return (struct fetch){ xstrdup(file->path), file->inode, extent };
}

enum outcome fetch_step(struct fetch *fetch, struct error *err)
{
    struct blob *bytes = fetch->bytes ? fetch->bytes : (fetch->bytes = blob_new());
    size_t wanted = MIN(SLICE_BYTES, fetch->extent.length - bytes->len);
    if (!wanted)
        return DONE;
    const char *name = basename(fetch->path);
    if (fetch->extent.length > RECORD_MAX_BYTES || !blob_reserve(bytes, fetch->extent.length))
        return error_set(err, &OVER_LIMIT, "there is too much to read from %s", name);
    int fd = log_file_open(fetch->path, fetch->inode);
    ssize_t got =
        fd < 0 ? -1 : file_read_at(fd, bytes->data + bytes->len, wanted, fetch->extent.offset + bytes->len);
    if (fd >= 0)
        close(fd);
    if (got != (ssize_t)wanted)
        return error_set(err, &NO_SUCH_PATH, "%s has changed or cannot be read; ask again", name);
    bytes->len += wanted;
    return bytes->len < fetch->extent.length ? AGAIN : DONE;
}

void fetch_drop_bytes(struct fetch *fetch)
{
    blob_release(fetch->bytes);
    fetch->bytes = NULL;
}

void fetch_end(struct fetch *fetch)
{
    fetch_drop_bytes(fetch);
    free(fetch->path);
    fetch->path = NULL;
}
