#include "base/arena.h"
#include "base/blob.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/task.h"
#include "test/unit/unit.h"

TEST(a_map_agrees_with_a_plain_array)
{
    enum { KEYS = 500 };
    uint32_t keys[KEYS];
    size_t values[KEYS] = { 0 }, count = 0;
    struct map map = { 0 };
    uint64_t seed = 1;
    for (size_t round = 1; round < 50000; round++) {
        size_t i = unit_random(&seed) % KEYS;
        keys[i] = (uint32_t)i;
        struct span key = { (const char *)&keys[i], sizeof keys[i] };
        const struct map_entry *entry = map_find(&map, key);
        assert_int_equal(entry ? entry->index : 0, values[i]);
        count -= values[i] != 0;
        if ((values[i] = unit_random(&seed) % 2 ? round : 0))
            map_insert(&map, key, NULL)->index = round;
        else
            map_remove(&map, key);
        assert_int_equal(map.count, count += values[i] != 0);
    }
    map_free(&map);
}

static bool is_below(void *number, void *limit)
{
    return *(int *)number < *(int *)limit;
}

TEST(a_map_still_finds_what_it_retains)
{
    int numbers[500];
    struct map map = { 0 };
    for (int i = 0; i < 500; i++) {
        numbers[i] = i;
        map_insert(&map, (struct span){ (const char *)&numbers[i], sizeof i }, NULL)->pointer = &numbers[i];
    }
    for (int limit = 500; limit >= 0; limit -= 250) {
        map_retain(&map, is_below, &limit);
        assert_int_equal(map.count, limit);
        for (int i = 0; i < 500; i++)
            assert_ptr_equal(map_get(&map, (struct span){ (const char *)&i, sizeof i }),
                             i < limit ? &numbers[i] : NULL);
    }
}

TEST(a_heap_gives_the_least_first)
{
    struct heap heap = { 0 };
    uint64_t seed = 2;
    for (int i = 0; i < 1000; i++)
        heap_push(&heap, unit_random(&seed) % 300);
    for (uint32_t last = 0, next; heap.ids.count; last = next)
        assert_true((next = heap_pop(&heap)) >= last);
    heap_free(&heap);
}

static void double_it(void *number)
{
    *(int *)number *= 2;
}

static void add_one(void *number)
{
    *(int *)number += 1;
}

TEST(an_arena_keeps_to_its_limit_and_cleans_up_the_latest_first)
{
    struct arena arena = { .limit = 100 * KIB };
    int number = 0;
    arena_defer(&arena, double_it, &number);
    arena_defer(&arena, add_one, &number);
    assert_non_null(arena_try_alloc(&arena, 60, KIB));
    assert_null(arena_try_alloc(&arena, 60, KIB));
    assert_null(arena_try_alloc(&arena, SIZE_MAX / 2, 4));
    arena_release(&arena);
    assert_int_equal(number, 2);
    assert_non_null(arena_try_alloc(&arena, 60, KIB));
    arena_release(&arena);
}

TEST(a_blob_keeps_its_bytes_as_it_grows_into_a_mapping)
{
    enum { COUNT = 1 << 20 };
    struct blob *blob = blob_new();
    for (uint64_t i = 0; i < COUNT; i++)
        assert_true(blob_add(blob, (struct span){ (const char *)&i, sizeof i }));
    assert_false(blob_reserve(blob, (size_t)1 << 60));
    for (uint64_t i = 0; i < COUNT; i += 997)
        assert_int_equal(((const uint64_t *)(const void *)blob->data)[i], i);
    blob_release(blob);
}

static void do_nothing(struct task *task)
{
    (void)task;
}

TEST(woken_tasks_run_later_and_in_order)
{
    struct scheduler scheduler = { 0 };
    struct task_line waiters = { 0 };
    struct task tasks[] = { { "a", do_nothing, &scheduler },
                            { "b", do_nothing, &scheduler },
                            { "c", do_nothing, &scheduler } };
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        task_wait(&tasks[i], &waiters);
    assert_null(task_run_next(&scheduler));
    task_wake_all(&waiters);
    task_cancel(&tasks[1]);
    assert_string_equal(task_run_next(&scheduler), "a");
    assert_string_equal(task_run_next(&scheduler), "c");
    assert_null(task_run_next(&scheduler));
}
