import pytest

from harness.server import BUILD
from harness.soak import MODES, soak


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_short_soak_leaves_nothing_behind(tmp_path, mode):
    if mode == "memory" and "sanitize" in BUILD.name:
        pytest.skip("ASan reserves terabytes of address space")
    soak(tmp_path, mode, rounds=4, steps_per_round=1000, warm_up_rounds=3)
