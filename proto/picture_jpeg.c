#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include "proto/picture.h"

/* libjpeg reads all of a progressive file in one call, unless its source runs dry. So the source shows it
 * a little more each turn. */
#define BYTES_PER_TURN (32 * KIB)
#define PIXELS_PER_TURN (128 * KIB)

/* Each scan of a progressive file is a pass over the picture. Encoders write about ten. */
enum { MAX_SCANS = 64 };

struct decoder {
    struct picture_task task;
    struct picture *picture;
    struct span hidden; /* what follows the source's buffer */
    bool is_started;
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
};

static _Noreturn void fail(struct decoder *decoder, const char *reason)
{
    error_set(&decoder->task.error, &BAD_VALUE, "%s", reason);
    longjmp(decoder->escape, 1);
}

static void on_error(j_common_ptr jpeg)
{
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    fail(jpeg->client_data, message);
}

static void on_warning(j_common_ptr jpeg)
{
    (void)jpeg;
}

static void on_progress(j_common_ptr jpeg)
{
    struct decoder *decoder = jpeg->client_data;
    if (decoder->jpeg.input_scan_number > MAX_SCANS)
        fail(decoder, "the JPEG has too many scans");
}

static void do_nothing(j_decompress_ptr jpeg)
{
    (void)jpeg;
}

static boolean on_empty_source(j_decompress_ptr jpeg)
{
    struct decoder *decoder = jpeg->client_data;
    if (!decoder->hidden.len)
        fail(decoder, "the JPEG is cut short");
    return FALSE;
}

static void skip_source(j_decompress_ptr jpeg, long count)
{
    struct decoder *decoder = jpeg->client_data;
    struct jpeg_source_mgr *source = &decoder->source;
    size_t wanted = (size_t)MAX(count, 0), shown = MIN(wanted, source->bytes_in_buffer);
    source->next_input_byte += shown + span_take(&decoder->hidden, wanted - shown).len;
    source->bytes_in_buffer -= shown;
}

static enum outcome decode_some(struct decoder *decoder)
{
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    struct picture *picture = decoder->picture;
    if (!jpeg->src) {
        jpeg_create_decompress(jpeg);
        jpeg->src = &decoder->source;
        jpeg->progress = &decoder->progress;
    }
    decoder->source.bytes_in_buffer += span_take(&decoder->hidden, BYTES_PER_TURN).len;
    if (!picture->pixels) {
        if (jpeg_read_header(jpeg, TRUE) == JPEG_SUSPENDED)
            return AGAIN;
        bool is_grey = jpeg->num_components == 1;
        jpeg->out_color_space = is_grey ? JCS_GRAYSCALE : JCS_RGB;
        *picture = (struct picture){ jpeg->image_width, jpeg->image_height, is_grey ? 1 : 3 };
        return picture_allocate(picture, &decoder->task.error) ? AGAIN : FAILED;
    }
    if (!decoder->is_started && !(decoder->is_started = jpeg_start_decompress(jpeg)))
        return AGAIN;
    for (size_t done = 0; done < PIXELS_PER_TURN && jpeg->output_scanline < picture->height;
         done += picture->width)
        if (!jpeg_read_scanlines(jpeg, &(JSAMPROW){ picture_row(picture, jpeg->output_scanline) }, 1))
            break;
    return jpeg->output_scanline < picture->height ? AGAIN : DONE;
}

static enum outcome step(struct picture_task *task)
{
    if (setjmp(container_of(task, struct decoder, task)->escape))
        return FAILED;
    return decode_some(container_of(task, struct decoder, task));
}

static void free_decoder(struct picture_task *task)
{
    struct decoder *decoder = container_of(task, struct decoder, task);
    jpeg_destroy_decompress(&decoder->jpeg);
    free(decoder);
}

struct picture_task *picture_decode_jpeg(struct picture *picture, struct span bytes)
{
    struct decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->task = (struct picture_task){ step, free_decoder };
    decoder->picture = picture;
    decoder->hidden = bytes;
    decoder->jpeg.client_data = decoder;
    decoder->jpeg.err = jpeg_std_error(&decoder->errors);
    decoder->errors.error_exit = on_error;
    decoder->errors.output_message = on_warning;
    decoder->progress.progress_monitor = on_progress;
    decoder->source = (struct jpeg_source_mgr){
        .next_input_byte = (const JOCTET *)bytes.ptr,
        .init_source = do_nothing,
        .fill_input_buffer = on_empty_source,
        .skip_input_data = skip_source,
        .resync_to_restart = jpeg_resync_to_restart,
        .term_source = do_nothing,
    };
    return &decoder->task;
}
