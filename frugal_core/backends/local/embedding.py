"""Sentence embeddings, for counterfactual importance."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from frugal_core.common.arrays import Floats
from frugal_core.common.errors import FrugalError

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@cache
def _loaded() -> tuple[Any, Any]:
    try:
        return AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL).eval()
    except OSError as error:
        raise FrugalError(f"Can't get {MODEL}. Are you offline?") from error


@torch.inference_mode()
def embed(sentences: Sequence[str]) -> Floats:
    """Unit vectors, by mean pooling as the model was trained."""
    tokenizer, model = _loaded()
    batch = tokenizer(list(sentences), padding=True, truncation=True, max_length=256, return_tensors="pt")
    summed = (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
    return np.asarray(torch.nn.functional.normalize(summed).numpy(), float)
