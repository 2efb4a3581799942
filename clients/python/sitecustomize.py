"""`stepscope run` puts this file on PYTHONPATH. It attaches the debugger once torch has been imported.

Every Python that the command starts runs it, so it imports nothing more until then. It also finds the library
that `run` has brought, which is not on the path, so that only its one name is taken.
"""

import os
import sys

_LIBRARY = os.environ.get("STEPSCOPE_LIBRARY", "")


def _find_in(folders, name):
    from importlib.machinery import PathFinder

    return PathFinder.find_spec(name, folders)


class _Library:
    """It outranks any that is installed, since it is of the same version as the server."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if not _LIBRARY or name.partition(".")[0] != "stepscope":
            return None
        spec = _find_in(path or [_LIBRARY], name)
        if sys.dont_write_bytecode and spec and spec.cached and spec.origin.startswith(_LIBRARY):
            _keep_bytecode(spec)
        return spec


def _keep_bytecode(spec):
    """The wish for none is about the job's files. Without it, we would be compiled in each run."""
    if not os.path.exists(spec.cached):
        import contextlib
        import py_compile

        with contextlib.suppress(OSError):  # the folder is named after its content, so it needs no check
            py_compile.compile(spec.origin, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)


class _SpareNumPy:
    """The last to be asked. PyTorch installs no NumPy, but pip puts one beside the command."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name != "numpy":
            return None
        prefix = os.path.dirname(os.path.dirname(os.environ.get("STEPSCOPE_PROGRAM", "")))
        python = f"python{sys.version_info[0]}.{sys.version_info[1]}{sys.abiflags}"
        return _find_in([f"{prefix}/{lib}/{python}/site-packages" for lib in ("lib", "lib64")], name)


def _attach():
    if sys.version_info < (3, 9):  # noqa: UP036
        return _tell(f"Python 3.9 or later is needed, and {sys.executable} is older")
    import gc

    was_collecting = gc.isenabled()
    gc.disable()  # our imports leave no garbage, and would bring the job's next full collection forward
    try:
        from stepscope.attachment import attach_for_run

        attach_for_run()
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "numpy":
            _tell(f"NumPy is not installed in {sys.executable}", "Install numpy in that environment.\n")
        else:
            _tell(f"the Python library does not load in {sys.executable} ({error})")
    finally:
        if was_collecting:
            gc.enable()


def _tell(reason, advice=""):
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
    sys.stderr.write(f"stepscope: {reason}, so this job is not watched.\n{advice}")


class _Loader:
    """Stands in for torch's loader until torch is run."""

    def __init__(self, loader):
        self._loader = loader

    def __getattr__(self, name):
        return getattr(self._loader, name)

    def exec_module(self, module):
        module.__loader__ = module.__spec__.loader = self._loader
        sys.meta_path.append(_SpareNumPy)  # torch looks for it only now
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
    paths = [os.path.abspath(path) for path in sys.path]
    here = os.path.dirname(os.path.abspath(__file__))
    later = paths[paths.index(here) :] if here in paths else paths
    spec = _find_in([path for path in later if path != here], "sitecustomize")
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        module = sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path[:0] = [_Library, _Finder]
_run_hidden_sitecustomize()
