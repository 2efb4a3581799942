#include "clients/terminal/debug/plots.h"

#include "clients/terminal/debug/screen.h"

enum { LONGEST_BAR = 60, MOST_ROWS = 24, MARGIN = 9, SHADES = 5 };

static const char *shade(size_t level)
{
    static const char *const unicode[SHADES] = { "·", "░", "▒", "▓", "█" };
    static const char *const ascii[SHADES] = { ".", ":", "o", "O", "#" };
    return (screen_has_unicode() ? unicode : ascii)[level];
}

void plot_histogram(struct buffer *out, const json_t *tensor)
{
    const json_t *statistics = json_object_get(tensor, "statistics");
    double low = member_number(statistics, "min"), high = member_number(statistics, "max");
    long long tallest = 0;
    MEMBER_FOREACH (count, tensor, "histogram")
        tallest = MAX(tallest, member_as_int(count));
    if (!tallest)
        text_add(out, "There are no finite values for a histogram.\n");
    double room = (double)MIN(MAX(screen_columns(), 45) - 40, LONGEST_BAR),
           bins = low == high ? 1 : HISTOGRAM_BINS;
    MEMBER_FOREACH (count, tensor, "histogram") {
        double from = (double)count_at / bins, to = (double)(count_at + 1) / bins;
        if (to > 1)
            break;
        text_add(out, "%10.3g to %10.3g %10lld ", low * (1 - from) + high * from, low * (1 - to) + high * to,
                 member_as_int(count));
        for (int length = (int)ceil(room * (double)member_as_int(count) / (double)tallest); length; length--)
            text_add(out, "%s", shade(SHADES - 1));
        text_add(out, "\n");
    }
}

struct plane {
    long long rows, columns; /* of cells */
    long long block_rows, block_columns;
    size_t folded_axes;
    char *cells; /* doubles */
    size_t bytes;
};

static long long divide_up(long long count, long long by)
{
    return (count + by - 1) / by;
}

static struct plane plan_plane(const json_t *shape)
{
    size_t rank = json_array_size(shape);
    long long rows = rank > 1 ? member_as_int(json_array_get(shape, rank - 2)) : 1;
    long long columns = rank ? member_as_int(json_array_get(shape, rank - 1)) : 1;
    struct plane plane = { .block_rows = divide_up(rows, MOST_ROWS),
                           .block_columns = divide_up(columns, (long long)screen_columns() - MARGIN),
                           .folded_axes = MAX(rank, 2) - 2 };
    plane.rows = divide_up(rows, plane.block_rows);
    plane.columns = divide_up(columns, plane.block_columns);
    return plane;
}

/* Over the axes that the plane lacks, the largest magnitude is shown; a NaN survives that. */
static bool fetch_plane(struct call *call, const char *expression, struct plane *plane)
{
    struct buffer target = call_target(call, "tensor/tile");
    endpoint_format(&target, "&precision=double&block_rows=%lld&block_columns=%lld&expr=%s%s%s",
                    plane->block_rows, plane->block_columns, plane->folded_axes ? "abs(1.0 * " : "(",
                    expression, ")");
    for (size_t axis = 0; axis < plane->folded_axes; axis++)
        endpoint_format(&target, "%s", ".max(0)");
    FILE *stream = memory_or_abort(open_memstream(&plane->cells, &plane->bytes));
    bool fetched = api_download_target(call->remote->api, &target, stream, &call->err);
    fclose(stream);
    return fetched && (plane->bytes == (size_t)(plane->rows * plane->columns) * sizeof(double) ||
                       error_set(&call->err, &BAD_VALUE, "the tensor changed its shape meanwhile"));
}

static void draw_cell(struct buffer *out, double value, double scale)
{
    if (!isfinite(value))
        text_styled(out, STYLE_BAD, "%s", isnan(value) ? "N" : "I");
    else if (value == 0)
        text_styled(out, STYLE_FAINT, "%s", shade(0));
    else
        text_styled(out, value < 0 ? STYLE_NAME : STYLE_NOTABLE, "%s",
                    shade((size_t)MIN(1 + fabs(value) / scale * (SHADES - 1), SHADES - 1)));
}

static void draw_plane(struct buffer *out, const struct plane *plane, double scale)
{
    const double *cell = (const void *)plane->cells;
    bool is_narrow =
        2 * plane->columns <= (long long)screen_columns() - MARGIN; /* a character is twice as high */
    for (long long row = 0; row < plane->rows; row++) {
        text_styled(out, STYLE_FAINT, "%*lld ", MARGIN - 2, row * plane->block_rows);
        for (long long column = 0; column < plane->columns; column++, cell++)
            for (int copy = 0; copy <= is_narrow; copy++)
                draw_cell(out, *cell, scale);
        text_add(out, "\n");
    }
    text_styled(out, STYLE_FAINT, "%s zero, %s%s%s%s magnitudes up to %.4g, N NaN, I Inf.", shade(0),
                shade(1), shade(2), shade(3), shade(4), scale);
    if (plane->block_rows * plane->block_columns > 1)
        text_styled(out, STYLE_FAINT, " A cell is the worst of %lld x %lld.", plane->block_rows,
                    plane->block_columns);
    if (plane->folded_axes)
        text_styled(out, STYLE_FAINT, " The last two axes, at their worst over the others.");
    text_add(out, "\n");
}

bool plot_heat_map(struct call *call, const char *expression, const json_t *tensor)
{
    const json_t *statistics = json_object_get(tensor, "statistics");
    if (!member_int(statistics, "count")) {
        text_add(&call->out, "There are no values for a heat map.\n");
        return true;
    }
    struct plane plane = plan_plane(json_object_get(tensor, "shape"));
    bool fetched = fetch_plane(call, expression, &plane);
    if (fetched)
        draw_plane(&call->out, &plane,
                   MAX(member_number(statistics, "max"), -member_number(statistics, "min")));
    free(plane.cells);
    return fetched;
}
