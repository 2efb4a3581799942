"""Variables as they are shown and stored."""

import argparse
import collections
import json
import os
from pathlib import Path

import numpy as np
import pytest

from stepscope.debugger.frames import Frame
from stepscope.debugger.summaries import describe_frames

SECRET = "correct horse battery"


def describe(**named):
    return describe_frames([Frame("train.py", 1, "main", {}, named)], lambda _: None)[0]


def shown(**named):
    return {each["name"]: each["value"] for each in describe(**named)["variables"]}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (3e-4, "0.0003"),
        ("a\nb\ud800", r"'a\nb\ud800'"),
        (Path("data/train.bin"), "'data/train.bin'"),
        (np.array([[1, np.nan], [-np.inf, 2.5]]), "float64 array [2, 2], from 1 to 2.5, 1 NaN, 1 Inf"),
        (np.zeros((0, 3), np.uint8), "uint8 array [0, 3]"),
        (list(range(100)), "[0, 1, 2, 3, 4, 5, 6, 7, and 92 more]"),
        ({"a": {"b": [1]}}, "{'a': {'b': list of 1}}"),
        (collections.UserDict(ids=np.ones(2)), "{'ids': float64 array [2], all 1}"),
        (
            argparse.Namespace(lr=0.1, max_tokens=5, pad_token="<pad>"),
            "Namespace(lr=0.1, max_tokens=5, pad_token='<pad>')",
        ),
    ],
)
def test_summary(value, text):
    assert shown(x=value) == {"x": text}


@pytest.mark.parametrize(
    "named",
    [
        {"password": SECRET},
        {"WANDB_API_KEY": SECRET.encode()},
        {"config": {"db": {"passwd": SECRET}}},
        {"args": argparse.Namespace(hf_token=SECRET)},
        {"credentials": ("me", SECRET)},
        {"argv": ["train.py", "--api-key", SECRET]},
        {"headers": {"Authorization": f"Basic {SECRET}"}},
        {"secret": SECRET, "greeting": f"say {SECRET} to enter"},
        {"url": "postgres://me:horse@db/runs"},
        {"anything": "hf_horse4aB7cD9eF1gH3iJ5kL7mN9oP"},
        {"anything": "0123horse456789abcdef0123456789"},
        {"pem": "-----BEGIN PRIVATE KEY-----\nhorse"},
        {"copy": "from the horse's mouth"},
        {"env": os.environ, "plain": {"PATH": "/bin", "ANY": "horse"}},
    ],
)
def test_secrets_are_masked(named, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "from the horse's mouth")
    assert "horse" not in json.dumps(shown(**named))


def test_none_of_the_jobs_code_runs():
    touched = []

    class Touchy(list):
        __repr__ = __str__ = __len__ = __iter__ = lambda self: touched.append(self)
        __getattribute__ = lambda self, name: touched.append(name)  # noqa: E731

    class Lazy:
        __getattribute__ = lambda self, name: touched.append(name)  # noqa: E731

    assert shown(a=Touchy([1]), b=Lazy()) == {"a": "[1]", "b": "Lazy"} and not touched


def test_a_crowded_frame_keeps_its_latest_variables_within_the_servers_limit():
    frame = describe(**{f"v{at}": ["好" * 100] * 9 for at in range(5000)}, os=os, _hidden=1, last=1)
    assert frame["variables"][-1]["name"] == "last" and len(frame["variables"]) + frame["left_out"] == 5001
    assert len(json.dumps(frame)) < 64 << 10
