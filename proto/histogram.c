#include "proto/histogram.h"

#include "proto/tf_tensor.h"

static bool decode_bucket(struct histogram_bucket *bucket, struct span bytes)
{
    struct wire_field fields[4];
    bool ok = wire_last_fields(bytes, fields, COUNT_OF(fields));
    bucket->left = wire_double(fields[1].value);
    bucket->width = wire_double(fields[2].value);
    bucket->count = (double)(int64_t)fields[3].value;
    return ok;
}

static bool decode_mindspore(struct histogram *histogram, struct span bytes)
{
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == 1 && (histogram->buckets.count == HISTOGRAM_MAX_BUCKETS ||
                                  !decode_bucket(VECTOR_ADD(&histogram->buckets), field.bytes)))
            return false;
        if (field.number == 5)
            histogram->max = wire_double(field.value);
        else if (field.number == 6)
            histogram->min = wire_double(field.value);
    }
    return !reader.damaged;
}

/* Each bucket's `width` holds its right edge. Drops the empty ones at both ends, and sets the edges. */
static void close_edges(struct histogram *histogram)
{
    struct histogram_bucket *buckets = histogram->buckets.items;
    size_t first = 0, end = histogram->buckets.count;
    while (first < end && buckets[first].count == 0)
        first++;
    while (first < end && buckets[end - 1].count == 0)
        end--;
    double left = histogram->min;
    for (size_t i = first; i < end; i++) {
        double right = i + 1 < end ? buckets[i].width : histogram->max;
        buckets[i - first] = (struct histogram_bucket){ left, right - left, buckets[i].count };
        left = right;
    }
    histogram->buckets.count = end - first;
}

static bool decode_tf(struct histogram *histogram, struct span bytes)
{
    enum { MIN_FIELD = 1, MAX_FIELD = 2, LIMITS = 6, COUNTS = 7 };
    size_t limits = 0, counts = 0;
    struct wire_reader reader = { .rest = bytes };
    for (struct wire_field field; wire_next(&reader, &field);) {
        if (field.number == MIN_FIELD)
            histogram->min = wire_double(field.value);
        else if (field.number == MAX_FIELD)
            histogram->max = wire_double(field.value);
        if (field.number != LIMITS && field.number != COUNTS)
            continue;
        bool is_limit = field.number == LIMITS;
        for (uint64_t bits; wire_next_repeated(&reader, &field, WIRE_FIXED64, &bits);) {
            size_t at = is_limit ? limits++ : counts++;
            if (at == HISTOGRAM_MAX_BUCKETS)
                return false;
            if (at == histogram->buckets.count)
                VECTOR_ADD(&histogram->buckets);
            struct histogram_bucket *bucket = &histogram->buckets.items[at];
            *(is_limit ? &bucket->width : &bucket->count) = wire_double(bits);
        }
    }
    close_edges(histogram);
    return !reader.damaged && limits == counts;
}

static bool decode_tf_tensor(struct histogram *histogram, struct span bytes)
{
    struct tf_tensor tensor;
    if (!tf_tensor_decode(&tensor, bytes) || tensor.shape.rank != 2 || tensor.shape.dims[1] != 3 ||
        tensor.shape.dims[0] > HISTOGRAM_MAX_BUCKETS)
        return false;
    double *numbers = xcalloc(tensor.count + 1, sizeof *numbers);
    bool ok = tf_tensor_numbers(&tensor, numbers);
    for (const double *row = numbers; ok && row < numbers + tensor.count; row += 3)
        VECTOR_PUSH(&histogram->buckets, (struct histogram_bucket){ row[0], row[1] - row[0], row[2] });
    if (ok && tensor.count) {
        histogram->min = numbers[0];
        histogram->max = numbers[tensor.count - 2];
    }
    free(numbers);
    return ok;
}

bool histogram_decode(struct histogram *histogram, enum value_form form, struct span bytes)
{
    histogram->min = histogram->max = 0;
    histogram->buckets.count = 0;
    if (form == FORM_HISTOGRAM)
        return decode_mindspore(histogram, bytes);
    return form == FORM_TF_HISTOGRAM ? decode_tf(histogram, bytes) : decode_tf_tensor(histogram, bytes);
}
