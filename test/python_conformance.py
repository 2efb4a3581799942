"""Checks the Python library's watchpoints and statistics against a JSON file of vectors."""

import json
import math
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from stepscope.debugger.conditions import Condition, Subject, Watchpoint, evaluate
from stepscope.graph.arrays import Statistics

CONDITIONS = {
    Condition.OVERFLOW: "tensor_overflow weight_overflow gradient_exploding",
    Condition.OPERATOR_OVERFLOW: "operator_overflow",
    Condition.TOO_LARGE: "tensor_too_large weight_too_large gradient_too_large",
    Condition.TOO_SMALL: "tensor_too_small weight_too_small gradient_vanishing",
    Condition.ALL_ZERO: "tensor_all_zero",
    Condition.RANGE: "tensor_range activation_range",
    Condition.INITIALIZATION: "weight_initialization",
    Condition.CHANGE_TOO_LARGE: "weight_change_too_large",
    Condition.CHANGE_TOO_SMALL: "weight_change_too_small",
    Condition.NOT_CHANGED: "weight_not_changed",
}


def array(values, dtype):
    number = int if np.dtype(dtype).kind in "iub" else float
    return None if values is None else np.array([number(value) for value in values], dtype)


def agree(got, want):
    if isinstance(want, dict):
        return all(agree(got[key], want[key]) for key in want)
    if isinstance(want, list):
        return len(got) == len(want) and all(map(agree, got, want))
    if isinstance(got, float) and want is not None:
        return math.isclose(got, float(want), rel_tol=1e-9, abs_tol=1e-12)
    return got == want


def run_condition(vector):
    (condition,) = (kind for kind, names in CONDITIONS.items() if vector["condition"] in names.split())
    params = {param["name"]: float(param["value"]) for param in vector["params"]}
    previous = array(vector["previous"], vector.get("previous_dtype", vector["dtype"]))
    verdict = evaluate(
        Watchpoint(1, condition, params), Subject(array(vector["values"], vector["dtype"]), previous)
    )
    measures = [(name, *verdict.measures.get(name, (False, None))) for name in params]
    params = [dict(zip(("name", "hit", "actual_value"), measure)) for measure in measures]
    return {"hit": verdict.hit, "error_code": verdict.error_code, "params": params}


def run_statistics(vector):
    return asdict(Statistics.of(array(vector["values"], vector["dtype"])))


def main(path):
    vectors, failures = json.loads(Path(path).read_text()), 0
    for kind, run in (("conditions", run_condition), ("statistics", run_statistics)):
        wrong = [(vector, got) for vector in vectors[kind] if not agree(got := run(vector), vector["want"])]
        for vector, got in wrong:
            print(f"FAIL {kind} {vector['id']} ({vector['about']}): got {got}, want {vector['want']}")
        print(f"Python {kind}: {len(vectors[kind]) - len(wrong)} of {len(vectors[kind])} pass")
        failures += len(wrong)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
