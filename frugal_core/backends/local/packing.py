"""Weights laid out ahead of time for an x86 CPU's kernels, which otherwise rearrange them at every step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

import torch
from torch import Tensor, nn

_MOST_BYTES = 4e9  # The packed weights are a second copy.
_USUAL_BATCH = {torch.float32: 8}  # Without this hint, float32 gets a layout that is slower for small batches.


def native_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu._is_avx512_bf16_supported())


def _packable(weight: Tensor) -> bool:
    float32 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return weight.is_cpu and {torch.bfloat16: native_bfloat16(), torch.float32: float32}.get(weight.dtype, False)


def _pack(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_BATCH.get(weight.dtype))
    return packed


def _linear(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return outputs


class PackedWeights:
    """Does nothing on other devices and precisions."""

    def __init__(self, model: nn.Module) -> None:
        self._model = model

    @cached_property
    def _forwards(self) -> dict[nn.Linear, Callable[[Tensor], Tensor]]:
        layers = [module for module in self._model.modules() if type(module) is nn.Linear]
        suitable = all(_packable(layer.weight) for layer in layers)
        if not suitable or sum(layer.weight.nbytes for layer in layers) >= _MOST_BYTES:
            return {}
        unhooked = (layer for layer in layers if "forward" not in vars(layer))
        return {layer: partial(_linear, _pack(layer.weight), layer.bias) for layer in unhooked}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        for layer, forward in self._forwards.items():
            vars(layer)["forward"] = forward
        try:
            yield
        finally:
            for layer in self._forwards:
                del vars(layer)["forward"]
