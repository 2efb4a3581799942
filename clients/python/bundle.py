"""Makes the library whole: the packages that it needs go inside it, where they are no job's concern.

usage: bundle.py OUTPUT.c [EXTENSION]    writes it as C, for `stepscope run` to bring along
"""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("h2", "hpack", "hyperframe", "tomli")  # taken from the Python that runs this
_HOME = "stepscope._bundled"
_NAMES = "|".join(PACKAGES)
_IMPORTS = {
    rf"from ({_NAMES})\b": rf"from {_HOME}.\2",
    rf"import ({_NAMES})(\.[\w.]+)$": rf"import {_HOME}.\2\3; from {_HOME} import \2",
    rf"import ({_NAMES})( as \w+)?$": rf"from {_HOME} import \2\3",
}


def _with_our_imports(path: Path) -> bytes:
    text = path.read_text("utf-8")
    for statement, ours in _IMPORTS.items():
        text = re.sub(rf"^( *){statement}", rf"\1{ours}", text, flags=re.MULTILINE)
    if left := re.search(rf"^ *import ([^;\n]*, *)?({_NAMES})\b.*", text, re.MULTILINE):
        raise ValueError(f"{path} would import the job's own package: {left[0].strip()}")
    return text.encode()


def files(extensions: Iterable[Path]) -> dict[str, bytes]:
    """By their paths, which begin with stepscope/."""
    source, home = Path(__file__).parent / "src", _HOME.replace(".", "/")
    paths = {str(path.relative_to(source)): path for path in source.glob("stepscope/**/*") if path.is_file()}
    for name in PACKAGES:
        spec = find_spec(name)
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(f"{sys.executable} lacks the package {name}")
        paths.update({f"{home}/{name}/{path.name}": path for path in Path(spec.origin).parent.glob("*.py")})
    contents = {
        name: _with_our_imports(path) if path.suffix == ".py" else path.read_bytes()
        for name, path in paths.items()
        if path.suffix in (".py", ".proto", ".txt", ".typed")
    }
    contents.update({f"stepscope/{path.name}": path.read_bytes() for path in extensions})
    return dict(sorted({**contents, f"{home}/__init__.py": b""}.items()))


def _quote(content: bytes) -> str:
    return '"' + re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % found[0][0], content).decode() + '"'


def as_c(contents: dict[str, bytes]) -> str:
    rows = "".join(
        f"{{ {_quote(name.encode())}, {{ {_quote(it)}, {len(it)} }} }},\n" for name, it in contents.items()
    )
    return (
        '#include "clients/terminal/run/library.h"\n'
        f'const char LIBRARY_DIGEST[] = "{hashlib.sha256(rows.encode()).hexdigest()[:16]}";\n'
        f"const struct library_file LIBRARY_FILES[] = {{\n{rows}{{ 0 }} }};\n"
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(as_c(files(map(Path, sys.argv[2:]))))
