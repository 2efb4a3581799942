"""The parts of PyTorch that we need and that it does not promise to keep. A missing one fails this import."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

_C: Any = torch._C

count_function_modes = _C._len_torch_function_stack
function_mode_at = _C._get_function_stack_at
push_function_mode = _C._push_on_torch_function_stack
pop_function_mode = _C._pop_torch_function_stack
without_function_modes = _C.DisableTorchFunction
no_torch_function = _C._disabled_torch_function_impl
without_dispatch_modes: Any = _disable_current_modes
with_function_modes = _C._EnableTorchFunction
count_dispatch_modes = _C._len_torch_dispatch_stack
is_profiling = _C._autograd._profiler_enabled
profiler: Any = torch.autograd.profiler  # its flag is of any thread, and far quicker to read
enable_record_function = _C._autograd._enable_record_function
is_tracing = _C._is_tracing
inside_functorch = _C._are_functorch_transforms_active

current_autograd_node = _C._current_autograd_node
next_sequence_number = _C._autograd._get_sequence_nr  # autograd numbers its nodes as it makes them
_set_versions = _C._autograd._unsafe_set_version_counter
_is_any_autocast_enabled = _C._is_any_autocast_enabled
AUTOCAST_DEVICES = [
    kind
    for kind in ("cpu", "cuda", "xpu", "mps", "hpu", "xla", "ipu", "mtia", "maia", "privateuseone")
    if _C._is_autocast_available(kind)
]
_BUILT_ACCELERATORS: tuple[Any, ...] = tuple(
    module for module in (torch.cuda, torch.xpu, torch.mtia) if module._is_compiled()
)
_top_saved_tensor_hooks = getattr(_C._autograd, "_top_saved_tensors_default_hooks", lambda _: None)
storage_address: Callable[[torch.Tensor], int] = _C._storage_address
set_grad_enabled = _C._set_grad_enabled
foreach_norm = torch._foreach_norm
foreach_copy = torch._foreach_copy_
set_frame_evaluator = _C._dynamo.eval_frame.set_eval_frame
is_compiling = torch.compiler.is_dynamo_compiling
set_stance = torch.compiler.set_stance


def take_function_modes() -> list[Any]:
    """Empties the stack, and gives it from the bottom up."""
    return [pop_function_mode() for _ in range(count_function_modes())][::-1]


def push_function_modes(modes: Iterable[Any]) -> None:
    for mode in modes:
        push_function_mode(mode)


def only_forwards(module_call: Any) -> bool:
    """This `Module.__call__` is PyTorch's own, which does no more than choose what to call."""
    return getattr(getattr(module_call, "__code__", None), "co_names", ()) == (
        "_compiled_call_impl",
        "_call_impl",
    )


def is_any_autocast_enabled() -> bool:
    """In older releases, PyTorch's own answer leaves out Apple's GPUs."""
    return _is_any_autocast_enabled() or (_C._has_mps and torch.is_autocast_enabled("mps"))


def accelerators() -> list[Any]:
    """The modules of those that the job has used. Asking about any other would start it up."""
    added: Any = vars(torch).get(_C._get_privateuse1_backend_name())
    modules = (*_BUILT_ACCELERATORS, added) if hasattr(added, "is_initialized") else _BUILT_ACCELERATORS
    return [module for module in modules if module.is_initialized()]


def uses_accelerator() -> bool:
    return bool(accelerators())


def saved_tensor_hooks() -> tuple[Any, Any] | None:
    """Those in force, which PyTorch tells since 2.8. A checkpoint's serve for one pass only."""
    hooks: tuple[Any, Any] | None = _top_saved_tensor_hooks(False)
    return None if not hooks or getattr(hooks[0], "__module__", "") == "torch.utils.checkpoint" else hooks


def is_capturing() -> bool:
    """A CUDA graph is being captured, which a read of the device would break."""
    return torch.cuda._initialized and torch.cuda.is_current_stream_capturing()


def is_autograd_compiled() -> bool:
    """It would trace a hook of ours into the job's graph."""
    return bool(
        getattr(sys.modules.get("torch._dynamo.compiled_autograd"), "compiled_autograd_enabled", False)
    )


def version_restorer(tensor: torch.Tensor) -> Callable[[], None]:
    if torch.__version__ < "2.7.0a0":
        return functools.partial(_set_versions, tensor, tensor._version)
    return functools.partial(_set_versions, (tensor,), (tensor._version,))


def skip_frames(function: Any) -> None:
    """Keeps torch.compile from compiling this function by itself. What it calls is still compiled."""
    _skip_code(function.__code__)


@functools.cache
def _skip_code(code: CodeType) -> None:
    frames = _C._dynamo.eval_frame
    if hasattr(frames, "skip_code"):
        frames.skip_code(code)
    else:
        strategy = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.DEFAULT)
        frames.set_code_exec_strategy(code, strategy)


def _has_frame_evaluator() -> bool:
    """In PyTorch 2.6, `get_eval_frame_callback` gives up a reference that it does not own."""
    evaluator = set_frame_evaluator(None)
    set_frame_evaluator(evaluator)
    return evaluator is not None


skip_frames(_has_frame_evaluator)

# While one of these gives a true value, a call has more to it than its function and arguments.
UNUSUAL_STATES = (
    *(_has_frame_evaluator, count_function_modes, inside_functorch, is_tracing, is_capturing),
    *(_is_any_autocast_enabled, functools.partial(_top_saved_tensor_hooks, False)),
)
