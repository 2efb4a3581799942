#include "streams/explainer/painting.h"

#include <math.h>

#define PIXELS_PER_TURN (32 * KIB)
#define DIMMING 0.7f

enum { BOX_PASSES = 3 }; /* three box blurs are close to a Gaussian one */

struct painting;

/* One pass over the picture, by rows or by columns. */
struct pass {
    void (*paint)(struct painting *, size_t line);
    bool by_columns;
};

struct painting {
    struct picture_task task;
    const struct picture *source;
    struct picture *result;
    const struct pass *pass; /* the list ends with an empty one */
    size_t line;

    struct occlusion_layer layer;
    double deviation;
    float lines[2][PICTURE_MAX_SIDE];
};

static enum outcome step(struct picture_task *task)
{
    struct painting *painting = container_of(task, struct painting, task);
    struct picture *result = painting->result;
    if (!result->pixels && !picture_allocate(result, &task->error))
        return FAILED;
    bool by_columns = painting->pass->by_columns;
    size_t lines = by_columns ? result->width : result->height,
           length = by_columns ? result->height : result->width;
    for (size_t done = 0; done < PIXELS_PER_TURN && painting->line < lines;
         done += length + painting->layer.box_count)
        painting->pass->paint(painting, painting->line++);
    if (painting->line == lines) {
        painting->line = 0;
        painting->pass++;
    }
    return outcome_if_done(!painting->pass->paint);
}

static void free_painting(struct picture_task *task)
{
    free(container_of(task, struct painting, task));
}

static struct painting *begin(struct picture *result, const struct picture *source, size_t channels,
                              const struct pass *passes)
{
    struct painting *painting = xcalloc(1, sizeof *painting);
    *result = (struct picture){ source->width, source->height, channels };
    painting->task = (struct picture_task){ step, free_painting };
    painting->source = source;
    painting->result = result;
    painting->pass = passes;
    return painting;
}

static void colour_row(struct painting *painting, size_t y)
{
    static const double hot[] = { 255, 255, 0, 255 }, cold[] = { 55, 25, 86, 0 };
    const unsigned char *from = picture_row(painting->source, y);
    unsigned char *to = picture_row(painting->result, y);
    for (size_t x = 0; x < painting->source->width; x++, from += painting->source->channels) {
        double heat = *from / 255.0;
        for (size_t channel = 0; channel < COUNT_OF(hot); channel++)
            *to++ = (unsigned char)(heat * hot[channel] + (1 - heat) * cold[channel]);
    }
}

struct picture_task *painting_overlay(struct picture *result, const struct picture *heatmap)
{
    static const struct pass passes[] = { { colour_row }, { 0 } };
    return &begin(result, heatmap, 4, passes)->task;
}

/* Each value becomes the mean of those within `radius`, where the outermost count in part, and the ends
 * of the line go on for ever. */
static void blur_by_box(const float *from, float *to, ptrdiff_t count, double radius)
{
    ptrdiff_t whole = (ptrdiff_t)radius, last = count - 1;
    double sum = 0, part = radius - (double)whole;
    for (ptrdiff_t i = -whole; i <= whole; i++)
        sum += from[MIN(MAX(i, 0), last)];
    for (ptrdiff_t i = 0; i < count; i++) {
        double before = from[MAX(i - whole - 1, 0)], after = from[MIN(i + whole + 1, last)];
        to[i] = (float)((sum + part * (before + after)) / (2 * radius + 1));
        sum += after - from[MAX(i - whole, 0)];
    }
}

/* Blurs `lines[0]`, and gives the result. A box of width w has a variance of (w² − 1) / 12. */
static const float *blur_line(struct painting *painting, size_t count)
{
    double width = sqrt(12 * painting->deviation * painting->deviation / BOX_PASSES + 1);
    for (size_t pass = 0; pass < BOX_PASSES; pass++)
        blur_by_box(painting->lines[pass % 2], painting->lines[(pass + 1) % 2], (ptrdiff_t)count,
                    MIN((width - 1) / 2, (double)count));
    return painting->lines[BOX_PASSES % 2];
}

/* Blurring and greying commute, so only the grey is blurred. It waits in the result's first channel. */
static void blur_row(struct painting *painting, size_t y)
{
    const struct picture *source = painting->source;
    const unsigned char *from = picture_row(source, y);
    for (size_t x = 0; x < source->width; x++, from += source->channels)
        painting->lines[0][x] = source->channels == 1 ? (float)*from
                                                      : 0.299f * (float)from[0] + 0.587f * (float)from[1] +
                                                            0.114f * (float)from[2];
    const float *blurred = blur_line(painting, source->width);
    for (size_t x = 0; x < source->width; x++)
        picture_row(painting->result, y)[3 * x] = (unsigned char)lrintf(blurred[x]);
}

static void blur_and_dim_column(struct painting *painting, size_t x)
{
    const struct picture *result = painting->result;
    for (size_t y = 0; y < result->height; y++)
        painting->lines[0][y] = picture_row(result, y)[3 * x];
    const float *blurred = blur_line(painting, result->height);
    for (size_t y = 0; y < result->height; y++)
        memset(picture_row(result, y) + 3 * x, (int)lrintf(blurred[y] * DIMMING), 3);
}

static void reveal_row(struct painting *painting, size_t y)
{
    const struct picture *source = painting->source;
    int64_t width = (int64_t)source->width;
    float *opened = memset(painting->lines[0], 0, source->width * sizeof(float)); /* boxes begun less ended */
    for (size_t i = 0; i < painting->layer.box_count; i++) {
        struct box box = painting->layer.boxes[i];
        int64_t left = MAX(box.x, 0), right = (int64_t)box.x + box.width;
        if ((int64_t)y < box.y || (int64_t)y >= (int64_t)box.y + box.height || left >= MIN(right, width))
            continue;
        opened[left]++;
        if (right < width)
            opened[right]--;
    }
    const unsigned char *from = picture_row(source, y);
    unsigned char *to = picture_row(painting->result, y);
    float depth = 0;
    for (size_t x = 0; x < source->width; x++, from += source->channels, to += 3) {
        depth += opened[x];
        for (size_t channel = 0; depth > 0 && channel < 3; channel++)
            to[channel] = from[source->channels == 1 ? 0 : channel];
    }
}

struct picture_task *painting_outcome(struct picture *result, const struct picture *original,
                                      const struct occlusion_layer *layer, double blur_deviation)
{
    static const struct pass passes[] = {
        { blur_row }, { blur_and_dim_column, true }, { reveal_row }, { 0 }
    };
    struct painting *painting = begin(result, original, 3, passes);
    painting->layer = *layer;
    painting->deviation = blur_deviation;
    return &painting->task;
}

bool painting_parse_mask(struct span mask, double *blur_deviation)
{
    return span_skip(&mask, SPAN("gaussian:")) && span_to_double(span_trim(mask), blur_deviation) &&
           *blur_deviation >= 0 && isfinite(*blur_deviation);
}
