"""Store weights as safetensors, in any memory layout, and results that a resumed run reuses."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from safetensors.torch import load_file, save_file

from befund.files import staged
from training.processes import by_leader


def save_weights(model: torch.nn.Module, path: Path) -> None:
    # Copies, since safetensors takes neither channels-last nor tied tensors.
    layout = torch.contiguous_format
    tensors = {
        k: v.to("cpu", memory_format=layout, copy=True) for k, v in model.state_dict().items()
    }
    save_file(tensors, path)


def load_weights(model: torch.nn.Module, path: Path) -> None:
    model.load_state_dict(load_file(path))


@by_leader
def keep_array(path: Path, compute: Callable[[], ArrayLike]) -> None:
    """Compute it only if the file is missing."""
    if not path.exists():
        array = compute()
        with staged(path) as draft:
            np.save(draft, array)
