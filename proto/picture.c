#include "proto/picture.h"

#include "base/file.h"

static const struct signed_format {
    const char *signature;
    struct picture_format format;
} formats[] = {
    { "\xff\xd8\xff", { "image/jpeg", "jpg", true } }, { "\x89PNG\r\n\x1a\n", { "image/png", "png", true } },
    { "GIF8", { "image/gif", "gif", true } },          { "BM", { "image/bmp", "bmp", true } },
    { "", { "application/octet-stream", "bin" } },
};

static const struct picture_format *format_of(struct span bytes)
{
    const struct signed_format *row = formats;
    while (!span_starts_with(bytes, span_of(row->signature)))
        row++;
    return &row->format;
}

const struct picture_format *picture_format_at(int fd, uint64_t offset)
{
    char signature[8];
    return format_of(file_read_span(fd, signature, sizeof signature, offset));
}

bool picture_allocate(struct picture *picture, struct error *err)
{
    size_t width = picture->width, height = picture->height;
    if (width > PICTURE_MAX_SIDE || height > PICTURE_MAX_SIDE || width * height > PICTURE_MAX_PIXELS)
        return error_set(err, &OVER_LIMIT, "%zu by %zu pixels are past the limit of %zu, or %d on a side",
                         width, height, PICTURE_MAX_PIXELS, PICTURE_MAX_SIDE);
    picture->pixels = blob_new();
    return blob_reserve(picture->pixels, width * height * picture->channels) ||
           error_set(err, &OVER_LIMIT, "there is no memory for %zu by %zu pixels", width, height);
}

struct picture_task *picture_decode(struct picture *picture, struct span bytes)
{
    bool is_jpeg = format_of(bytes) == &formats[0].format;
    return is_jpeg ? picture_decode_jpeg(picture, bytes) : picture_decode_png(picture, bytes);
}
