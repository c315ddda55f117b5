"""Read a stranger's DenseNet weights without running the code that a pickle names."""

import pickle
import re
import tarfile
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import torch
from safetensors.torch import load_file

from befund.errors import BefundError

_ALLOWED = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor"): torch._utils._rebuild_tensor,
    ("torch._utils", "_rebuild_tensor_v2"): torch._utils._rebuild_tensor_v2,
    ("torch._utils", "_rebuild_parameter"): torch._utils._rebuild_parameter,
}
_WRAPPER_KEYS = ("state_dict", "model_state_dict", "model")


class _Inert:
    """Stands in for every other class or function in a pickle, and only keeps its attributes."""

    def __init__(self, *_arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _ALLOWED.get((module, name)) or type("Inert", (_Inert,), {})


def _load_pickle(file: IO[bytes], **options: Any) -> Any:
    return _Unpickler(file, **options).load()


def densenet_weights(path: Path) -> dict[str, torch.Tensor]:
    """The tensors of a state dict or of a whole pickled model, under torchvision's names."""
    if not path.is_file():
        raise BefundError(f"{path}: There is no such file.")
    try:
        tensors = dict(_tensors(_read(path)))
    except BefundError:
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        raise BefundError(f"{path} holds no PyTorch weights ({type(error).__name__}).") from None
    named = ((_torchvision_name(name), tensor) for name, tensor in tensors.items())
    return {name: tensor.detach().float() for name, tensor in named if name}


def _read(path: Path) -> object:
    if path.suffix == ".safetensors":
        return load_file(path)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            is_program = any(name.endswith("constants.pkl") for name in archive.namelist())
    else:
        is_program = tarfile.is_tarfile(path)
    # torch.load would open these by other means than the unpickler that it is given.
    if is_program:
        raise BefundError(f"{path} is a TorchScript or tar archive. Give a state dict.")
    # weights_only=True refuses whole pickled models, which is how TorchXRayVision stores them.
    inert_pickle = SimpleNamespace(__name__="inert", Unpickler=_Unpickler, load=_load_pickle)
    with warnings.catch_warnings(action="ignore"):
        return torch.load(path, "cpu", pickle_module=inert_pickle, weights_only=False)


def _tensors(value: Any, prefix: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield prefix.removesuffix("."), value
    elif isinstance(value, _Inert) and isinstance(state := getattr(value, "state", None), dict):
        for part in ("_parameters", "_buffers", "_modules"):
            yield from _tensors(state.get(part), prefix)
    elif isinstance(value, Mapping):
        if not prefix and (wrapped := [key for key in _WRAPPER_KEYS if key in value]):
            yield from _tensors(value[wrapped[0]])
        else:
            for key, member in value.items():
                yield from _tensors(member, f"{prefix}{key}.")


def _torchvision_name(name: str) -> str | None:
    """Drop wrappers such as DataParallel's, and respell the layer names of old torchvision."""
    found = re.search(r"(?:^|\.)((?:features|classifier)\..*)", name)
    if not found or name.endswith("num_batches_tracked"):
        return None
    name = re.sub(r"\.(norm|conv)\.([12])\.", r".\1\2.", found[1])
    # Only a lone layer before the sigmoid: a deeper head keeps its names, and is refused.
    return name.replace("classifier.0.", "classifier.")
