"""One process's findings, and the team's choices about them."""

from __future__ import annotations

import difflib
import fnmatch
import re
import threading
from collections.abc import Collection
from dataclasses import dataclass, field

from .findings import WATCHPOINT, Finding, Level, counted
from .stderr import warn

MAX_FINDINGS = 100  # of each level
HEALTHY_STRETCH = 100  # steps, after which a fault that comes back is reported afresh
_SOON = 100  # steps


@dataclass(frozen=True)
class Policy:
    on_hit: str = ""  # empty for the default, which depends on whether anyone is there
    fail_on: Level = Level.ERROR
    levels: dict[str, Level | None] = field(default_factory=dict)  # by kind; None is off
    ignore: tuple[str, ...] = ()  # patterns of names
    notify: str = ""  # a command, which `stepscope run` runs
    max_skips: int = 10  # in a row, for the on_hit "skip"

    def is_off(self, kind: str) -> bool:
        return kind in self.levels and self.levels[kind] is None

    def ignores(self, name: str) -> bool:
        """A layer's name stands for all that is in it."""
        return any(
            fnmatch.fnmatchcase(name, each)
            for pattern in self.ignore
            for each in (pattern, f"{pattern}[./]*")
        )

    def is_hit(self, kind: str, level: Level) -> bool:
        return kind == WATCHPOINT or (self.levels.get(kind) or level).reaches(self.fail_on)


def describe_unknown(noun: str, name: str, known: Collection[str]) -> str:
    nearest = difflib.get_close_matches(name, known, 1, 0.0)[0]
    return f"there is no {noun} {name!r}; the nearest is {nearest!r}"


class FindingLog:
    def __init__(self, policy: Policy, kinds: Collection[str]) -> None:
        self.policy, self._kinds = policy, kinds
        self.findings: list[Finding] = []
        self.unchecked: dict[str, str] = {}  # by kind, why the job's set-up prevents its check
        self._changed: dict[Finding, None] = {}
        self._last_seen: dict[Finding, int] = {}  # a step; those that are over have none
        self._misspelt: set[str] = set()
        self._changing = threading.RLock()  # while the job is stuck, the sending thread adds to it

    def add(self, finding: Finding, now: int | None = None) -> Finding:
        """Returns the finding that stands for it: an earlier one, if this is only a repetition."""
        with self._changing:
            return self._add(finding, finding.step if now is None else now)

    def _add(self, finding: Finding, now: int) -> Finding:
        if self._is_silenced(finding):
            return finding
        self._fold(finding)
        finding.level = self.policy.levels.get(finding.kind) or finding.level
        standing = self._find_standing(finding, now)
        if standing is None:
            self.findings.append(finding)
            finding.number, standing = len(self.findings), finding
        else:
            standing.count += 1
            standing.level = finding.level
        self._last_seen[standing] = now
        self._changed[standing] = None
        for other in self.findings if standing is finding else ():
            if finding.kind in other.causes and other.level is Level.WARNING and other.step >= finding.step:
                self.update(other)
        return standing

    def update(self, finding: Finding, *, is_over: bool = False) -> None:
        """Its count, level or words have changed. One that `is_over` takes no more repetitions."""
        with self._changing:
            if is_over:
                self._last_seen.pop(finding, None)
            if finding.number:
                self._fold(finding)
                chosen = self.policy.levels.get(finding.kind) or finding.level
                finding.level = Level.NOTE if self._is_silenced(finding) else chosen
                self._changed[finding] = None

    def was_seen_at(self, finding: Finding, step: int) -> bool:
        return self._last_seen.get(finding) == step

    def take_changed(self) -> list[Finding]:
        if not self._changed:
            return []
        with self._changing:
            changed, self._changed = list(self._changed), {}
        return changed

    def summary(self, steps: int) -> str:
        levels = [finding.level for finding in self.findings]
        counts = [counted(levels.count(level), str(level)) for level in reversed(Level) if level in levels]
        heads = [f"  {finding.head}" for finding in self.findings if finding.level is not Level.NOTE]
        return "\n".join([f"watched {counted(steps, 'step')}: {', '.join(counts)}.", *heads])

    def _fold(self, symptom: Finding) -> None:
        """A warning that may follow from another is only a note."""
        for cause in self.findings if symptom.causes and symptom.level is not Level.NOTE else ():
            if cause.kind not in symptom.causes or cause is symptom:
                continue
            if cause.awaits_symptom and symptom.step <= cause.step + _SOON:
                cause.awaits_symptom, cause.level = False, Level.WARNING
                cause.detail += f" What followed: {symptom.headline}."
                self.update(cause)
            if cause.level is not Level.NOTE and symptom.level is Level.WARNING:
                symptom.level, symptom.evidence["follows"] = Level.NOTE, cause.kind

    def _find_standing(self, new: Finding, now: int) -> Finding | None:
        alike = [old for old in self.findings if old.kind == new.kind]
        for old in alike:
            is_recent = old in self._last_seen and now - self._last_seen[old] <= HEALTHY_STRETCH
            if is_recent and (old.name, old.level, old.source) == (new.name, new.level, new.source):
                return old
        # Past the limit it joins the latest of its kind, whose level may rise but never falls.
        lower = [old for old in alike if new.level.reaches(old.level)]
        peers = sum(old.level is new.level or old not in self._last_seen for old in self.findings)
        return lower[-1] if lower and peers >= MAX_FINDINGS else None

    def _is_silenced(self, finding: Finding) -> bool:
        comment = re.search(r"#\s*stepscope:\s*ignore\[([^]]*)\]", finding.code)
        ignored = {kind.strip() for kind in comment[1].split(",")} if comment else set()
        for kind in ignored - {*self._kinds, finding.kind} - self._misspelt:
            self._misspelt.add(kind)
            warn(f"{finding.file}:{finding.line}: {describe_unknown('kind', kind, self._kinds)}")
        policy = self.policy
        return finding.kind in ignored or policy.is_off(finding.kind) or policy.ignores(finding.name)
