"""Sentence embeddings for the hybrid benchmark, cached outside the repository.

It needs `pip install onnxruntime 'tokenizers>=1' huggingface_hub`, on none of which sqlir depends.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import platformdirs
from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256  # as the model was published


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """A unit vector for each text."""
    digest = hashlib.sha256("\0".join([MODEL, *texts]).encode()).hexdigest()[:16]
    cache = platformdirs.user_cache_path("sqlir", ensure_exists=True) / f"embeddings-{digest}.npy"
    if not cache.exists():
        np.save(cache, _compute(texts))
    vectors: NDArray[np.float32] = np.load(cache)
    return vectors


def _compute(texts: Sequence[str]) -> NDArray[np.float32]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = Truncation(_MAX_TOKENS)
    encode = tokenizer.compile().encode
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    def mean_of_tokens(text: str) -> NDArray[np.float32]:
        ids = np.array([encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: NDArray[np.float32] = session.run(None, inputs)[0][0].mean(0)
        return mean / np.linalg.norm(mean)

    return np.array([mean_of_tokens(text) for text in texts])
