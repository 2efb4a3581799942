/* What is known of a tensor in brief, from its values or from its row in a statistic.csv. */
#pragma once

#include "streams/tensor/stats.h"

/* A figure that the row does not give is NaN. */
struct digest {
    bool is_float, has_nan, has_pos_inf, has_neg_inf;
    bool may_hide_nan; /* a row has only extremes, which a device may find without regard to NaN */
    uint64_t count, nan, inf, zero; /* 0 if they are not known */
    double min, max, mean, l2_norm;
    uint32_t fingerprint; /* of all the figures: it differs if the tensors do, as far as these can tell */
};

struct digest digest_of_stats(const struct stats *stats);

static inline bool digest_is_finite(const struct digest *digest)
{
    return !digest->has_nan && !digest->has_pos_inf && !digest->has_neg_inf;
}

/* The largest finite magnitude, or failing that the norm. NaN if neither is known. */
double digest_magnitude(const struct digest *digest);

enum statistic_column {
    COLUMN_TYPE,
    COLUMN_NAME,
    COLUMN_TASK,
    COLUMN_STREAM,
    COLUMN_TIME,
    COLUMN_IO,
    COLUMN_SLOT,
    COLUMN_DATA_TYPE,
    /* The figures. */
    COLUMN_MAX,
    COLUMN_MIN,
    COLUMN_MEAN,
    COLUMN_L2_NORM,
    COLUMN_ELEMENTS,
    COLUMN_NAN,
    COLUMN_NEG_INF,
    COLUMN_POS_INF,
    COLUMN_ZERO,
    COLUMN_MD5,
    COLUMN_COUNT,
};

/* Where each column stands, plus 1; 0 if the file has none. Releases differ in both. */
struct statistic_heading {
    size_t places[COLUMN_COUNT];
    size_t width;
};

/* False unless it names a tensor and at least one figure. */
bool digest_read_heading(struct statistic_heading *heading, const struct span *cells, size_t count);

struct dump_name;

/* False if the row is cut short or damaged. */
bool digest_read_row(const struct statistic_heading *heading, const struct span *cells, size_t count,
                     struct dump_name *name, struct digest *digest);
