/* The CPU time of the tensor kernels on 256 MiB, and its ratio to the time of just reading that. */
#include <stdio.h>

#include "base/clock.h"
#include "streams/tensor/check.h"
#include "streams/tensor/comparison.h"
#include "streams/tensor/distance.h"
#include "test/unit/elements.h"

enum { SIZE = 256 * MIB, PERIOD = 256 };

static struct tensor *sample(enum datatype type, unsigned modulus)
{
    char period[PERIOD * 8];
    for (unsigned i = 0; i < PERIOD; i++)
        element_write(type, period, i, (int)(i % modulus) - 20);
    struct blob *data = blob_new();
    while (data->len < SIZE)
        blob_add(data, (struct span){ period, PERIOD * datatype_size(type) });
    return tensor_new(type, &(struct shape){ 1, { SIZE / datatype_size(type) } }, data, NULL,
                      &(struct error){ 0 });
}

static void just_read(const struct tensor *a, const struct tensor *b)
{
    (void)b;
    if (memchr(a->data->data, 0x7f, SIZE)) /* no sample holds this byte */
        abort();
}

static void statistics(const struct tensor *a, const struct tensor *b)
{
    (void)b;
    stats_add(&(struct stats){ a->type }, a->data->data, a->stats.count);
}

static void comparison(const struct tensor *a, const struct tensor *b)
{
    for (struct comparison each = comparison_begin(a, b, 0); comparison_step(&each) == AGAIN;)
        continue;
}

static void conditions(const struct tensor *a, const struct tensor *b)
{
    struct check *check = check_new(a->type, PAST_PRESENT, b->type);
    const char *names[] = { "abs_mean_gt", "range_percentage_gt", "abs_mean_update_ratio_gt" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct condition condition = { CONDITION_CHANGE_TOO_LARGE };
        condition_add(&condition, span_of(names[i]), 1);
        check_add_condition(check, &condition);
    }
    check_feed(check, a->data->data, b->data->data, a->stats.count);
    check_free(check);
}

static void distance(const struct tensor *a, const struct tensor *b)
{
    distance_add(&(struct distance){ a->type, b->type }, a->data->data, b->data->data, a->stats.count);
}

int main(void)
{
    const enum datatype types[] = { DT_FLOAT32, DT_FLOAT16, DT_BFLOAT16, DT_FLOAT64, DT_INT8, DT_INT64 };
    void (*const works[])(const struct tensor *, const struct tensor *) = { just_read, statistics, comparison,
                                                                            conditions, distance };
    printf("%-9s%18s%18s%18s%18s%18s\n", "", "read", "statistics", "comparison", "conditions", "distance");
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        struct tensor *a = sample(types[t], 61), *b = sample(types[t], 47);
        printf("%-9s", DATATYPES[types[t]].short_name);
        double floor = 0;
        for (size_t w = 0; w < COUNT_OF(works); w++) {
            double start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
            works[w](a, b);
            double spent = clock_read(CLOCK_PROCESS_CPUTIME_ID) - start;
            floor = w ? floor : spent;
            printf("%7.0f ms %6.1fx", spent * 1e3, spent / floor);
        }
        putchar('\n');
        tensor_release(a);
        tensor_release(b);
    }
}
