/* What a tensor route computes on. A tensor in one of its views is a short expression like any other. */
#pragma once

#include "handlers/api/inspect/staged.h"
#include "streams/expression/evaluation.h"

/* The first member of each tensor route's state. */
struct operand {
    struct staged_request staged;
    struct term *term; /* sliced; set by the last of OPERAND_STAGES */

    bool is_expression, is_difference;
    struct tensor_key key; /* of the tensor that is being fetched, and then of the last */
    bool is_found;
    bool has_past;
    struct expression expression;
    struct evaluation evaluation;
};

stage operand_read, operand_fetch, operand_evaluate;

#define OPERAND_STAGES operand_read, operand_fetch, operand_evaluate

/* Opens the reply with "name", "graph_name", "step", "has_previous", "dtype" and "shape". */
void operand_emit_head(struct operand *operand);
