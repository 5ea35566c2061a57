"""Sentence embeddings."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from frugal_core.common.arrays import Floats
from frugal_core.common.errors import FrugalError

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 32


@cache
def _loaded() -> tuple[Any, Any]:
    try:
        return AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL).eval()
    except OSError as error:
        raise FrugalError(f"Can't get {MODEL}. Are you offline?") from error


def embed(sentences: Sequence[str]) -> Floats:
    """A unit vector for each sentence. Sentences of like length share a batch, so that little of it is padding."""
    order = np.argsort([len(sentence) for sentence in sentences], kind="stable")
    batches = [[sentences[i] for i in order[start : start + _BATCH]] for start in range(0, len(order), _BATCH)]
    return np.asarray(np.concatenate([_pooled(batch) for batch in batches])[order.argsort()])


@torch.inference_mode()
def _pooled(sentences: Sequence[str]) -> Floats:
    """The embeddings of one batch, pooled by the mean over tokens, as the model was trained."""
    tokenizer, model = _loaded()
    batch = tokenizer(list(sentences), padding=True, truncation=True, max_length=256, return_tensors="pt")
    summed = (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
    return np.asarray(torch.nn.functional.normalize(summed).numpy(), float)
