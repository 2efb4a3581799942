"""`stepscope explain`, whose entries are built from the detectors."""

import subprocess

import pytest

from harness.server import ROOT, STEPSCOPE
from stepscope import detectors


def explain(*words):
    return subprocess.run([STEPSCOPE, "explain", *words], capture_output=True, text=True)


@pytest.mark.parametrize("kind", detectors.kinds())
def test_each_kind_has_a_whole_entry(kind):
    text = explain(kind).stdout
    parts = ["\nExample:\n    ", "\nFix: ", "\nNot reported: ", f"ignore[{kind}]\n", f'{kind} = "off"']
    assert [part for part in parts if part not in text] == []
    assert f"\n{kind:20}{text.splitlines()[0]}\n" in "\n" + explain().stdout
    assert f"`{kind}`" in (ROOT / "docs/findings.md").read_text()


def test_an_unknown_kind_gets_the_nearest():
    refusal = explain("brodcast")
    assert (refusal.returncode, refusal.stdout, "nearest: broadcast" in refusal.stderr) == (2, "", True)
