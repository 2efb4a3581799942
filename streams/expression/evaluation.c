#include "streams/expression/evaluation.h"

#define MOST_STORED_BYTES (256 * MIB)

static struct term *pop(struct evaluation *evaluation)
{
    return evaluation->stack[--evaluation->depth];
}

static bool push(struct evaluation *evaluation, struct term *term)
{
    evaluation->stack[evaluation->depth++] = term;
    return term != NULL;
}

static bool begin_reduction(struct evaluation *evaluation, const struct expression_step *step,
                            struct error *err)
{
    size_t budget = MOST_STORED_BYTES - evaluation->stored_bytes;
    evaluation->reduction = reduction_new(evaluation->arena, step->reducer, pop(evaluation),
                                          step->has_axis ? &step->axis : NULL, &budget, err);
    evaluation->stored_bytes = MOST_STORED_BYTES - budget;
    return evaluation->reduction != NULL;
}

static bool perform(struct evaluation *evaluation, const struct expression_step *step, struct error *err)
{
    struct arena *arena = evaluation->arena;
    switch (step->kind) {
    case STEP_TENSOR:
        return push(evaluation, term_of_tensor(arena, step->tensor));
    case STEP_NUMBER:
        return push(evaluation, term_of_number(arena, step->type, step->number));
    case STEP_OPERATION: {
        struct term *y = step->operation < OP_NEGATE ? pop(evaluation) : NULL;
        return push(evaluation, term_combine(arena, step->operation, pop(evaluation), y, err));
    }
    case STEP_REDUCTION:
        return begin_reduction(evaluation, step, err);
    case STEP_SLICE:
        return term_slice(evaluation->stack[evaluation->depth - 1], step->text, err);
    default:
        term_transpose(evaluation->stack[evaluation->depth - 1]);
        return true;
    }
}

enum outcome evaluation_step(struct evaluation *evaluation, struct error *err)
{
    if (evaluation->reduction) {
        struct term *reduced = NULL;
        enum outcome outcome = reduction_step(evaluation->reduction, &reduced, err);
        if (outcome != DONE)
            return outcome;
        evaluation->reduction = NULL;
        push(evaluation, reduced);
    }
    while (!evaluation->reduction && evaluation->next < evaluation->expression->count)
        if (!perform(evaluation, &evaluation->expression->steps[evaluation->next++], err))
            return FAILED;
    if (!evaluation->reduction)
        evaluation->result = evaluation->stack[0];
    return outcome_if_done(evaluation->result);
}
