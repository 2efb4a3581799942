#include "streams/profiler/turn.h"

#include "base/emit.h"
#include "base/task.h"
#include "test/unit/unit.h"

static bool emit_sums(struct turn *turn, const struct json_node *lists)
{
    emit_array(turn->out, NULL);
    TURN_EACH (turn, list, lists, return false) {
        double *sum = TURN_STATE(turn, double);
        emit_array(turn->out, NULL);
        TURN_EACH (turn, item, list, return false)
            emit_double(turn->out, NULL, *sum += json_index_number(item));
        emit_array_end(turn->out);
    }
    emit_array_end(turn->out);
    return true;
}

TEST(a_function_cut_short_anywhere_writes_what_it_would_have)
{
    struct json_index json = { 0 };
    const struct json_node *lists =
        json_index_parse_all(&json, SPAN("[[1,2,3,4,5],[],[6],[7,8,9,10,11,12,13,14,15]]"));
    for (unsigned phase = 0; phase < 8; phase++) {
        struct arena arena = { 0 };
        struct buffer out = { 0 };
        struct turn turn = { &arena, &out, .steps = phase };
        size_t runs = 0;
        do {
            turn_begin(&turn);
            while (task_has_time())
                continue;
            runs++;
        } while (!emit_sums(&turn, lists));
        assert_true(runs >= 3);
        assert_span_is(buffer_span(&out),
                       "[[1.0,3.0,6.0,10.0,15.0],[],[6.0],[7.0,15.0,24.0,34.0,45.0,57.0,70.0,84.0,99.0]]");
        buffer_free(&out);
        arena_release(&arena);
    }
    json_index_free(&json);
}
