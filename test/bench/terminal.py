"""How long the prompt takes to answer on a graph of 90,000 nodes, from the key to the screen."""

import statistics
import tempfile
import time
from pathlib import Path

from harness import graphs
from harness.dumps import Dump
from harness.server import STEPSCOPE
from harness.terminal import PROMPT, Terminal

SIZES = 9_000, 90_000
REPEATS = 21
FRAME_SECONDS = 1 / 60
SCOPE = "Default/network-WithLossCell/_backbone-Transformer"

# What is typed first, the key that is timed, and what ends the wait.
CASES = {
    "`rank`, for scale": ("rank", "\r", "hits\n" + PROMPT),
    "Tab in a scope": (f"pt {SCOPE}/block42/Op17", "\t", "4217 "),
    "Tab on a tail": ("pt Op17-op421", "\t", "7 "),
    "Tab on a tail that every node has": ("pt Op", "\t", "more\n"),
    "`lt -n`, 100 matches": ("lt -n block42/", "\r", ":0\n" + PROMPT),
    "`lt -n`, all match, first 500": ("lt -n Op", "\r", "all\n" + PROMPT),
    "`ni` with a typo": ("ni Op17-po4217", "\r", "\n" + PROMPT),
}


def operators(count):
    names = [f"{SCOPE}/block{number // 100}/Op{number % 100}-op{number}" for number in range(count)]
    return {name: names[number - 1 : number] for number, name in enumerate(names)}


def seconds_for(terminal, typed, key, awaited):
    terminal.type(typed)
    terminal.expect(typed)
    terminal.forget()
    began = time.perf_counter()
    terminal.type(key)
    terminal.expect(awaited)
    seconds = time.perf_counter() - began
    terminal.type("\x15#\r")
    terminal.expect("#\n" + PROMPT)
    return seconds


def measure(size):
    with tempfile.TemporaryDirectory() as home:
        dump = Dump(Path(home) / "dump", operators(size)).save(1, {graphs.MATMUL: [1]})
        with Terminal([STEPSCOPE, "debug", dump.folder], home, rows=1000) as terminal:
            terminal.expect(PROMPT)
            return {
                name: statistics.median(seconds_for(terminal, *case) for _ in range(REPEATS))
                for name, case in CASES.items()
            }


def main():
    small, large = map(measure, SIZES)
    print(f"{'':36} {SIZES[0]:>9,} {SIZES[1]:>9,} nodes  growth  frames at 60 Hz")
    for name in CASES:
        times = f"{small[name] * 1e3:6.1f} ms {large[name] * 1e3:6.1f} ms"
        print(f"{name:36} {times} {large[name] / small[name]:12.1f}x {large[name] / FRAME_SECONDS:7.2f}")


if __name__ == "__main__":
    main()
