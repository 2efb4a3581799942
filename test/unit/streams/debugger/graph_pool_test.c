#include "streams/debugger/graph_pool.h"

#include "base/buffer.h"
#include "test/unit/unit.h"

enum { RANKS = 12, VARIANTS = 4, ROUNDS = 200 };

/* Each has its name, field 2, several times. The last one counts, so one is the beginning of another. */
static const char *const BYTES[VARIANTS] = { "\x12\x01g", "\x12\x01g\x12\x02gh", "\x12\x01g\x12\x02gi",
                                             "\x12\x01k" };
static const char *const NAMES[VARIANTS] = { "g", "gh", "gi", "k" };

TEST(uploads_in_any_order_and_pieces_get_their_own_graph_and_share_equal_ones)
{
    uint32_t seed = 18;
    for (int round = 0; round < ROUNDS; round++) {
        struct graph_pool pool = { RANKS };
        struct graph_upload uploads[RANKS] = { 0 };
        struct graph *built[RANKS] = { 0 };
        struct error err;
        for (size_t left = RANKS; left;) {
            seed = seed * 1664525 + 1013904223;
            size_t id = (seed >> 8) % RANKS;
            struct span rest = span_of(BYTES[id % VARIANTS]);
            if (built[id])
                continue;
            span_take(&rest, uploads[id].offset);
            if (rest.len) {
                assert_true(
                    graph_pool_add_bytes(&pool, &uploads[id], span_take(&rest, 1 + (seed >> 20) % 4), &err));
                continue;
            }
            assert_true(graph_pool_end_bytes(&pool, &uploads[id], &err));
            while (graph_pool_build(&pool, &uploads[id], 0, &built[id], &err) == AGAIN)
                continue;
            graph_pool_free_upload(&uploads[id]);
            left--;
        }
        graph_pool_clear(&pool);
        for (size_t id = 0; id < RANKS; id++) {
            assert_true(span_is(graph_name(built[id]), NAMES[id % VARIANTS]));
            assert_ptr_equal(built[id], built[id % VARIANTS]);
        }
        for (size_t id = 0; id < RANKS; id++)
            graph_release(built[id]);
    }
}
