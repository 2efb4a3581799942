"""The device of the client's tests and benchmark. As a program, it names that, or says that there is none."""

import contextlib
import os
import sys
import time

import torch

from training.parts import DEVICE


def chosen():
    """A context in which it is the default device, if STEPSCOPE_TEST_DEVICE has named it."""
    return torch.device(DEVICE) if "STEPSCOPE_TEST_DEVICE" in os.environ else contextlib.nullcontext()


def clock():
    """The wall clock, once the device has caught up."""
    torch.get_device_module(DEVICE).synchronize()
    return time.perf_counter()


def main():
    module = torch.get_device_module(DEVICE)
    if not module.is_available():
        sys.exit(
            f"There is no {DEVICE.upper()} device that PyTorch {torch.__version__} can use. Nothing was run."
        )
    name = module.get_device_name() if hasattr(module, "get_device_name") else DEVICE
    print(f"Running on {name}, with PyTorch {torch.__version__}.")


if __name__ == "__main__":
    main()
