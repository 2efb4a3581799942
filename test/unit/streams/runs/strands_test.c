#include "streams/runs/strands.h"

#include "test/unit/unit.h"

enum { FILES = 5, MOST_SAMPLES = 1500 };

static const char *const NAMES[FILES] = { "a", "b", "c", "d", "e" };

/* Steps mostly rise, and now and then repeat or go back. Each value is the sample's own number. */
static size_t write_randomly(struct tag *tag, struct log_file files[FILES], uint64_t *seed)
{
    int64_t steps[FILES] = { 0 };
    size_t count = 1 + unit_random(seed) % MOST_SAMPLES, file = 0;
    uint64_t calm = 2 + unit_random(seed) % 300;
    for (size_t i = 0; i < count; i++) {
        if (unit_random(seed) % calm == 0)
            file = unit_random(seed) % FILES;
        if (unit_random(seed) % calm == 0)
            steps[file] -= (int64_t)(unit_random(seed) % 3 ? unit_random(seed) % 200 : 0);
        else
            steps[file]++;
        struct sample sample = { steps[file], (double)i, { (double)i } };
        if (!tag_try_append(tag, &files[file], sample))
            tag_add(tag, &files[file], sample);
        if (unit_random(seed) % 100 == 0)
            tag_pack(tag);
    }
    return count;
}

static void check_strand(const struct strands *strands, size_t index, bool *is_seen)
{
    struct strand strand = strands_get(strands, index);
    assert_true(strand.first < strand.end);
    assert_int_equal(strand.is_superseded, strand.first < strands->superseded);
    int64_t previous = INT64_MIN;
    for (size_t number = strand.first; number < strand.end; number++) {
        struct sample sample = strands_at(strands, number), found;
        assert_int_equal(strands_which(strands, number), index);
        assert_false(is_seen[(size_t)sample.value]);
        is_seen[(size_t)sample.value] = true;
        assert_true(!strand.is_ordered || sample.step >= previous);
        assert_true(strands_find(strands, sample.step, &found) && found.step == sample.step);
        previous = sample.step;
    }
}

static void check_extremes(const struct strands *strands)
{
    struct sample least, greatest;
    struct value_range range = VALUE_RANGE_EMPTY;
    for (size_t number = strands->superseded; number < strands->count; number++) {
        range.least = MIN(range.least, strands_at(strands, number).value);
        range.greatest = MAX(range.greatest, strands_at(strands, number).value);
    }
    assert_true(strands_extremes(strands, &least, &greatest));
    assert_true(least.value == range.least && greatest.value == range.greatest);
}

TEST(every_sample_is_in_exactly_one_strand)
{
    uint64_t seed = 1;
    struct log_file files[FILES] = { 0 };
    for (size_t i = 0; i < FILES; i++)
        files[i].name = NAMES[i];
    for (int round = 0; round < 200; round++) {
        struct tag tag = { .kind = TAG_SCALAR };
        struct strands strands = { 0 };
        bool is_seen[MOST_SAMPLES] = { 0 };
        size_t count = write_randomly(&tag, files, &seed);
        strands_arrange(&strands, &tag);
        assert_int_equal(strands.count, count);
        assert_true(strands.latest.value == (double)(count - 1));
        assert_true(strands_get(&strands, 0).is_ordered && !strands_get(&strands, 0).is_superseded);
        for (size_t i = 0; i < strands.list.count; i++)
            check_strand(&strands, i, is_seen);
        check_extremes(&strands);
        strands_free(&strands);
        tag_clear(&tag);
    }
}
