"""The recipe for Ray Train in docs/clusters.md, around a job that hangs."""

import os

import ray
from ray.train import RunConfig, ScalingConfig
from ray.train.torch import TorchTrainer

import stepscope


def train():
    from training import stuck

    with stepscope.attach(name="train"):
        stuck.logs_on_one_rank(ray.train.get_context().get_world_rank())


names = ("STEPSCOPE_ADDRESS", "STEPSCOPE_TOKEN", "STEPSCOPE_ON_HIT")
ray.init(os.environ["RAY_ADDRESS"], runtime_env={"env_vars": {name: os.environ[name] for name in names}})
TorchTrainer(
    train, scaling_config=ScalingConfig(num_workers=2), run_config=RunConfig(storage_path=os.getcwd())
).fit()
