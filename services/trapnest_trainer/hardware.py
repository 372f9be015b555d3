"""Chooses the device, the precision and the threads for training, and tunes a network for them."""

import ctypes
import platform
from dataclasses import dataclass

import psutil
import torch
from torch import nn

from trapnest_trainer.depthwise import FastDepthwiseConv
from trapnest_trainer.networks.base import Network

GPU_BATCH_SCALE = 4  # a GPU's batches are this many times a CPU's, which would leave it idle
MAX_CPU_THREADS = 8  # batches are too small to keep more busy
_M_TRIM_THRESHOLD = -1  # options of mallopt, from malloc.h
_M_MMAP_THRESHOLD = -3
_KEPT_ALLOCATION_BYTES = 1 << 30  # above any one tensor


@dataclass(frozen=True)
class TrainingHardware:
    """The device that a run trains on."""

    device: torch.device
    bfloat16: bool
    threads: int

    @staticmethod
    def detect(threads: int | None) -> "TrainingHardware":
        if not threads:
            threads = min(torch.get_num_threads(), psutil.cpu_count() or 1, MAX_CPU_THREADS)
        torch.set_num_threads(1)  # until the governor finds a core free
        if torch.cuda.is_available():
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
            return TrainingHardware(torch.device("cuda"), has_bfloat16, threads)
        # Without these instructions bfloat16 is emulated, at a tenth of float32's speed.
        return TrainingHardware(torch.device("cpu"), torch.cpu._is_avx512_bf16_supported(), threads)

    def __str__(self) -> str:
        precision = "bfloat16" if self.bfloat16 else "float32"
        if self.on_gpu:
            return f"{torch.cuda.get_device_name()}, {precision}"
        return f"the CPU, up to {self.threads} thread(s), {precision}"

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def prepare(self, network: Network) -> None:
        """Moves the network to the device, in the form that trains fastest there."""
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self.on_gpu:
            return
        _keep_freed_memory()
        for module in network.modules():
            if type(module) is nn.Conv2d and FastDepthwiseConv.can_replace(module):
                module.__class__ = FastDepthwiseConv


def _keep_freed_memory() -> None:
    """Stops glibc from handing each large tensor back to the kernel. Faulting it in again costs a tenth of a step."""
    libc_name, _ = platform.libc_ver()
    if libc_name == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, _KEPT_ALLOCATION_BYTES)
