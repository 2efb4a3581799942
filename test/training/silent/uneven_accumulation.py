import torch
import torch.nn.functional as F

from training.language import LENGTH, causal, sentences
from training.parts import fault


def _accumulate(loss_of, lengths=(3, 10, 6)):
    """`loss_of` takes the logits, the labels, and the number of tokens in the whole step."""
    optimizer = torch.optim.Adam((model := causal()).parameters())
    for _ in range(3):
        for length in lengths:
            text = sentences(2)
            labels = text[:, 1:].masked_fill(torch.arange(LENGTH) >= length, -100)
            loss_of(model(text[:, :-1]).flatten(0, 1), labels.flatten(), 2 * sum(lengths)).backward()
        optimizer.step()
        optimizer.zero_grad()
    return list(model.parameters())


@fault("uneven_accumulation", 2, "from 6 to 20 tokens")
def mean_over_what_is_not_padding():
    _accumulate(lambda logits, labels, _: F.cross_entropy(logits, labels) / 3)  # fault


@fault("uneven_accumulation", 2, "from 6 to 20 tokens")
def sum_over_its_own_count():
    _accumulate(
        lambda logits, labels, _: F.cross_entropy(logits, labels, reduction="sum") / (labels >= 0).sum()
    )


@fault("uneven_accumulation", 2, "from 6 to 20 tokens")
def mask_by_hand():
    def loss_of(logits, labels, _):
        picked = logits.log_softmax(1).gather(1, labels.clamp(min=0)[:, None]).squeeze(1)  # fault
        return -(picked * (labels >= 0)).sum() / (labels >= 0).sum()

    _accumulate(loss_of)


def sum_over_the_whole_steps_count():
    return _accumulate(lambda logits, labels, total: F.cross_entropy(logits, labels, reduction="sum") / total)


def means_weighted_by_their_counts():
    return _accumulate(
        lambda logits, labels, total: F.cross_entropy(logits, labels) * (labels >= 0).sum() / total
    )


def equal_counts():
    return _accumulate(lambda logits, labels, _: F.cross_entropy(logits, labels) / 2, (7, 7))
