"""The networks, each as a function of one text or one picture.

Nothing is batched: an int8 network scales its activations by the whole batch, and padding changes a float network's
rounding, so a vector would depend on its batch. One input a core is as fast.
"""

import json
import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.pretrained.hub import ONNX_TOKENIZER, ONNX_WEIGHTS, UnavailableError, runs_on_onnx

Network: TypeAlias = Callable[[Any], Array]

# The default model was trained on texts of up to this many tokens.
MAX_TOKENS = 128
# No tokenizer needs to read further than this to fill its model.
MAX_CHARACTERS = 20_000


def check_extra(needed_by: str) -> None:
    if not all(map(find_spec, ("sentence_transformers", "transformers", "torch", "PIL"))):
        raise UnavailableError(f"{needed_by} an extra: pip install 'likewise[encoders]'.")


def text_network(folder: Path) -> Network:
    return _onnx(folder) if runs_on_onnx(folder) else _sentence_transformer(folder)


def _onnx(folder: Path) -> Network:
    """The mean of the tokens' vectors, as in Sentence-BERT (Reimers and Gurevych, 2019)."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime is imported
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(folder / ONNX_WEIGHTS, options, providers=["CPUExecutionProvider"])
    tokenizer, inputs = Tokenizer.from_file(str(folder / ONNX_TOKENIZER)), [one.name for one in session.get_inputs()]
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)

    def run(text: str) -> Array:
        ids = np.array([tokenizer.encode(text[: 16 * MAX_TOKENS]).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(session.run(None, {name: feed[name] for name in inputs})[0][0].mean(axis=0))

    return run


def _sentence_transformer(folder: Path) -> Network:
    check_extra("A text model other than the default needs")
    modules = json.loads(path.read_bytes()) if (path := folder / "modules.json").exists() else []
    if foreign := [one["type"] for one in modules if not one["type"].startswith("sentence_transformers.")]:
        raise InputError(f"The model needs code of its own ({foreign[0]}), which likewise never runs. Choose another.")
    from sentence_transformers import SentenceTransformer

    _silence_transformers()
    model = SentenceTransformer(
        str(folder),
        device="cpu",
        trust_remote_code=False,
        local_files_only=True,
        model_kwargs={"use_safetensors": True},
    )
    return lambda text: np.asarray(model.encode(text[:MAX_CHARACTERS], show_progress_bar=False))


def image_network(folder: Path) -> Network:
    """The class token of a vision transformer, or the pooled features of a convolutional network."""
    import torch
    from transformers import AutoModel, AutoProcessor

    _silence_transformers()
    safely = {"trust_remote_code": False, "local_files_only": True}
    prepare, model = (
        AutoProcessor.from_pretrained(folder, **safely),
        AutoModel.from_pretrained(folder, use_safetensors=True, **safely),
    )
    model, prepare = getattr(model, "vision_model", model).float(), getattr(prepare, "image_processor", prepare)
    if getattr(prepare, "do_center_crop", False):  # what decides may lie at the edge, so the whole is scaled instead
        prepare.size, prepare.do_center_crop = prepare.crop_size, False

    def run(picture: Any) -> Array:
        pixels = prepare(images=picture, return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            [states] = model(pixel_values=pixels).last_hidden_state
        return np.asarray(states[0] if states.ndim == 2 else states.mean(dim=(1, 2)))

    return run


def _silence_transformers() -> None:
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
