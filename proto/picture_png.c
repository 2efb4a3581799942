#include <png.h>

#include "proto/picture.h"

#define DECODED_PIXELS_PER_TURN (64 * KIB)
#define ENCODED_PIXELS_PER_TURN (8 * KIB)

struct coder {
    struct picture_task task;
    enum outcome (*work)(struct coder *);
    png_structp png;
    png_infop info;
    size_t rows_done, rows; /* an interlaced file has each row several times */

    struct picture *decoded;
    struct span unread;

    const struct picture *encoded;
    struct buffer *out;
};

static void on_error(png_structp png, const char *message)
{
    struct coder *coder = png_get_error_ptr(png);
    error_set(&coder->task.error, &BAD_VALUE, "%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message)
{
    (void)png;
    (void)message;
}

static enum outcome step(struct picture_task *task)
{
    if (setjmp(png_jmpbuf(container_of(task, struct coder, task)->png)))
        return FAILED;
    struct coder *coder = container_of(task, struct coder, task);
    return coder->work(coder);
}

static void free_coder(struct picture_task *task)
{
    struct coder *coder = container_of(task, struct coder, task);
    if (coder->decoded)
        png_destroy_read_struct(&coder->png, &coder->info, NULL);
    else
        png_destroy_write_struct(&coder->png, &coder->info);
    free(coder);
}

static void read_bytes(png_structp png, png_bytep into, size_t count)
{
    struct coder *coder = png_get_io_ptr(png);
    if (count > coder->unread.len)
        png_error(png, "the file is cut short");
    memcpy(into, span_take(&coder->unread, count).ptr, count);
}

static enum outcome read_header(struct coder *coder)
{
    png_structp png = coder->png;
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* text and profiles, which inflate */
    png_read_info(png, coder->info);
    png_set_expand(png);
    png_set_strip_16(png);
    if (png_get_color_type(png, coder->info) != PNG_COLOR_TYPE_RGBA)
        png_set_strip_alpha(png);
    size_t passes = (size_t)png_set_interlace_handling(png);
    png_read_update_info(png, coder->info);
    *coder->decoded =
        (struct picture){ png_get_image_width(png, coder->info), png_get_image_height(png, coder->info),
                          png_get_channels(png, coder->info) };
    coder->rows = passes * coder->decoded->height;
    return picture_allocate(coder->decoded, &coder->task.error) ? AGAIN : FAILED;
}

static enum outcome decode_some(struct coder *coder)
{
    const struct picture *picture = coder->decoded;
    if (!picture->pixels)
        return read_header(coder);
    for (size_t done = 0; done < DECODED_PIXELS_PER_TURN && coder->rows_done < coder->rows;
         done += picture->width)
        png_read_row(coder->png, picture_row(picture, coder->rows_done++ % picture->height), NULL);
    return coder->rows_done < coder->rows ? AGAIN : DONE;
}

struct picture_task *picture_decode_png(struct picture *picture, struct span bytes)
{
    struct coder *coder = xmalloc(sizeof *coder);
    *coder = (struct coder){ { step, free_coder }, decode_some, .decoded = picture, .unread = bytes };
    coder->png = memory_or_abort(png_create_read_struct(PNG_LIBPNG_VER_STRING, coder, on_error, on_warning));
    coder->info = memory_or_abort(png_create_info_struct(coder->png));
    png_set_read_fn(coder->png, coder, read_bytes);
    return &coder->task;
}

static void write_bytes(png_structp png, png_bytep bytes, size_t count)
{
    struct coder *coder = png_get_io_ptr(png);
    buffer_add(coder->out, (struct span){ (const char *)bytes, count });
}

static void flush_nothing(png_structp png)
{
    (void)png;
}

static enum outcome encode_some(struct coder *coder)
{
    static const int colour_types[] = {
        [1] = PNG_COLOR_TYPE_GRAY, [3] = PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA
    };
    const struct picture *picture = coder->encoded;
    if (!coder->rows_done) {
        png_set_IHDR(coder->png, coder->info, picture->width, picture->height, 8,
                     colour_types[picture->channels], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                     PNG_FILTER_TYPE_DEFAULT);
        png_set_compression_level(coder->png, 1); /* it is sent once, and not kept */
        png_write_info(coder->png, coder->info);
    }
    for (size_t done = 0; done < ENCODED_PIXELS_PER_TURN && coder->rows_done < picture->height;
         done += picture->width)
        png_write_row(coder->png, picture_row(picture, coder->rows_done++));
    if (coder->rows_done < picture->height)
        return AGAIN;
    png_write_end(coder->png, NULL);
    return DONE;
}

struct picture_task *picture_encode_png(const struct picture *picture, struct buffer *out)
{
    struct coder *coder = xmalloc(sizeof *coder);
    *coder = (struct coder){ { step, free_coder }, encode_some, .encoded = picture, .out = out };
    coder->png = memory_or_abort(png_create_write_struct(PNG_LIBPNG_VER_STRING, coder, on_error, on_warning));
    coder->info = memory_or_abort(png_create_info_struct(coder->png));
    png_set_write_fn(coder->png, coder, write_bytes, flush_nothing);
    return &coder->task;
}
