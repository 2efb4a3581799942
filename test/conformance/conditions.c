/* Runs a file of test vectors for watchpoint conditions and statistics against streams/tensor/. */
#include <jansson.h>
#include <stdio.h>

#include "streams/tensor/check.h"
#include "test/unit/elements.h"

/* A REST id has the kind of the first of these that it holds. */
static const struct {
    const char *words;
    enum condition_kind kind;
} KINDS[] = {
    { "overflow", CONDITION_OVERFLOW },
    { "exploding", CONDITION_OVERFLOW },
    { "initialization", CONDITION_INITIALIZATION },
    { "change_too_large", CONDITION_CHANGE_TOO_LARGE },
    { "change_too_small", CONDITION_CHANGE_TOO_SMALL },
    { "too_large", CONDITION_TOO_LARGE },
    { "too_small", CONDITION_TOO_SMALL },
    { "vanishing", CONDITION_TOO_SMALL },
    { "all_zero", CONDITION_ALL_ZERO },
    { "not_changed", CONDITION_NOT_CHANGED },
    { "range", CONDITION_RANGE },
};

static const char *text_at(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static long double number_of(json_t *json)
{
    if (json_is_string(json))
        return strtold(json_string_value(json), NULL);
    return json_is_boolean(json) ? json_is_true(json) : json_is_null(json) ? NAN : json_number_value(json);
}

static bool is_equal(json_t *object, const char *key, long double got)
{
    return json_object_get(object, key) && number_of(json_object_get(object, key)) == got;
}

static bool is_near(json_t *object, const char *key, long double got)
{
    long double want = number_of(json_object_get(object, key));
    return want == got || (isnan(want) && isnan(got)) || fabsl(got - want) <= MAX(1e-12, 1e-9 * fabsl(want));
}

/* Repeating the elements changes no measure, and brings short vectors to the vector kernels. */
static struct tensor *tensor_from(struct arena *arena, const char *type, json_t *list, size_t repeats)
{
    size_t count = json_array_size(list) * repeats;
    long double *values = arena_alloc(arena, count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = number_of(json_array_get(list, i / repeats));
    return tensor_of(arena, datatype_named(span_of(type)), (struct shape){ 1, { (int64_t)count } }, values);
}

static struct condition condition_from(json_t *vector)
{
    struct condition condition = { 0 };
    for (size_t i = 0; i < COUNT_OF(KINDS) && !condition.kind; i++)
        if (strstr(text_at(vector, "condition"), KINDS[i].words))
            condition.kind = KINDS[i].kind;
    size_t i;
    json_t *each;
    json_array_foreach (json_object_get(vector, "params"), i, each)
        condition_add(&condition, span_of(text_at(each, "name")),
                      (double)number_of(json_object_get(each, "value")));
    return condition;
}

static bool passes_condition(struct arena *arena, json_t *vector, size_t repeats)
{
    const char *type = text_at(vector, "dtype"), *previous_type = text_at(vector, "previous_dtype");
    json_t *before = json_object_get(vector, "previous"), *want = json_object_get(vector, "want"), *each;
    struct tensor *x = tensor_from(arena, type, json_object_get(vector, "values"), repeats);
    struct tensor *p = tensor_from(arena, previous_type ? previous_type : type, before, repeats);
    enum check_past past = p->stats.count == x->stats.count ? PAST_PRESENT : PAST_OTHER_SIZE;
    struct check *check = check_new(x->type, json_is_array(before) ? past : PAST_MISSING, p->type);
    struct condition condition = condition_from(vector);
    size_t number = check_add_condition(check, &condition), i;
    check_feed(check, tensor_address(x, 0), tensor_address(p, 0), x->stats.count);
    struct verdict verdict = check_verdict(check, number);
    check_free(check);
    bool good = is_equal(want, "hit", verdict.hit) && is_equal(want, "error_code", verdict.error_code);
    json_array_foreach (json_object_get(want, "params"), i, each)
        good = good && i < condition.count && is_equal(each, "hit", verdict.parameters[i].hit) &&
               is_near(each, "actual_value", verdict.parameters[i].actual_value);
    return good;
}

static bool passes_statistics(struct arena *arena, json_t *vector, size_t repeats)
{
    struct stats got =
        tensor_from(arena, text_at(vector, "dtype"), json_object_get(vector, "values"), repeats)->stats;
    json_t *want = json_object_get(vector, "want");
    const char *names[] = { "count",      "nan_count",      "neg_inf_count", "pos_inf_count",
                            "zero_count", "neg_zero_count", "pos_zero_count" };
    uint64_t counts[] = {
        got.count, got.nan, got.neg_inf, got.pos_inf, got.zero, got.negative, got.positive
    };
    bool good = is_equal(want, "is_bool", got.type == DT_BOOL) && is_near(want, "max_value", got.max) &&
                is_near(want, "min_value", got.min) && is_near(want, "avg_value", stats_mean(&got));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        good = good && is_equal(want, names[i], (long double)counts[i] / repeats);
    return good;
}

static bool run_list(json_t *file, const char *list, bool (*passes)(struct arena *, json_t *, size_t))
{
    size_t i, passed = 0, total = json_array_size(json_object_get(file, list));
    json_t *vector;
    json_array_foreach (json_object_get(file, list), i, vector) {
        struct arena arena = { 0 };
        if (passes(&arena, vector, 1) && passes(&arena, vector, 8))
            passed++;
        else
            printf("FAIL %s %zu: %s\n", list, i + 1, text_at(vector, "about"));
        arena_release(&arena);
    }
    printf("%s: %zu of %zu vectors pass\n", list, passed, total);
    return total && passed == total;
}

int main(int argc, char **argv)
{
    json_error_t error = { .text = "usage: conditions VECTORS.json" };
    json_t *file = argc == 2 ? json_load_file(argv[1], JSON_DECODE_INT_AS_REAL, &error) : NULL;
    if (!file) {
        fprintf(stderr, "%s\n", error.text);
        return 2;
    }
    bool conditions = run_list(file, "conditions", passes_condition);
    bool statistics = run_list(file, "statistics", passes_statistics);
    json_decref(file);
    return !conditions || !statistics;
}
