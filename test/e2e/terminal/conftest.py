import contextlib

import pytest

from harness import sample_dump
from harness.server import STEPSCOPE
from harness.terminal import PROMPT, Terminal


@pytest.fixture(scope="session")
def dump(tmp_path_factory):
    return sample_dump.write(tmp_path_factory.mktemp("dump"))


@pytest.fixture
def open_prompt(tmp_path):
    """Starts `stepscope debug` on a terminal. Each must end cleanly, which under ASan means no leak."""
    with contextlib.ExitStack() as stack:
        terminals = []

        def start(*arguments, **options):
            terminal = stack.enter_context(Terminal([STEPSCOPE, "debug", *arguments], tmp_path, **options))
            terminal.greeting = terminal.expect(PROMPT)
            terminals.append(terminal)
            return terminal

        yield start
        for terminal in terminals:
            if terminal.process.poll() is None:
                terminal.type("\x15\x04")  # drop the line, and end the input
            assert terminal.finish() == 0, terminal.text
