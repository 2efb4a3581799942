#include "streams/dumps/digest.h"

#include <math.h>

#include "proto/crc32c.h"
#include "proto/dump_name.h"

static const struct {
    const char *title;
    enum statistic_column column;
} titles[] = {
    { "Op Type", COLUMN_TYPE },
    { "Op Name", COLUMN_NAME },
    { "Task ID", COLUMN_TASK },
    { "Stream ID", COLUMN_STREAM },
    { "Timestamp", COLUMN_TIME },
    { "IO", COLUMN_IO },
    { "Input/Output", COLUMN_IO },
    { "Slot", COLUMN_SLOT },
    { "Data Type", COLUMN_DATA_TYPE },
    { "Max Value", COLUMN_MAX },
    { "Min Value", COLUMN_MIN },
    { "Avg Value", COLUMN_MEAN },
    { "L2Norm Value", COLUMN_L2_NORM },
    { "Count", COLUMN_ELEMENTS },
    { "NaN Count", COLUMN_NAN },
    { "Negative Inf Count", COLUMN_NEG_INF },
    { "Positive Inf Count", COLUMN_POS_INF },
    { "Zero Count", COLUMN_ZERO },
    { "MD5", COLUMN_MD5 },
};

struct digest digest_of_stats(const struct stats *stats)
{
    bool has_finite = stats_finite(stats);
    const double figures[] = { (double)stats->min, (double)stats->max, (double)stats->sum,
                               (double)stats->zero, (double)stats->negative };
    return (struct digest){
        .is_float = datatype_is_float(stats->type),
        .has_nan = stats->nan,
        .has_pos_inf = stats->pos_inf,
        .has_neg_inf = stats->neg_inf,
        .count = stats->count,
        .nan = stats->nan,
        .inf = stats->pos_inf + stats->neg_inf,
        .zero = stats->zero,
        .min = has_finite ? figures[0] : NAN,
        .max = has_finite ? figures[1] : NAN,
        .mean = has_finite ? stats_mean(stats) : NAN,
        .l2_norm = NAN,
        .fingerprint = crc32c_extend(0, (struct span){ (const char *)figures, sizeof figures }),
    };
}

double digest_magnitude(const struct digest *digest)
{
    double largest = fmax(fabs(digest->min), fabs(digest->max));
    return isnan(digest->min) || isnan(digest->max) ? digest->l2_norm : largest;
}

bool digest_read_heading(struct statistic_heading *heading, const struct span *cells, size_t count)
{
    bool has_figure = false;
    *heading = (struct statistic_heading){ 0 };
    for (size_t place = 0; place < count; place++) {
        for (size_t i = 0; i < COUNT_OF(titles); i++) {
            if (span_equal_nocase(span_trim(cells[place]), span_of(titles[i].title))) {
                heading->places[titles[i].column] = heading->width = place + 1;
                has_figure |= titles[i].column >= COLUMN_MAX;
            }
        }
    }
    return has_figure && heading->places[COLUMN_NAME] && heading->places[COLUMN_SLOT];
}

struct row {
    const struct statistic_heading *heading;
    const struct span *cells;
    bool is_damaged;
};

static struct span cell(const struct row *row, enum statistic_column column)
{
    size_t place = row->heading->places[column];
    return place ? span_trim(row->cells[place - 1]) : SPAN("");
}

/* 0 for an empty cell, as for a column that is not there. */
static int64_t whole_number(struct row *row, enum statistic_column column)
{
    int64_t number = 0;
    double real = -1;
    struct span text = cell(row, column);
    if (!text.len || span_is(text, "null") || span_to_int(text, &number))
        return MAX(number, 0);
    span_to_double(text, &real); /* as a spreadsheet saves it */
    row->is_damaged |= !(real >= 0 && real < 9e18);
    return row->is_damaged ? 0 : (int64_t)real;
}

/* MindSpore lets NaN and the infinities flow into a figure, which may be all that tells of them. */
static double figure(const struct row *row, enum statistic_column column, struct digest *digest)
{
    struct span text = cell(row, column), word = text;
    bool is_negative = span_skip(&word, SPAN("-"));
    double value;
    if (span_equal_nocase(word, SPAN("nan"))) {
        digest->has_nan |= column == COLUMN_MAX || column == COLUMN_MIN ||
                           digest_is_finite(digest); /* a mean of both infinities is NaN */
    } else if (span_equal_nocase(word, SPAN("inf")) || span_equal_nocase(word, SPAN("infinity"))) {
        bool is_own_extreme = column == (is_negative ? COLUMN_MIN : COLUMN_MAX);
        bool has_extremes = row->heading->places[COLUMN_MAX] && row->heading->places[COLUMN_MIN];
        *(is_negative ? &digest->has_neg_inf : &digest->has_pos_inf) |=
            is_own_extreme || !has_extremes; /* a sum can overflow */
    } else if (span_to_double(text, &value)) {
        return value;
    } else if (span_equal_nocase(text, SPAN("true")) || span_equal_nocase(text, SPAN("false"))) {
        return text.len == strlen("true");
    }
    return NAN;
}

static void read_counts(struct row *row, struct digest *digest)
{
    uint64_t neg_inf = (uint64_t)whole_number(row, COLUMN_NEG_INF),
             pos_inf = (uint64_t)whole_number(row, COLUMN_POS_INF);
    digest->count = (uint64_t)whole_number(row, COLUMN_ELEMENTS);
    digest->zero = (uint64_t)whole_number(row, COLUMN_ZERO);
    digest->nan = (uint64_t)whole_number(row, COLUMN_NAN);
    digest->inf = neg_inf + pos_inf;
    /* Where there are counts, they decide. */
    if (row->heading->places[COLUMN_NAN])
        digest->has_nan = digest->nan;
    if (row->heading->places[COLUMN_NEG_INF])
        digest->has_neg_inf = neg_inf;
    if (row->heading->places[COLUMN_POS_INF])
        digest->has_pos_inf = pos_inf;
}

bool digest_read_row(const struct statistic_heading *heading, const struct span *cells, size_t count,
                     struct dump_name *name, struct digest *digest)
{
    struct row row = { heading, cells };
    if (count < heading->width)
        return false;
    *name = (struct dump_name){
        .type = cell(&row, COLUMN_TYPE),
        .node = cell(&row, COLUMN_NAME),
        .task = whole_number(&row, COLUMN_TASK),
        .stream = whole_number(&row, COLUMN_STREAM),
        .time = whole_number(&row, COLUMN_TIME),
        .slot = whole_number(&row, COLUMN_SLOT),
        .is_output = !span_equal_nocase(cell(&row, COLUMN_IO), SPAN("input")),
    };
    *digest = (struct digest){ .is_float = span_find_nocase(cell(&row, COLUMN_DATA_TYPE), SPAN("float")) };
    digest->max = figure(&row, COLUMN_MAX, digest);
    digest->min = figure(&row, COLUMN_MIN, digest);
    digest->l2_norm = figure(&row, COLUMN_L2_NORM, digest);
    digest->mean = figure(&row, COLUMN_MEAN, digest);
    read_counts(&row, digest);
    digest->may_hide_nan = digest->is_float && !heading->places[COLUMN_NAN] &&
                           !heading->places[COLUMN_MEAN] && !heading->places[COLUMN_L2_NORM];
    for (enum statistic_column column = COLUMN_MAX; column < COLUMN_COUNT; column++)
        digest->fingerprint = crc32c_extend(digest->fingerprint + 1, cell(&row, column));
    return name->node.len && cell(&row, COLUMN_SLOT).len && !row.is_damaged;
}
