"""The pictures that the explainer makes, by pixel, and the files that it refuses."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFilter

from harness.logs import EPOCH, MINDINSIGHT, ExplainLog, picture
from harness.server import until

EXPLAINER = MINDINSIGHT + "explainer/"
RANDOM = np.random.default_rng(3)
PHOTO = RANDOM.integers(0, 256, (30, 40, 3)).repeat(10, 0).repeat(10, 1)
HEAT = RANDOM.integers(0, 256, (300, 400))


def decoded(data):
    return np.array(Image.open(io.BytesIO(data))).astype(int)


def ask(server, path, kind):
    return server.request("GET", EXPLAINER + "image", train_id="./job", path=path, type=kind)


@pytest.mark.parametrize(("form", "options"), [("PNG", {}), ("JPEG", {}), ("JPEG", {"progressive": True})])
def test_an_overlay_colours_the_heat_map(start_server, logdir, form, options):
    saved = picture(HEAT, form, **options)
    ExplainLog(logdir / "job").labels(["cat"]).sample(
        7, picture(PHOTO), 0, {0: 0.9}, {("Gradient", 0): saved}
    )
    server = start_server("--url-path-prefix", "/below")
    [sample] = server.post(EXPLAINER + "saliency", {"train_id": "./job"})["samples"]
    url = sample["inferences"][0]["saliency_maps"][0]["overlay"]
    assert url.startswith("/below/")
    heat = decoded(saved)[..., None] / 255
    expected = heat * [255, 255, 0, 255] + (1 - heat) * [55, 25, 86, 0]
    assert np.abs(decoded(server.request("GET", url.removeprefix("/below")).body) - expected).max() <= 2


def test_an_outcome_shows_only_the_boxes(start_server, logdir):
    boxes = [[20, 30, 100, 50], [380, 290, 500, 500]]
    ExplainLog(logdir / "job").labels(["sea_lion"]).sample(
        7, picture(PHOTO), 0, {0: 0.9}, layers=[(0.8, boxes)]
    )
    made = decoded(ask(start_server(), "7_sea_lion_0.jpg", "outcome").body)
    inside = np.zeros(HEAT.shape, bool)
    inside[30:80, 20:120] = inside[290:, 380:] = True
    np.testing.assert_array_equal(made[inside], PHOTO[inside])
    dimmed = 0.7 * np.array(
        Image.fromarray(PHOTO.astype("u1")).filter(ImageFilter.GaussianBlur(4)).convert("L")
    )
    assert np.abs(made[~inside] - dimmed[~inside][:, None]).mean() < 1.5


def test_files_that_are_refused(start_server, logdir, tmp_path):
    ExplainLog(logdir / "job").labels(["cat"])
    small = picture(HEAT)
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + small[24:29]
    files = {
        "vast": small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:],
        "cut png": small[:5000],
        "cut jpeg": picture(HEAT, "JPEG")[:5000],
        "text": b"no picture",
    }
    for name, data in files.items():
        (logdir / "job" / name).write_bytes(data)
    (tmp_path / "outside.png").write_bytes(small)
    (logdir / "job/link.png").symlink_to(tmp_path / "outside.png")
    server = start_server()
    assert [ask(server, name, "overlay").code for name in files] == ["5054500D"] * 4
    assert "past the limit" in ask(server, "vast", "overlay").json["error_msg"]
    assert ask(server, "text", "original").code == "5054500D"
    for path in "link.png", "../../outside.png", str(tmp_path / "outside.png"):
        assert ask(server, path, "original").code == "50540008"


def test_a_job_grows_and_a_newer_file_replaces_it(start_server, logdir):
    def census():
        job = server.get(EXPLAINER + "explain-job", train_id="./job")
        return {each["label"]: each["sample_count"] for each in job["classes"]}

    log = ExplainLog(logdir / "job").labels(["cat", "dog"]).sample(1, b"", 0, {0: 0.9})
    server = start_server()
    assert census() == {"cat": 1, "dog": 0}
    log.sample(2, b"", 1, {0: 0.6, 1: 0.3})
    until(lambda: census() == {"cat": 2, "dog": 1})
    ExplainLog(logdir / "job", EPOCH + 1).labels(["fox"]).sample(1, b"", 0, {0: 0.9})
    until(lambda: census() == {"fox": 1})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_manifest_says_what_a_job_has(start_server, logdir, encoding):
    ExplainLog(logdir / "job")
    manifest = logdir / f"job/_explain_{EPOCH}/manifest.json"
    manifest.parent.mkdir()
    manifest.write_text('{"saliency_map": false,\r\n "hierarchical_occlusion": true}\r\n', encoding)
    server = start_server()
    [job] = until(lambda: server.get(EXPLAINER + "explain-jobs")["explain_jobs"])
    assert (job["saliency_map"], job["hierarchical_occlusion"]) == (False, True)
