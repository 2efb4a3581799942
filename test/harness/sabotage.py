"""Makes one of the client's functions raise, as a bug in it would."""

import _thread
import collections
import contextlib
import functools
import inspect
import sys
from pathlib import Path
from unittest import mock

import stepscope

PACKAGE = str(Path(stepscope.__file__).parent)
# These are the guard itself, or stand between it and the job. They hold no logic that could go wrong.
_SHELLS = {
    "guard.py": {"__init__", "run", "fail", "is_from_signal_handler"},
    "waits.py": {"wait"},
    "faults.py": {"_hand_over", "remove"},
    "patches.py": {"run", "around", "wrapper", "callback"},
    "call_logger.py": {"__torch_function__"},
    "screen.py": {"wrapper", "call_function", "__torch_dispatch__"},
    "hooks.py": {"compile"},
    "warning_lines.py": {"show"},
    "skipping.py": {"give_back"},
    "staging.py": {"__torch_function__"},
    "exits.py": {"exit"},
    "attachment.py": {"__init__", "__enter__", "__exit__", "detach"},
}
_CACHED = type(functools.cache(len))


class Sabotage(Exception):
    pass


def name_of(code):
    """None for a function that is not ours to break."""
    if not code.co_filename.startswith(PACKAGE) or not code.co_flags & inspect.CO_OPTIMIZED:
        return None
    is_shell = code.co_name in _SHELLS.get(Path(code.co_filename).name, ())
    is_comprehension = code.co_name.endswith(("comp>", "expr>"))
    place = code.co_filename[len(PACKAGE) + 1 :]
    return None if is_shell or is_comprehension else f"{place}:{code.co_firstlineno}:{code.co_name}"


def _documented():
    """As the methods of a protocol are."""


def _left_open(): ...


def all_functions(*folders):
    files = [file for folder in folders for file in Path(PACKAGE, folder).rglob("*.py")]
    codes = [compile(file.read_text(), str(file), "exec") for file in files]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
    declarations = {each.co_code for each in (_documented.__code__, _left_open.__code__)}
    return {name_of(code) for code in codes if code.co_code not in declarations} - {None}


@contextlib.contextmanager
def sabotage(victim=None, call=1):
    """Yields the count of calls to each function, on this thread and on those that the client starts."""
    calls, names, start = collections.Counter(), {}, _thread.start_new_thread

    def on_event(frame, event, _):
        if event == "call":
            code = frame.f_code
            name = names[code] if code in names else names.setdefault(code, name_of(code))
            if name and not (code.co_flags & inspect.CO_GENERATOR and name in calls):
                calls[name] += 1
                if (name, calls[name]) == (victim, call):
                    raise Sabotage(name)

    def start_watched(function, args):
        return start(lambda: (sys.setprofile(on_event), function(*args)), ())

    for name, module in list(sys.modules.items()):
        for item in vars(module).values() if name.startswith("stepscope.pytorch") else ():
            if isinstance(item, _CACHED):
                item.cache_clear()
    with mock.patch("_thread.start_new_thread", start_watched):
        sys.setprofile(on_event)
        try:
            yield calls
        finally:
            sys.setprofile(None)
