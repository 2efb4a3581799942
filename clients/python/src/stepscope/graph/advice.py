"""What to do about a NaN or an infinity, by the operator that made it."""

from __future__ import annotations

from .nodes import INPUT, PARAMETER, Node

_SMALL = "such as 1e-8"
_FORWARD = {
    (INPUT,): "Mend or drop this sample where the data is loaded or prepared.",
    (PARAMETER,): "Look at how this parameter was initialised or loaded, and at what last wrote to it.",
    ("seed",): "Look at how the program computes the gradient that it passes to backward.",
    ("log", "log2", "log10", "log1p", "xlogy"): (
        f"Keep the input positive, with a floor {_SMALL}. For probabilities, use log_softmax or logsigmoid."
    ),
    ("sqrt", "rsqrt"): f"Keep the input positive, with a floor {_SMALL}.",
    (
        "div",
        "divide",
        "truediv",
        "rtruediv",
        "reciprocal",
    ): f"Keep the divisor away from zero, with a floor {_SMALL}.",
    (
        "exp",
        "exp2",
        "expm1",
        "cosh",
        "sinh",
    ): "Subtract the largest value first, or use logsumexp or softmax.",
    (
        "pow",
        "power",
    ): "Keep the base positive if the exponent is negative or a fraction, and the result in range.",
    ("acos", "asin", "atanh", "arccos", "arcsin"): "Clamp the input to just inside -1 and 1.",
    ("softmax", "log_softmax"): "Leave at least one finite value in each row: a mask must not cover it all.",
    ("mean", "var", "std", "nll_loss", "cross_entropy"): (
        "Skip this term when too few elements are left in it, as when all labels are ignored."
    ),
}
_BACKWARD = {
    ("sqrt", "rsqrt", "pow", "std", "norm", "log", "div", "atan2"): (
        "Keep the input away from zero, where the slope is infinite: add a small number before this call."
    ),
    ("acos", "asin", "atanh", "arccos", "arcsin"): "Clamp the input to just inside -1 and 1.",
}


def advise(node: Node, dtype: str) -> str:
    word = node.op if node.op in (INPUT, PARAMETER) else (node.forward or node).word.lower()
    for table in (_BACKWARD, _FORWARD) if node.forward else (_FORWARD,):
        for words, advice in table.items():
            if word in words:
                return advice
    if dtype == "float16":
        return "Compute this part in float32 or bfloat16, since float16 ends at 65,504."
    return "Keep this operator's inputs within the range where it is finite."
