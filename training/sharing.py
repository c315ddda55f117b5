"""Share each batch among the processes, so that a step is the one that a single process takes."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from training import processes

Loss = Callable[[Sequence[Any]], torch.Tensor]


def shared_loss(model: torch.nn.Module, loss: Loss) -> Loss:
    """`loss` is a mean over its batch. The result's gradient is that of the whole batch."""
    if processes.count() == 1:
        return loss
    for name, layer in list(model.named_modules()):
        if type(layer) is torch.nn.BatchNorm2d:
            model.set_submodule(name, _SharedBatchNorm.like(layer))
    parallel = DistributedDataParallel(_LossModule(model, loss))

    def of_own_share(batch: Sequence[Any]) -> torch.Tensor:
        share = batch[processes.rank() :: processes.count()]
        # Gradients are averaged over the processes, and one with no share must still take part.
        own: torch.Tensor = parallel(share or batch[:1])
        return own * (len(share) * processes.count() / len(batch))

    return of_own_share


class _LossModule(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, loss: Loss) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: Sequence[Any]) -> torch.Tensor:
        return self.loss(batch)


class _SumOfAll(torch.autograd.Function):
    """The sum over the processes. Each one's loss depends on it, so its gradient is one too."""

    @staticmethod
    def forward(_: Any, own: torch.Tensor) -> torch.Tensor:
        total = own.clone(memory_format=torch.contiguous_format)
        torch.distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> torch.Tensor:
        return _SumOfAll.forward(context, *gradients)


class _SharedBatchNorm(torch.nn.BatchNorm2d):
    """Takes its statistics from all shares. PyTorch's SyncBatchNorm does so on GPUs only."""

    @classmethod
    def like(cls, layer: torch.nn.BatchNorm2d) -> torch.nn.Module:
        if layer.weight.is_cuda:
            synchronised: torch.nn.Module = torch.nn.SyncBatchNorm.convert_sync_batchnorm(layer)
            return synchronised
        shared = cls(layer.num_features)
        # The same parameters and buffers, which the optimiser already knows.
        vars(shared).update(vars(layer))
        return shared

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return super().forward(features)
        assert self.running_mean is not None and self.running_var is not None and self.momentum
        values, over = features.float(), (0, 2, 3)
        own_size = values.new_full((self.num_features,), values[:, 0].numel())
        total, size = _SumOfAll.apply(torch.stack([values.sum(over), own_size]))
        centred = values - (total / size)[:, None, None]
        variance = _SumOfAll.apply(centred.square().sum(over)) / size
        with torch.no_grad():
            self.running_mean.lerp_(total / size, self.momentum)
            self.running_var.lerp_(variance * size / (size - 1), self.momentum)
        scale = self.weight * (variance + self.eps).rsqrt()
        normalised: torch.Tensor = centred * scale[:, None, None] + self.bias[:, None, None]
        return normalised.to(features.dtype)
