#include "streams/dumps/reading.h"

#include <unistd.h>

#include "base/file.h"
#include "proto/dump_binary.h"

static int open_in(const char *folder, const char *file, uint64_t *size, struct error *err)
{
    char *path = xformat("%s/%s", folder, file);
    int fd = file_open(path, size, err);
    free(path);
    return fd;
}

/* It lasts for the turn. */
static bool read_binary_header(int fd, struct span *header, struct error *err)
{
    uint64_t length;
    bool ok = file_read_at(fd, &length, sizeof length, 0) == sizeof length && length <= READING_PIECE_BYTES &&
              file_read_at(fd, reading_scratch(0), length, DUMP_BINARY_PREFIX) == (ssize_t)length;
    *header = (struct span){ reading_scratch(0), ok ? length : 0 };
    return ok || error_set(err, &BAD_VALUE, "its header is damaged");
}

static bool read_layout(struct reading *reading, const struct dumped_tensor *tensor, uint64_t size,
                        struct error *err)
{
    struct span header;
    if (tensor->is_binary)
        return read_binary_header(reading->fd, &header, err) &&
               dump_binary_find_output(header, size, tensor->slot, &reading->layout, err);
    ssize_t count = file_read_at(reading->fd, reading_scratch(0), NPY_MAX_HEADER, 0);
    if (count < 0)
        return error_from_errno(err, "read", "it");
    return npy_read_header(&reading->layout, (struct span){ reading_scratch(0), (size_t)count }, size, err);
}

bool reading_open(struct reading *reading, const struct dumped_tensor *tensor, struct error *err)
{
    uint64_t size;
    reading_close(reading);
    if (!tensor || !tensor->file)
        return error_set(err, &NO_SUCH_PATH, "it has no file");
    reading->fd = open_in(tensor->folder, tensor->file, &size, err);
    reading->is_open = reading->fd >= 0;
    if (!reading->is_open || !read_layout(reading, tensor, size, err)) {
        reading_close(reading);
        return false;
    }
    reading->left = shape_count(&reading->layout.shape);
    reading->offset = reading->layout.data_offset;
    return true;
}

void reading_close(struct reading *reading)
{
    if (reading->is_open)
        close(reading->fd);
    reading->is_open = false;
    reading->left = 0;
}

size_t reading_piece_count(const struct reading *reading, const struct reading *other)
{
    size_t widest = MAX(datatype_size(reading->layout.type),
                        other && other->is_open ? datatype_size(other->layout.type) : 1);
    return MIN(reading->left, READING_PIECE_BYTES / widest);
}

bool reading_take(struct reading *reading, void *into, size_t count, struct error *err)
{
    size_t bytes = count * datatype_size(reading->layout.type);
    ssize_t got = file_read_at(reading->fd, into, bytes, reading->offset);
    if (got < 0)
        return error_from_errno(err, "read", "it");
    reading->offset += bytes;
    reading->left -= count;
    return (size_t)got == bytes || error_set(err, &BAD_VALUE, "it shrank while it was read");
}

void *reading_scratch(int which)
{
    static _Alignas(64) char pieces[2][READING_PIECE_BYTES];
    return pieces[which];
}

size_t reading_count_outputs(const char *folder, const char *file)
{
    struct error ignored;
    struct span header;
    int fd = open_in(folder, file, NULL, &ignored);
    if (fd < 0)
        return 1;
    size_t count = read_binary_header(fd, &header, &ignored) ? dump_binary_count_outputs(header) : 1;
    close(fd);
    return count;
}
