from __future__ import annotations

import weakref

from ..finding_log import FindingLog
from ..findings import Finding, Level
from ..places import Stack
from ..readings import Comparison, Epoch, Optimizer, Replica, Reseeding
from . import Detector

_EQUAL_STEPS = 8  # on all ranks
_RESTARTS = 8  # of a loader, each for its first batch alone
_MAX_LOADERS = 64
_SEED_EACH = "Seed it in each worker from torch.initial_seed(), or draw from torch's own generator."


class RepeatedData(Detector):
    """Workers, epochs or ranks repeat what should be fresh random samples.

    The job then trains on far less data than it seems to, and nothing shows but a worse model.

    Example:
        sampler = DistributedSampler(data)      # and sampler.set_epoch(epoch) is never called

    Fix: call `set_epoch`, give each rank its own part of the data, seed each worker's generators from
    `torch.initial_seed()`, split an IterableDataset by `get_worker_info()`, and set the seed only once.

    Not reported: full-batch training, a loader that does not shuffle, validation data, and tensor
    parallelism.
    """

    kinds = ("repeated_data",)

    def __init__(self, log: FindingLog) -> None:
        super().__init__(log)
        self._epochs: dict[int, tuple[Epoch, int]] = {}  # each loader's last, and how many began alike
        self._seedings: weakref.WeakKeyDictionary[Optimizer, Reseeding] = weakref.WeakKeyDictionary()
        self._seeded_at: Stack = ()
        self._replica: Replica | None = None
        self._compared: dict[str, Comparison] = {}  # the latest of each name
        self._is_reported = False

    def on_epoch(self, epoch: Epoch) -> None:
        last, alike = self._epochs.pop(epoch.loader, (None, 0))
        alike = (
            alike + 1 if last is not None and len(epoch.batches) == 1 and last.batches == epoch.batches else 0
        )
        if len(self._epochs) == _MAX_LOADERS:
            del self._epochs[next(iter(self._epochs))]
        self._epochs[epoch.loader] = (epoch, alike)
        fault = _judge_workers(epoch) or (last and _judge_epochs(last, epoch, alike))
        if fault:
            places = {
                "where the loader was made": epoch.made_at,
                "where the seed was last set": self._seeded_at,
            }
            self._report(epoch.step, *fault, epoch.stack, places)

    def on_reseeding(self, reseeding: Reseeding) -> None:
        self._seeded_at = reseeding.stack
        if reseeding.optimizer is not None:
            last, self._seedings[reseeding.optimizer] = self._seedings.get(reseeding.optimizer), reseeding
            if last and reseeding.batch and (last.seed, last.batch) == (reseeding.seed, reseeding.batch):
                detail = f"The seed is {last.seed} again, and step {reseeding.step} "
                detail += f"has the batch of step {last.step}."
                advice = "Set the seed once, before training. For an evaluation, use a generator of its own."
                self._report(
                    reseeding.step, "The random samples start over", detail, advice, reseeding.stack, {}
                )

    def on_replica(self, replica: Replica) -> None:
        self._replica = replica

    def on_comparison(self, comparison: Comparison) -> None:
        self._compared[comparison.name] = comparison
        replica, weights, batch = self._replica, self._compared.get("weights"), self._compared.get("batch")
        weights_agree = weights is not None and weights.is_equal and weights.streak > 1
        if batch and replica and (replica.is_wrapped or weights_agree):
            if batch.is_equal and batch.streak >= _EQUAL_STEPS:
                self._report(
                    batch.since_step,
                    "Every rank trains on the same batches",
                    f"The ranks hold copies of one model, and had equal batches for {_EQUAL_STEPS} steps.",
                    "Give each rank its own part of the data, as DistributedSampler does.",
                    replica.data_at or replica.stack,
                    {"the forward pass": replica.stack, "where the seed was set": self._seeded_at},
                )

    def _report(
        self, step: int, headline: str, detail: str, advice: str, stack: Stack, places: dict[str, Stack]
    ) -> None:
        if not self._is_reported:
            finding = Finding(
                "repeated_data", Level.WARNING, step, "data", headline, detail, stack, advice, {}, places
            )
            self._is_reported = self.log.add(finding).number > 0


def _judge_workers(epoch: Epoch) -> tuple[str, str, str] | None:
    for generator, digests in epoch.draws.items():
        known = [digest for digest in digests if digest]
        if len(set(known)) < len(known):
            detail = f"Each has a copy of {generator}, in the same state, and draws from it."
            return f"The loader's {epoch.workers} workers draw the same random numbers", detail, _SEED_EACH
    first, rest = set(epoch.batches[: epoch.workers]), set(epoch.batches[epoch.workers :])
    if epoch.workers > 1 and len(first) == 1 and rest - first:
        advice = "Give each worker its own part of the data, by get_worker_info(), and its own seed."
        return (
            f"The loader's {epoch.workers} workers give the same batches",
            "Their first ones are equal.",
            advice,
        )
    return None


def _judge_epochs(last: Epoch, epoch: Epoch, alike: int) -> tuple[str, str, str] | None:
    for generator, digests in epoch.draws.items():
        if digests[0] and digests[0] == last.draws.get(generator, [0])[0]:
            detail = f"Its workers begin each epoch with {generator} in the same state, and draw from it."
            return "Every epoch draws the same random numbers", detail, _SEED_EACH
    if epoch.length == 1:
        return None
    if alike >= _RESTARTS:
        detail = f"The loader was started {alike + 1} times, and each time only its first batch was taken."
        return "Every step trains on the same batch", detail, "Make the iterator once, outside the loop."
    if epoch.shuffles and epoch.order is not None and epoch.order == last.order:
        headline, detail = (
            "Every epoch is shuffled in the same order",
            "This one begins with the last one's samples.",
        )
        if epoch.sampler_epoch is not None and epoch.sampler_epoch == last.sampler_epoch:
            detail += f" The sampler's epoch is still {epoch.sampler_epoch}."
            return headline, detail, "Call sampler.set_epoch(epoch) before each epoch."
        return headline, detail, "Set the seed once, and not in each epoch or evaluation."
    return None
