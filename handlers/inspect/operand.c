#include "handlers/inspect/operand.h"

#include "handlers/debugger/wants.h"
#include "handlers/tensor/values.h"
#include "streams/inspect/probe.h"

enum { VIEW_NOW, VIEW_PREVIOUS, VIEW_DIFFERENCE };

enum outcome operand_read(struct inquiry *inquiry)
{
    struct operand *operand = (struct operand *)inquiry;
    struct expression *expression = &operand->expression;
    struct span name, text = request_query(inquiry->req, "expr");
    int view;
    operand->evaluation = (struct evaluation){ inquiry->arena, expression };
    if ((operand->is_expression = text.len))
        return expression_parse(expression, text, inquiry->err);
    if (!query_required(inquiry->req, "tensor", &name) ||
        !query_choice(inquiry->req, "view", "now|previous|difference", &view))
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
    struct inquiry *inquiry = &operand->inquiry;
    struct tensor_key *key = &operand->key;
    struct span name = step->text;
    *key = (struct tensor_key){ .slot = take_slot(&name), .is_previous = step->previous };
    enum outcome outcome = inquiry_find(inquiry, name, true, &key->ref);
    if (outcome != DONE)
        return outcome;
    name = node_name(key->ref.graph, key->ref.node);
    size_t slots = node_slot_count(key->ref.graph, key->ref.node);
    if (key->slot >= slots)
        return error_set(inquiry->err, &NO_SUCH_NODE, "%.*s has %zu output%s, so no slot %zu",
                         SPAN_ARGS(name), slots, slots == 1 ? "" : "s", key->slot);
    operand->has_past = probe_has_past(inquiry->session, inquiry->rank, *key);
    if (key->is_previous && !operand->has_past)
        return error_set(inquiry->err, &NO_PREVIOUS, "%.*s has no previous value: %s", SPAN_ARGS(name),
                         inquiry->rank->cache.step <= 1 ? "there is no earlier step"
                         : inquiry->session->kind == SESSION_DUMP
                             ? "it was not dumped at the step before"
                             : "only parameters keep one, and tensors that were looked at in that step");
    operand->is_found = true;
    return AGAIN;
}

/* Tensors are fetched and pinned one by one, so that they need not fit the cache together. */
enum outcome operand_fetch(struct inquiry *inquiry)
{
    struct operand *operand = (struct operand *)inquiry;
    if (!inquiry_hold_step(inquiry))
        return FAILED;
    struct expression_step *step = &operand->expression.steps[inquiry->at];
    if (step->kind == STEP_TENSOR) {
        if (!operand->is_found)
            return find_tensor(operand, step);
        enum outcome outcome = inquiry_await(
            inquiry, views_fetch(inquiry->session, inquiry->rank, LEVEL_VALUES, &operand->key, 1));
        if (outcome != DONE)
            return outcome;
        if (!(step->tensor = probe_take_values(inquiry->arena, inquiry->rank, operand->key, inquiry->err)))
            return FAILED;
        operand->is_found = false;
    }
    return done_if(++inquiry->at == operand->expression.count);
}

static bool are_alike(const struct tensor *a, const struct tensor *b)
{
    return a->type == b->type && shape_equal(&a->shape, &b->shape);
}

enum outcome operand_evaluate(struct inquiry *inquiry)
{
    struct operand *operand = (struct operand *)inquiry;
    const struct expression_step *steps = operand->expression.steps;
    if (operand->is_difference && !are_alike(steps[0].tensor, steps[1].tensor))
        return error_set(inquiry->err, &NO_PREVIOUS, "at the step before, it had another shape or type");
    if (!evaluation_step(&operand->evaluation, inquiry->err))
        return FAILED;
    if (!(operand->term = operand->evaluation.result))
        return AGAIN;
    return term_slice(operand->term, request_query(inquiry->req, "slice"), inquiry->err);
}

void operand_emit_head(struct operand *operand)
{
    struct buffer *out = inquiry_json(&operand->inquiry);
    struct graph_ref ref = operand->key.ref;
    emit_object(out, NULL);
    if (operand->is_expression) {
        emit_null(out, "name");
        emit_null(out, "graph_name");
    } else {
        emit_tensor_name(out, "name", node_name(ref.graph, ref.node), operand->key.slot);
        emit_span(out, "graph_name", graph_name(ref.graph));
    }
    emit_int(out, "step", operand->inquiry.step);
    emit_bool(out, "has_previous", !operand->is_expression && operand->has_past);
    emit_string(out, "dtype", DATATYPES[operand->term->type].short_name);
    emit_dims(out, "shape", operand->term->view.shape.dims, operand->term->view.shape.rank);
}
