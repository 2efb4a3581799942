from torch import nn

from training.parts import WIDTH, fault, mlp, train


def _deep():
    return mlp(*(nn.Linear(WIDTH, WIDTH) for _ in range(4)))


@fault("partial_checkpoint", 1, "Only 0 of the 12", "checkpoint's keys begin with 'module.'")
def saved_from_a_wrapper():
    (model := _deep()).load_state_dict(_deep().state_dict(prefix="module."), strict=False)  # fault
    train(model)


@fault("partial_checkpoint", 1, "state_dict")
def whole_checkpoint_for_its_weights():
    (model := _deep()).load_state_dict({"epoch": 3, "state_dict": _deep().state_dict()}, False)  # fault
    train(model)


@fault("partial_checkpoint", 1, "no keys")
def filtered_down_to_nothing():
    model, saved = _deep(), _deep().state_dict(prefix="net.")
    fitting = {key: saved[key] for key in saved if key in model.state_dict()}
    model.load_state_dict(fitting, strict=False)  # fault
    train(model)


def new_head():
    (model := _deep()).load_state_dict(_deep()[:-1].state_dict(), strict=False)
    return train(model)


def adapter_alone():
    (model := _deep()).load_state_dict(_deep()[:1].state_dict(), strict=False)
    return train(model)


def tried_again_without_the_prefix():
    model, saved = _deep(), _deep().state_dict(prefix="module.")
    if model.load_state_dict(saved, strict=False).missing_keys:
        model.load_state_dict({key.removeprefix("module."): value for key, value in saved.items()})
    return train(model)
