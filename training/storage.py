"""Store a model's weights as safetensors, in whichever memory layout they are trained."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file


def save_weights(model: torch.nn.Module, path: Path) -> None:
    # Copies, since safetensors takes neither channels-last nor tied tensors.
    layout = torch.contiguous_format
    tensors = {
        k: v.to("cpu", memory_format=layout, copy=True) for k, v in model.state_dict().items()
    }
    save_file(tensors, path)


def load_weights(model: torch.nn.Module, path: Path) -> None:
    model.load_state_dict(load_file(path))
