"""MindInsight's own pages, unmodified, on the recorded logs and profiles: `./dev conformance ui`.

Each must draw what is named here, with no refused request and no uncaught error.
"""

import os
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from harness.browser import Browser, launch_chromium
from harness.logs import loaded_runs
from harness.server import Server, until

LOGS = "summaries/generated"
TRAIN = {"id": "./train", "train_id": "./train"}


def profile(run, rank=0, shapes="default"):
    """The query that the UI has made by the time that it shows a profile."""
    place = {"dir": "./profiler", "id": f"./{run}", "path": f"./{run}"}
    return {
        **place,
        "graphMode": shapes,
        "mode": "graph",
        "cardNum": rank,
        "rankID": rank,
        "rankIDList": f'["{rank}"]',
    }


# The log folder, the page, its query, and a selector for something that only data makes appear.
PAGES = [
    (f"{LOGS}/dashboard", "summary-manage", {}, "text=./train"),
    (f"{LOGS}/dashboard", "train-manage/training-dashboard", TRAIN, "#module-chart canvas"),
    (f"{LOGS}/dashboard", "train-manage/scalar", TRAIN, ".sample-content canvas"),
    (f"{LOGS}/dashboard", "train-manage/image", TRAIN, "img[src^='data:image/png']"),
    (f"{LOGS}/dashboard", "train-manage/histogram", TRAIN, ".sample-content canvas"),
    (f"{LOGS}/tensors", "train-manage/tensor", {"train_id": "./run"}, ".slick-cell"),
    (f"{LOGS}/dashboard", "train-manage/graph", TRAIN, "#graph .node"),
    (f"{LOGS}/dashboard", "train-manage/operatorPrecision", TRAIN, "text=MatMul"),
    (f"{LOGS}/sweep", "train-manage/data-map", {"train_id": "./run1"}, "#graph .node"),
    (f"{LOGS}/dashboard", "compare-analysis/scalar", {}, ".sample-content canvas"),
    (f"{LOGS}/landscapes", "train-manage/loss-analysis", {"train_id": "./sgd"}, "canvas"),
    (f"{LOGS}/landscapes", "compare-analysis/loss", {}, "canvas"),
    (f"{LOGS}/sweep", "model-traceback", {}, ".el-table__row:has-text('run1')"),
    (f"{LOGS}/sweep", "data-traceback", {}, ".el-table__row:has-text('run1')"),
    (f"{LOGS}/explain", "explain", {}, "text=./animals"),
    (f"{LOGS}/explain", "explain/saliency-map", {"id": "./animals"}, ".el-table__row img"),
    (f"{LOGS}/explain", "explain/xai-metric", {"id": "./animals"}, "text=Faithfulness"),
    (f"{LOGS}/explain", "explain/conterfactual-interpretation", {"id": "./animals"}, "img[src*=explainer]"),
    *(
        ("profiles", f"profiling/single/{page}", profile("ascend"), "canvas")
        for page in (
            "performance",
            "resource",
            "step-trace",
            "data-process",
            "operator",
            "cpu-utilization",
            "memory-utilization",
        )
    ),
    *(
        ("profiles", f"profiling/cluster/{page}", profile("cluster-data"), "canvas")
        for page in ("performance", "step-trace", "communication")
    ),
    *(
        (
            "profiles",
            f"profiling/cluster/{page}",
            profile("cluster-stages"),
            "[class*=heatmap] [style*=background]",
        )
        for page in ("resource", "flops-heatmap", "memory-heatmap")
    ),
    *(
        ("profiles", f"profiling/cluster/{page}", profile("cluster-stages"), "svg circle, svg polygon")
        for page in ("strategy", "executive-overview")
    ),
    *(
        ("profiles", f"profiling-gpu/single/{page}", profile("gpu"), "canvas")
        for page in ("profiling-dashboard", "step-trace", "data-process", "operator")
    ),
    # Only the Ascend profile has the processor's use, whose files are the same on a GPU.
    *(
        ("profiles", f"profiling-gpu/single/{page}", profile("ascend"), "canvas")
        for page in ("resource-utilization", "cpu-detail")
    ),
    *(
        ("profiles", f"profiling-gpu/cluster/{page}", profile("cluster-gpu"), "canvas")
        for page in ("performance", "step-trace")
    ),
    (
        "profiles",
        "profiling-gpu/single/step-trace-dynamic",
        profile("gpu", rank=1, shapes="dynamic"),
        "canvas",
    ),
    *(
        ("profiles", f"profiling-cpu/{page}", profile("heterogeneous"), "canvas")
        for page in ("performance-dashboard", "operator")
    ),
]

# Its first drawing of one view has no size yet, and it asks for a curve that the landscapes' logs lack,
# and for a column that only inference has.
HARMLESS = ["<rect> attribute", "tag=loss%2Fauto", "type=fp&"]


@pytest.fixture(scope="module")
def chromium():
    with launch_chromium() as launched:
        yield launched


@pytest.mark.parametrize(("logs", "page", "query", "drawn"), PAGES, ids=[row[1] for row in PAGES])
def test_page(chromium, tmp_path, logs, page, query, drawn):
    folder = Path(os.environ["RECORDED_DATA"], logs)
    with (
        Server(folder, tmp_path, "--ui-dir", os.environ["MINDINSIGHT_UI"]) as server,
        Browser(chromium) as browser,
    ):
        loaded_runs(server)
        pending = set()
        browser.context.on("request", lambda request: "/v1/" in request.url and pending.add(request))
        for ending in "requestfinished", "requestfailed":
            browser.context.on(ending, lambda request: pending.discard(request))
        tab = browser.open(server, f"#/{page}?{urlencode(query)}")
        tab.allow(*HARMLESS)
        expect(tab.page.locator(drawn).filter(visible=True).first).to_be_visible()
        until(lambda: tab.page.title() and not pending, "its requests to end")  # a call lets events in
