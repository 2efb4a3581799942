"""Runs cases side by side, since they spend their time waiting."""

import concurrent.futures
import os
import traceback


def together(tmp_path, *cases):
    """Each gets a folder of its own. ONLY_CASE in the environment picks some, by a part of their name."""

    def attempt(case):
        (tmp_path / case.__name__).mkdir()
        try:
            case(tmp_path / case.__name__)
        except Exception:
            return f"{case.__name__}:\n{traceback.format_exc()}"
        return ""

    chosen = [case for case in cases if os.environ.get("ONLY_CASE", "") in case.__name__]
    with concurrent.futures.ThreadPoolExecutor(len(cases)) as pool:
        failures = "\n".join(filter(None, pool.map(attempt, chosen)))
    assert not failures, failures
