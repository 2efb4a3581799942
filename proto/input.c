#include "proto/input.h"

#include <zlib.h>

#include "base/file.h"

enum { CHUNK = 64 * 1024 };

bool input_open(struct input *input, const char *path, const char *name, struct error *err)
{
    int fd = file_open(path, NULL, err);
    *input = (struct input){ .name = name, .file = fd < 0 ? NULL : memory_or_abort(gzdopen(fd, "r")) };
    return input->file != NULL;
}

void input_close(struct input *input)
{
    if (input->file)
        gzclose(input->file);
    buffer_free(&input->window);
    *input = (struct input){ .name = input->name, .ended = true };
}

/* zlib passes a file that is not gzipped straight through. */
static bool read_file(struct input *input, size_t wanted, struct error *err)
{
    int fault, got = gzread(input->file, buffer_reserve(&input->window, wanted), (unsigned)wanted);
    input->window.len += (size_t)MAX(got, 0);
    input->ended = got < (int)wanted;
    gzerror(input->file, &fault);
    if (fault == Z_ERRNO)
        return error_from_errno(err, "read", input->name);
    return fault == Z_OK || error_set(err, &BAD_VALUE, "%s: the gzip stream is %s", input->name,
                                      fault == Z_BUF_ERROR ? "cut short" : "damaged");
}

static bool skip_mark(struct input *input, struct error *err)
{
    input->has_begun = true;
    input->unread = span_without_mark(input->unread);
    if (span_starts_with(input->unread, SPAN("\xff\xfe")) ||
        span_starts_with(input->unread, SPAN("\xfe\xff")))
        return error_set(err, &BAD_VALUE, "%s is UTF-16: save it as UTF-8", input->name);
    return true;
}

bool input_refill(struct input *input, struct error *err)
{
    size_t kept = input->unread.len, wanted = MAX(kept, CHUNK);
    if (kept >= INPUT_MAX_PIECE)
        return error_set(err, &OVER_LIMIT, "%s has a row or value of more than %zu MiB", input->name,
                         INPUT_MAX_PIECE / MIB);
    buffer_drop_front(&input->window, input->window.len - kept);
    bool ok = read_file(input, wanted, err);
    input->unread = buffer_span(&input->window);
    return ok && (input->has_begun || skip_mark(input, err));
}
