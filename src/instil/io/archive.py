"""A model as one safetensors file: arrays, and a description in JSON. No code is stored or run."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from instil.errors import InstilError
from instil.io.text import read_bytes
from instil.io.writing import write_atomically

FORMAT = 2

_HEADER_LENGTH = 8


def write_archive(path: str | os.PathLike[str], text: str, arrays: dict[str, np.ndarray]) -> None:
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    metadata = {"instil_format": str(FORMAT), "model": text, "sha256": _digest(text, arrays)}
    write_atomically(Path(path).expanduser(), safetensors.numpy.save(arrays, metadata))


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    data, name = read_bytes(path, "model file"), repr(os.fspath(path))
    end = _HEADER_LENGTH + int.from_bytes(data[:_HEADER_LENGTH], "little")
    if b'"instil_format"' not in data[_HEADER_LENGTH:end] and not (
        data[_HEADER_LENGTH:].startswith(b'{"__metadata__"') and end > len(data)
    ):
        raise InstilError(f"{name} is not an Instil model. Name a file that fit or save wrote.")
    try:
        metadata = json.loads(data[_HEADER_LENGTH:end])["__metadata__"]
        is_newer = int(metadata["instil_format"]) > FORMAT
        arrays = {} if is_newer else safetensors.numpy.load(data)
        is_whole = is_newer or metadata["sha256"] == _digest(metadata["model"], arrays)
    except ValueError, KeyError, TypeError, safetensors.SafetensorError:
        is_whole = False
    if not is_whole:
        raise InstilError(f"The model {name} is cut short or damaged. Copy it again, or fit anew.")
    if is_newer:
        raise InstilError(f"The model {name} was saved by a newer Instil. Upgrade to load it.")
    return json.loads(metadata["model"]), arrays


def _digest(text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].dtype}{arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
