"""What an equation of a jaxpr says of itself: its pass, its layer, its source, and the jaxprs inside it."""

from __future__ import annotations

import enum
import os
from types import CodeType
from typing import Any, NamedTuple

import jax
from jax.extend import core

from ..graph.nodes import clean_name
from ..places import Stack, choose_frames

_JAX = os.path.join(os.path.dirname(jax.__file__), "")
_API = tuple(os.path.join(_JAX, "_src", part) for part in ("numpy", "nn", "scipy", "random"))
_JIT = os.path.join(_JAX, "_src", "pjit.py")
_REMAT = "rematted_computation"  # the scope of a forward pass that the backward one repeats
_TRACERS = {"trace_to_jaxpr", "trace_to_jaxpr_dynamic"}
# Primitives that only call a jaxpr, and the parameter that holds it.
CALLS = {
    **dict.fromkeys(("jit", "pjit", "remat2", "checkpoint"), "jaxpr"),
    **dict.fromkeys(("closed_call", "call", "custom_jvp_call", "custom_vjp_call"), "call_jaxpr"),
}
_BODIES = {
    **CALLS,
    **{
        "scan": "jaxpr",
        "shard_map": "jaxpr",
        "xla_pmap": "call_jaxpr",
        "while": "body_jaxpr",
        "cond": "branches",
    },
}


class Pass(enum.IntEnum):
    NONE = 0  # outside jax.grad, as the optimizer is
    FORWARD = 1
    BACKWARD = 2


class Context(NamedTuple):
    """Where an equation stands, with all those that it is inside."""

    side: Pass = Pass.NONE
    scopes: tuple[str, ...] = ()
    frames: tuple[tuple[CodeType, int], ...] = ()  # innermost first, each with its instruction

    def enter_pass(self, equation: Any) -> Context:
        side, scopes = self.side, self.scopes
        for entry in equation.source_info.name_stack.stack:
            if type(entry).__name__ != "Transform":
                side = Pass.FORWARD if entry.name == _REMAT else side
                is_method = bool(scopes) and entry.name.startswith(f"{scopes[-1]}.")  # of a module of Flax's
                if not is_method and entry.name not in (_REMAT, "checkpoint"):
                    scopes += (clean_name(entry.name),)
            elif entry.name in ("jvp", "transpose"):
                side = max(side, Pass.FORWARD if entry.name == "jvp" else Pass.BACKWARD)
        return Context(side, scopes, self.frames)

    def enter(self, equation: Any) -> Context:
        """JAX reuses the jaxprs of its own and of jitted functions, so frames outside those may be stale."""
        traceback, is_outside = equation.source_info.traceback, False
        frames: list[tuple[CodeType, int]] = []
        for code, instruction in zip(*traceback.raw_frames()) if traceback else ():
            if not code.co_filename.startswith(_JAX) or code.co_filename.startswith(_API):
                frames.append((code, instruction))
                is_outside = False
            elif code.co_name in _TRACERS:
                if frames and all(each.co_filename.startswith(_JAX) for each, _ in frames):
                    break
                is_outside = True
            elif is_outside and code.co_filename == _JIT:
                break
        return self.enter_pass(equation)._replace(frames=tuple(dict.fromkeys((*frames, *self.frames))))

    @property
    def stack(self) -> Stack:
        own = (frame for frame in self.frames if not frame[0].co_filename.startswith(_JAX))
        return choose_frames((code.co_filename, _line_of(code, at)) for code, at in own)

    @property
    def sites(self) -> tuple[object, ...]:
        """What it shares with its backward pass, surest first. Under remat, the outer frames differ."""
        depth = next((at for at, it in enumerate(self.frames) if not it[0].co_filename.startswith(_JAX)), 0)
        inner, line = self.frames[: depth + 1], self.frames[depth : depth + 1]
        return (self.scopes, self.frames), (self.scopes, inner), (self.scopes, line), inner

    @property
    def function(self) -> str:
        """The function of JAX's that the program called, if the equation is one of several that it made."""
        name = ""
        for code, _ in self.frames:
            if not code.co_filename.startswith(_JAX):
                break
            name = code.co_name.strip("_") if code.co_name.isidentifier() else name
        return "" if name in ("op", "meth") else name  # an operator or a method of an array


def _line_of(code: CodeType, instruction: int) -> int:
    lines = (line for start, end, line in code.co_lines() if start <= instruction < end)
    return next(lines, None) or code.co_firstlineno


def is_literal(variable: object) -> bool:
    return isinstance(variable, core.Literal)


def opened(jaxpr: Any) -> Any:
    return jaxpr.jaxpr if isinstance(jaxpr, core.ClosedJaxpr) else jaxpr


def bodies(equation: Any) -> list[Any]:
    """The jaxprs whose inputs are the equation's last ones, and whose outputs are its outputs."""
    found = equation.params.get(_BODIES.get(equation.primitive.name), ())
    return [opened(each) for each in (found if isinstance(found, tuple) else [found])]
