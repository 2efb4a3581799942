/* Whatever an expression says, evaluating it reads only its tensors' own elements. */
#include "streams/expression/evaluation.h"
#include "streams/expression/summary.h"
#include "test/fuzz/fuzz.h"

enum { MOST_ELEMENTS = 4096, MOST_TURNS = 200 };

/* The length of a name chooses its tensor. */
static struct tensor *tensor_named(struct arena *arena, struct span name)
{
    static const struct {
        enum datatype type;
        struct shape shape;
    } kinds[] = {
        { DT_FLOAT32, { 0 } },        { DT_FLOAT16, { 2, { 3, 4 } } }, { DT_INT64, { 1, { 4 } } },
        { DT_BOOL, { 2, { 3, 1 } } }, { DT_UINT64, { 2, { 0, 4 } } },
    };
    size_t kind = name.len % COUNT_OF(kinds);
    struct blob *data = blob_new();
    struct error err;
    for (size_t i = 0; i < shape_count(&kinds[kind].shape) * datatype_size(kinds[kind].type); i++)
        blob_add(data, (struct span){ &(char){ (char)(i * 126) }, 1 });
    struct tensor *tensor = tensor_new(kinds[kind].type, &kinds[kind].shape, data, NULL, &err);
    tensor_release(tensor_pin_in(arena, tensor));
    return tensor;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct expression expression;
    struct error err;
    if (!expression_parse(&expression, (struct span){ (const char *)data, size }, &err))
        return 0;
    struct arena arena = { 0 };
    for (size_t i = 0; i < expression.count; i++)
        if (expression.steps[i].kind == STEP_TENSOR)
            expression.steps[i].tensor = tensor_named(&arena, expression.steps[i].text);
    struct evaluation evaluation = { &arena, &expression };
    for (size_t turn = 0; turn < MOST_TURNS && evaluation_step(&evaluation, &err) == AGAIN;)
        turn++;
    if (evaluation.result && term_count(evaluation.result) <= MOST_ELEMENTS) {
        struct summary *summary = summary_new(&arena, evaluation.result, (struct summary_options){ 5, 2 });
        while (summary_step(summary) == AGAIN)
            continue;
    }
    arena_release(&arena);
    return 0;
}
