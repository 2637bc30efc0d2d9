"""Sentences a second from raw text on one thread, and the latency of one alone, beside peers in one run. Prints JSON.

python benchmarks/students.py MODEL...

The sentences are the distinct ones of STS-B's training set, shuffled. No contender remembers anything between calls.
Each ratio is to MiniLM in sentence-transformers, and the median of five rounds in which the contenders take turns.

- Each MODEL runs as `semcomp.load` opens it, and in float32 too if that differs.
- MiniLM runs on an even sample of the sentences, sorted by length in batches of 32: in float32 through
  sentence-transformers, and on ONNX Runtime with int8 weights.
- model2vec has MiniLM's tokenizer and 256 numbers a piece, as its potion models do. The numbers are random, which
  changes no time.
"""

import json
import os
import random
import sys
import time
from collections.abc import Callable
from statistics import median

os.environ |= {"RAYON_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer

import semcomp
from semcomp_platform.evaluations.evaluation import texts_in
from semcomp_platform.recipes.schema import TEACHER
from semcomp_platform.registry import EVALUATIONS

Encode = Callable[[list[str]], object]
ONNX_COPY, BATCH, ROUNDS = "Xenova/all-MiniLM-L6-v2", 32, 5
PEER_SHARE, ALONE_SHARE = 10, 100
"""MiniLM gets one sentence in so many, and so does each contender for the latency."""


def minilm_tokenizer() -> Tokenizer:
    return Tokenizer.from_file(hf_hub_download(ONNX_COPY, "tokenizer.json"))


def quantized_minilm() -> Encode:
    (tokenizer := minilm_tokenizer()).enable_padding()
    (options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(ONNX_COPY, "onnx/model_quantized.onnx"), options)

    def means(texts: list[str]) -> np.ndarray:
        batch = tokenizer.encode_batch_fast(texts)
        ids, mask = np.array([one.ids for one in batch]), np.array([one.attention_mask for one in batch])
        [states] = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
        return (mask[:, None].astype(np.float32) @ states)[:, 0] / mask.sum(axis=1, keepdims=True)

    def encode(texts: list[str]) -> list[np.ndarray]:
        ordered = sorted(texts, key=len)
        return [means(ordered[first : first + BATCH]) for first in range(0, len(texts), BATCH)]

    return encode


def static() -> Encode:
    (tokenizer := minilm_tokenizer()).no_padding()
    vectors = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), 256), np.float32)
    return StaticModel(vectors, tokenizer).encode


def seconds(encode: Encode, texts: list[str]) -> float:
    began = time.perf_counter()
    encode(texts)
    return time.perf_counter() - began


def main() -> None:
    texts = list(dict.fromkeys(texts_in(EVALUATIONS.build("stsb", None, "train").read())))
    random.Random(0).shuffle(texts)
    peer, some = SentenceTransformer(TEACHER, device="cpu"), texts[::PEER_SHARE]
    contenders: dict[str, tuple[Encode, list[str]]] = {
        TEACHER: (lambda own: peer.encode(own, batch_size=BATCH), some),
        "MiniLM, ONNX Runtime int8": (quantized_minilm(), some),
        "model2vec": (static(), texts),
    }
    for name in sys.argv[1:]:
        contenders[name] = (model := semcomp.load(name)).encode, texts
        if model.precision != "float32":
            contenders[f"{name}, float32"] = semcomp.load(name, precision="float32").encode, texts
    rates, latencies = ({name: list[float]() for name in contenders} for _ in range(2))
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for _ in range(ROUNDS):
            for name, (encode, own) in contenders.items():
                encode(some[:BATCH])
                rates[name].append(len(own) / seconds(encode, own))
                latencies[name].append(median(seconds(encode, [text]) for text in texts[::ALONE_SHARE]))
    results = {
        name: {
            "rate": round(median(rates[name])),
            "ratio": round(np.median(np.divide(rates[name], rates[TEACHER])), 1),
            "latency_ms": round(1000 * median(latencies[name]), 3),
            "latency_ratio": round(np.median(np.divide(latencies[TEACHER], latencies[name])), 1),
        }
        for name in contenders
    }
    print(json.dumps({"sentences": len(texts), **results}, indent=1))


if __name__ == "__main__":
    main()
