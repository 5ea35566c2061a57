"""Loads a causal model onto a device, without running any code that comes with it."""

import importlib.util
import re
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto as auto

from frugal_core.backends.local.engine import LocalEngine
from frugal_core.backends.local.packing import native_bfloat16, pack
from frugal_core.backends.weight_files import Weights
from frugal_core.common.errors import FrugalError


def pick_device(device: str) -> str:
    gpus, mps = torch.cuda.device_count(), torch.backends.mps.is_available()
    if device == "auto":
        if gpus:
            return "cuda"
        return "mps" if mps else "cpu"
    if not (form := re.fullmatch(r"cpu|mps|spread|cuda(?::(\d+))?", device)):
        raise FrugalError(f"Unknown device {device!r}. Use auto, cpu, mps, cuda, cuda:N or spread.")
    if not {"cpu": True, "mps": mps}.get(device, int(form[1] or 0) < gpus):
        raise FrugalError(f"The device {device} isn't available: torch sees {gpus} CUDA GPUs here.")
    return device


def pick_dtype(device: str) -> str:
    if device == "cpu":
        return "bfloat16" if native_bfloat16() else "float32"
    return "bfloat16" if device != "mps" and torch.cuda.is_bf16_supported(including_emulation=False) else "float16"


def embedded_identity(weights: Weights, device: str, dtype: str, quantize: str) -> str:
    """The name under which the embedded engine's replies are stored."""
    return f"local/{weights.place}/{pick_dtype(pick_device(device)) if dtype == 'auto' else dtype}/{quantize}"


def _loader(source: str) -> Any:
    """The transformers class that loads this model.

    A decoder that also reads images may have no class for text alone. It is then given only text.
    """
    kind = transformers.PreTrainedConfig.get_config_dict(source)[0].get("model_type")
    if kind in auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.keys() - auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.keys():
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        if not config.is_encoder_decoder:
            return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def load(name: str, device: str, dtype: str, quantize: str, batch: int) -> LocalEngine:
    device = pick_device(device)
    dtype = pick_dtype(device) if dtype == "auto" else dtype
    options: dict[str, Any] = {"dtype": getattr(torch, dtype), "device_map": "auto" if device == "spread" else device}
    if quantize != "none":
        if device in ("cpu", "mps") or not importlib.util.find_spec("bitsandbytes"):
            raise FrugalError(f"{quantize} loading needs a CUDA GPU and `pip install bitsandbytes`.")
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_8bit=quantize == "8bit", load_in_4bit=quantize == "4bit", bnb_4bit_compute_dtype=options["dtype"]
        )
    weights = Weights.of(name)
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(weights.source, trust_remote_code=False)
        model = _loader(weights.source).from_pretrained(weights.source, trust_remote_code=False, **options)
    except (OSError, ValueError, torch.OutOfMemoryError) as error:
        raise FrugalError(f"Can't load {name}: {str(error).strip().splitlines()[0]}") from error
    pack(model)
    # Once glibc has freed a block this large, it keeps a step's temporaries, and doesn't fault them in at every layer.
    torch.empty(31 * 2**20, dtype=torch.uint8)
    return LocalEngine(
        model, tokenizer, name, embedded_identity(weights, device, dtype, quantize), batch, weights.root()
    )
