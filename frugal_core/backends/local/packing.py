"""Weights laid out ahead of time for an x86 CPU's kernels, which otherwise rearrange them at every step."""

from functools import cache, cached_property

import torch
from torch import Tensor, nn

_USUAL_BATCH = {torch.float32: 8}  # Without this hint, float32 gets a layout that is slower for small batches.


@cache
def native_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu._is_avx512_bf16_supported())


def _packable(weight: Tensor) -> bool:
    float32 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return weight.is_cpu and {torch.bfloat16: native_bfloat16(), torch.float32: float32}.get(weight.dtype, False)


class PackedLinear(nn.Module):
    """A linear layer whose weights are already laid out for the CPU's kernels."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features, self.bias = layer.in_features, layer.out_features, layer.bias
        self._packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(
            layer.weight.detach(), _USUAL_BATCH.get(layer.weight.dtype)
        )

    @cached_property
    def weight(self) -> Tensor:
        """The weights in their usual layout: a second copy, for the few models that read them directly."""
        return self._packed.to_dense()

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self._packed, self.bias, "none", [], "")
        return outputs


def pack(module: nn.Module) -> None:
    """Replace linear layers one by one, so that the weights are never held twice. Other devices are left alone."""
    for name, layer in module.named_children():
        if type(layer) is nn.Linear and "forward" not in vars(layer) and _packable(layer.weight):
            setattr(module, name, PackedLinear(layer))
        else:
            pack(layer)
