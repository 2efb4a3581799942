from __future__ import annotations

from ..finding_log import FindingLog
from ..findings import Finding, Level, listing
from ..readings import Backward, Load
from . import Detector

_MOST_LOADED = 0.25  # of the model's parameters


def _prefix_hint(load: Load) -> str:
    """A prefix that most keys have on one side, and not on the other."""
    for these, those, words in (
        (load.unexpected, load.missing, "The checkpoint's keys begin with {!r}, and the model's do not."),
        (load.missing, load.unexpected, "The model's keys begin with {!r}, and the checkpoint's do not."),
    ):
        parts, known = next(iter(these), "").split(".")[:-1], set(those)
        for prefix in (".".join(parts[:end]) + "." for end in range(1, len(parts) + 1)):
            if 2 * sum(key.removeprefix(prefix) in known for key in these) > len(these):
                return words.format(prefix)
    return ""


class PartialCheckpoint(Detector):
    """With strict=False, next to nothing of a checkpoint was loaded.

    Its keys do not match the model's, so the job trains on from random weights, and says nothing.

    Example:
        model.load_state_dict(checkpoint, strict=False)     # its keys all begin with "module."

    Fix: make the keys match, and look at the `missing_keys` that the call returns.

    Not reported: a new head, an adapter's weights, a backbone out of a larger model, or a load that is then
    redone.
    """

    kinds = ("partial_checkpoint",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._loads: dict[int, Load] = {}  # that went wrong, and have not been made good

    def on_load(self, load: Load) -> None:
        loaded = len(set(load.wanted).difference(load.missing))
        is_unused = 2 * len(load.unexpected) >= load.offered
        if load.wanted and loaded <= _MOST_LOADED * len(load.wanted) and is_unused:
            self._loads[load.model] = load
        else:
            self._loads.clear()

    def on_backward(self, backward: Backward) -> None:
        while self._loads:
            _, load = self._loads.popitem()
            loaded = len(set(load.wanted).difference(load.missing))
            offered = (
                f"The checkpoint has {listing(load.unexpected, 2)}"
                if load.unexpected
                else "It was given no keys"
            )
            finding = Finding(
                "partial_checkpoint",
                Level.WARNING,
                backward.step,
                load.name,
                f"Only {loaded} of the {len(load.wanted)} parameters of {load.name} were loaded",
                f"{offered}, and the model wants {listing(load.missing, 2)}. {_prefix_hint(load)}".rstrip(),
                load.stack,
                "Make the keys match, and check the missing_keys that load_state_dict returns.",
                {"loaded": loaded, "missing": load.missing[:20], "unexpected": load.unexpected[:20]},
            )
            self.log.add(finding)
