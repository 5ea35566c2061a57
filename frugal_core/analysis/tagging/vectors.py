"""The embeddings of a trace's sentences, kept on disk."""

from contextlib import suppress
from io import BytesIO

import numpy as np

from frugal_core.backends.model import embed
from frugal_core.common.arrays import Floats
from frugal_core.common.keys import key_of
from frugal_core.common.paths import home, write_whole
from frugal_core.traces.trace import Trace


def vectors_of(trace: Trace) -> Floats:
    """The embeddings of a trace's sentences, with a row for each of `all_chunks`."""
    texts = [chunk.text.strip() for chunk in trace.all_chunks]
    file = home() / "cache" / "vectors" / f"{key_of(texts)}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(file), float)
    vectors = embed(texts).astype(np.float16)
    np.save(content := BytesIO(), vectors)
    with suppress(OSError):
        write_whole(file, content.getvalue())
    return vectors.astype(float)
