"""Choose the device and the precision to train in."""

from dataclasses import dataclass

import torch

from befund.errors import BefundError
from befund.runtime import Device
from training import processes


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    # What autocast computes in. The weights stay float32.
    dtype: torch.dtype

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def __str__(self) -> str:
        shared = f", in {processes.count()} processes" if processes.count() > 1 else ""
        return f"{self.device.type} in {str(self.dtype).removeprefix('torch.')}{shared}"


def choose_hardware(device: Device) -> Hardware:
    """Under a launcher, each process takes its own GPU and joins the others."""
    hardware = _own_hardware(device)
    processes.join_launched_group(on_gpus=hardware.device.type == "cuda")
    return hardware


def _own_hardware(device: Device) -> Hardware:
    if device is not Device.CPU and torch.cuda.is_available():
        if processes.local_rank() >= torch.cuda.device_count():
            raise BefundError(
                f"Each process needs a GPU of its own, and there are {torch.cuda.device_count()}."
            )
        torch.cuda.set_device(processes.local_rank())
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware(torch.device("cuda"), torch.bfloat16 if has_bfloat16 else torch.float16)
    if device is Device.CUDA:
        raise BefundError("CUDA was asked for, but PyTorch finds no usable GPU.")
    # Without these instructions, bfloat16 is slower than float32.
    has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return Hardware(torch.device("cpu"), torch.bfloat16 if has_bfloat16 else torch.float32)
