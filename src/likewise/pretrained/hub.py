"""A model's files: in a folder, or fetched once from the Hugging Face hub. Code and pickles are never fetched."""

import hashlib
import logging
from pathlib import Path

from likewise.errors import InputError

TEXT_MODEL, IMAGE_MODEL = "Xenova/all-MiniLM-L6-v2", "facebook/dinov2-small"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PINNED = {
    TEXT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9",
    IMAGE_MODEL: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
ONNX_WEIGHTS, ONNX_TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
_SETTINGS_AND_WEIGHTS = ["*.json", "*.txt", "*.model", "*.safetensors"]


class UnavailableError(InputError):
    """A model that this machine lacks and cannot fetch, or has not the libraries to run."""


def model_folder(name: str, revision: str) -> Path:
    """A `name` that is an absolute path is the folder. One from the hub is named by its revision."""
    if Path(name).is_absolute():
        if not Path(name).is_dir():
            raise UnavailableError(f"There is no folder {name}.")
        return Path(name)
    from huggingface_hub import snapshot_download  # slow to import

    files = [ONNX_WEIGHTS, ONNX_TOKENIZER] if name == TEXT_MODEL else _SETTINGS_AND_WEIGHTS

    def snapshot(local: bool) -> Path:
        return Path(snapshot_download(name, revision=revision or None, allow_patterns=files, local_files_only=local))

    try:
        try:
            return snapshot(local=True)
        except OSError:
            logging.getLogger("likewise").warning(
                "Fetching the model %s from the Hugging Face hub, once. None of your data is sent.", name
            )
            return snapshot(local=False)
    except Exception as error:  # the hub passes on those of its HTTP library
        what = name if name in PINNED else f"{name} is no folder, and"
        why = f" ({cause})" if (cause := getattr(error, "strerror", None)) else ""
        raise UnavailableError(f"{what} could not be fetched from the Hugging Face hub{why}.") from error


def runs_on_onnx(folder: Path) -> bool:
    return (folder / ONNX_WEIGHTS).is_file() and not (folder / "modules.json").exists()


def weights_digest(folder: Path, name: str) -> str:
    """By which a model is known again, wherever it lies."""
    files = [folder / ONNX_WEIGHTS] if runs_on_onnx(folder) else sorted(folder.rglob("*.safetensors"))
    if not files:
        raise InputError(f"{name} has no weights in safetensors format. Others could run code, and are not loaded.")
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]
