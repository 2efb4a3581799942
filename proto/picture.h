/* JPEG and PNG pictures, through libjpeg and libpng, a little at a time. */
#pragma once

#include "base/blob.h"
#include "base/buffer.h"
#include "base/error.h"

#define PICTURE_MAX_PIXELS (16 * MIB)
#define PICTURE_MAX_SIDE 16384

struct picture_format {
    const char *media_type, *extension;
    bool is_known;
};

/* By its first bytes, which lie at that offset in a file. */
const struct picture_format *picture_format_at(int fd, uint64_t offset);

/* Rows from the top, with 8 bits for each of 1 (grey), 3 (RGB) or 4 (RGBA) channels. */
struct picture {
    size_t width, height, channels;
    struct blob *pixels;
};

/* Allocates the pixels for the size that is set. It refuses one past the limits. */
bool picture_allocate(struct picture *picture, struct error *err);

static inline unsigned char *picture_row(const struct picture *picture, size_t y)
{
    return (unsigned char *)picture->pixels->data + y * picture->width * picture->channels;
}

/* Work on a picture. The picture and the bytes must outlive it. */
struct picture_task {
    enum outcome (*step)(struct picture_task *);
    void (*free)(struct picture_task *);
    struct error error;
};

/* The picture is all zeros at first. Its pixels are the caller's to release, after a failure too. */
struct picture_task *picture_decode(struct picture *picture, struct span bytes);
struct picture_task *picture_decode_jpeg(struct picture *picture, struct span bytes);
struct picture_task *picture_decode_png(struct picture *picture, struct span bytes);

struct picture_task *picture_encode_png(const struct picture *picture, struct buffer *out);
