"""Which device and precision to compute in, and with which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from zoo.errors import InputError


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device; by default CUDA or MPS where present, else the CPU."""
    if name is not None:
        try:
            return torch.empty(0, device=name).device
        except (RuntimeError, AssertionError) as error:  # torch asserts when it was built without CUDA
            raise InputError(f"the device {name} cannot be used: {str(error).splitlines()[0]}") from None
    return choose_device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where it is native. Emulated, it is many times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Repeatable draws on the CPU, after which the caller's go on. `torch.manual_seed` would reseed every GPU too."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield
