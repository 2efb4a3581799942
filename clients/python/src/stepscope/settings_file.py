"""A team's choices, in stepscope.toml or in [tool.stepscope] of pyproject.toml."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .finding_log import Policy, describe_unknown
from .findings import Level, listing
from .stderr import warn

ON_HIT = ("pause", "exit", "continue", "skip")
FAIL_ON = ("error", "warning")
_LEVELS = ("error", "warning", "note", "off")
_KEYS = ("on-hit", "max-skips", "fail-on", "levels", "ignore", "notify")


def choice(what: str, value: object, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{what} must be {listing([*allowed]).replace(' and ', ' or ')}, not {value!r}")
    return value


def count_of(what: str, value: object) -> int:
    if not (str(value).isascii() and str(value).isdecimal() and int(str(value)) > 0):
        raise ValueError(f"{what} must be a whole number from 1, not {value!r}")
    return int(str(value))


def _could_be_planted(file: Path) -> bool:
    """As in /tmp, where anyone might leave a file that ends other people's jobs."""
    return file.stat().st_uid not in (0, os.geteuid()) and bool(file.parent.stat().st_mode & stat.S_IWOTH)


def _without_foreign_command(table: dict[str, Any], file: Path) -> dict[str, Any]:
    """Whoever owns a folder above the job's must not be able to run a command as us."""
    if file.stat().st_uid not in (0, os.geteuid()) and table.pop("notify", None):
        warn(f"{file} is another user's, so its notify command is not run. Give it with --notify.")
    return table


def _read_table(file: Path) -> Any:
    """None if the file is not about us, however wrong it may be."""
    if not os.path.isfile(file) or not os.access(file, os.R_OK) or _could_be_planted(file):
        return None
    content, is_ours = file.read_bytes(), file.name == "stepscope.toml"
    if not is_ours and b"stepscope" not in content:
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    table = tomllib.loads(content.decode("utf-8-sig"))
    nested = table.get("tool", {}).get("stepscope")
    return table if is_ours and nested is None else nested


def parse(table: Any, kinds: Collection[str]) -> Policy:
    if not isinstance(table, dict):
        raise ValueError("the settings must be a table")
    table = {key.replace("_", "-"): value for key, value in table.items()}
    levels, ignore = table.get("levels", {}), table.get("ignore", [])
    if not isinstance(levels, dict):
        raise ValueError('levels must be a table, as in levels = { exploding = "off" }')
    if not isinstance(ignore, list) or not all(isinstance(name, str) for name in ignore):
        raise ValueError('ignore must be a list of names, as in ignore = ["encoder.pooler"]')
    if not isinstance(table.get("notify", ""), str):
        raise ValueError('notify must be a command, as in notify = "./tell-slack.sh"')
    for noun, names, known in (("key", table, _KEYS), ("kind", levels, kinds)):
        for name in names:
            if name not in known:
                raise ValueError(describe_unknown(noun, name, known))
    chosen = {kind: choice(f"the level of {kind}", level, _LEVELS) for kind, level in levels.items()}
    return Policy(
        choice("on-hit", table["on-hit"], ON_HIT) if "on-hit" in table else "",
        Level(choice("fail-on", table.get("fail-on", "error"), FAIL_ON)),
        {kind: None if level == "off" else Level(level) for kind, level in chosen.items()},
        tuple(ignore),
        table.get("notify", ""),
        count_of("max-skips", table.get("max-skips", Policy.max_skips)),
    )


def find(kinds: Collection[str]) -> dict[str, Any]:
    """The checked table of the nearest file, from the working folder upwards."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return {}
    for folder in (here, *here.parents):
        for file in (folder / "stepscope.toml", folder / "pyproject.toml"):
            try:
                table = _read_table(file)
                if table is not None:
                    parse(table, kinds)
                    return _without_foreign_command(dict(table), file)
            except ValueError as error:
                raise ValueError(f"{file}: {error}") from None
    return {}
