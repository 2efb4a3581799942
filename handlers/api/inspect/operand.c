#include "handlers/api/inspect/operand.h"

#include "handlers/api/values.h"
#include "reactor/query.h"
#include "streams/inspect/probe.h"

enum { VIEW_NOW, VIEW_PREVIOUS, VIEW_DIFFERENCE };

enum outcome operand_read(struct staged_request *staged)
{
    struct operand *operand = (struct operand *)staged;
    struct expression *expression = &operand->expression;
    struct span name, text = request_query(staged->req, "expr");
    int64_t view = parameter_int(staged->req, "view");
    operand->evaluation = (struct evaluation){ staged->arena, expression };
    if ((operand->is_expression = text.len))
        return expression_parse(expression, text, staged->err);
    if (!query_required(staged->req, "tensor", &name))
        return FAILED;
    expression->steps[expression->count++] =
        (struct expression_step){ STEP_TENSOR, name, view == VIEW_PREVIOUS };
    if ((operand->is_difference = view == VIEW_DIFFERENCE)) {
        expression->steps[expression->count++] =
            (struct expression_step){ STEP_TENSOR, name, .previous = true };
        expression->steps[expression->count++] =
            (struct expression_step){ STEP_OPERATION, .operation = OP_SUBTRACT };
    }
    return DONE;
}

static enum outcome find_tensor(struct operand *operand, const struct expression_step *step)
{
    struct staged_request *staged = &operand->staged;
    struct tensor_key *key = &operand->key;
    struct span name = step->text;
    *key = (struct tensor_key){ .slot = staged_take_slot(&name), .is_previous = step->previous };
    enum outcome outcome = staged_find(staged, name, true, &key->ref);
    if (outcome != DONE)
        return outcome;
    name = node_name(key->ref.graph, key->ref.node);
    size_t slots = node_slot_count(key->ref.graph, key->ref.node);
    if (key->slot >= slots)
        return error_set(staged->err, &NO_SUCH_NODE, "%.*s has %zu output%s, so no slot %zu", SPAN_ARGS(name),
                         slots, slots == 1 ? "" : "s", key->slot);
    operand->has_past = probe_has_past(staged->session, staged->rank, *key);
    if (key->is_previous && !operand->has_past)
        return error_set(staged->err, &NO_PREVIOUS, "%.*s has no previous value: %s", SPAN_ARGS(name),
                         staged->rank->cache.step <= 1 ? "there is no earlier step"
                         : staged->session->traits->is_recorded
                             ? "it was not dumped at the step before"
                             : "only parameters keep one, and tensors that were looked at in that step");
    operand->is_found = true;
    return AGAIN;
}

/* Tensors are fetched and pinned one by one, so that they need not fit the cache together. */
enum outcome operand_fetch(struct staged_request *staged)
{
    struct operand *operand = (struct operand *)staged;
    if (!staged_hold_step(staged))
        return FAILED;
    struct expression_step *step = &operand->expression.steps[staged->at];
    if (step->kind == STEP_TENSOR) {
        if (!operand->is_found)
            return find_tensor(operand, step);
        enum outcome outcome =
            staged_await(staged, views_fetch(staged->session, staged->rank, LEVEL_VALUES, &operand->key, 1));
        if (outcome != DONE)
            return outcome;
        if (!(step->tensor = probe_take_values(staged->arena, staged->rank, operand->key, staged->err)))
            return FAILED;
        operand->is_found = false;
    }
    return outcome_if_done(++staged->at == operand->expression.count);
}

static bool are_alike(const struct tensor *a, const struct tensor *b)
{
    return a->type == b->type && shape_equal(&a->shape, &b->shape);
}

enum outcome operand_evaluate(struct staged_request *staged)
{
    struct operand *operand = (struct operand *)staged;
    const struct expression_step *steps = operand->expression.steps;
    if (operand->is_difference && !are_alike(steps[0].tensor, steps[1].tensor))
        return error_set(staged->err, &NO_PREVIOUS, "at the step before, it had another shape or type");
    enum outcome outcome = evaluation_step(&operand->evaluation, staged->err);
    if (outcome != DONE)
        return outcome;
    operand->term = operand->evaluation.result;
    return term_slice(operand->term, request_query(staged->req, "slice"), staged->err);
}

void operand_emit_head(struct operand *operand)
{
    struct buffer *out = staged_json(&operand->staged);
    struct graph_ref ref = operand->key.ref;
    emit_object(out, NULL);
    if (operand->is_expression) {
        emit_null(out, "name");
        emit_null(out, "graph_name");
    } else {
        values_emit_name(out, "name", node_name(ref.graph, ref.node), operand->key.slot);
        emit_span(out, "graph_name", graph_name(ref.graph));
    }
    emit_int(out, "step", operand->staged.step);
    emit_bool(out, "has_previous", !operand->is_expression && operand->has_past);
    emit_string(out, "dtype", DATATYPES[operand->term->type].short_name);
    values_emit_dims(out, "shape", operand->term->view.shape.dims, operand->term->view.shape.rank);
}
