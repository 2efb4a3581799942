"""`stepscope run` puts this file on PYTHONPATH. It attaches the debugger once torch has been imported.

Every Python that the command starts runs it, so it imports nothing more until then.
"""

import os
import sys


def _attach():
    try:
        from stepscope.attachment import attach_for_run

        attach_for_run()
    except Exception as error:
        name = getattr(error, "name", None)
        cause = "is not installed" if name == "stepscope" else f"does not load ({error})"
        _tell(f"the Python library {cause} in {sys.executable}")


def _tell(reason):
    """As stepscope/transport/mailbox.py would. Only the job's first process says it aloud."""
    import json

    try:
        status = os.path.join(os.environ["STEPSCOPE_MAILBOX"], "unwatched")
        with open(f"{status}.told", "x"), open(status, "w") as file:
            json.dump({"gap": reason}, file)
        os.rename(status, f"{status}.jsonl")
    except FileExistsError:
        return
    except (KeyError, OSError):
        pass
    sys.stderr.write(
        f"stepscope: {reason}, so this job is not watched.\n"
        f"Install it from stepscope's source with: {sys.executable} -m pip install ./clients/python\n"
    )


class _Loader:
    """Stands in for torch's loader until torch is run."""

    def __init__(self, loader):
        self._loader = loader

    def __getattr__(self, name):
        return getattr(self._loader, name)

    def exec_module(self, module):
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        if _Finder in sys.meta_path:
            sys.meta_path.remove(_Finder)
            _attach()


class _Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "torch":
            return None
        for finder in sys.meta_path[sys.meta_path.index(_Finder) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = _Loader(spec.loader)
                return spec
        return None


def _run_hidden_sitecustomize():
    """Python runs only the first sitecustomize on its path, which is this one."""
    from importlib.machinery import PathFinder

    paths = [os.path.abspath(path) for path in sys.path]
    here = os.path.dirname(os.path.abspath(__file__))
    later = paths[paths.index(here) :] if here in paths else paths
    spec = PathFinder.find_spec("sitecustomize", [path for path in later if path != here])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, _Finder)
_run_hidden_sitecustomize()
