"""From the Hub's DINOv2 checkpoint to the tensors of `Vit`, without torch."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from zoo.errors import InputError
from zoo.store.hub import download_once

CHECKPOINT = "model.safetensors"
PATCH, HEAD_WIDTH, POSITIONS = 14, 64, 37  # pixels; channels; learned positions along a side
TAP_EVERY = 3  # blocks


def load_checkpoint(name: str, width: int, depth: int) -> dict[str, np.ndarray]:
    """The first `depth` blocks of `name`, a folder or a Hub id."""
    path = Path(name) / CHECKPOINT if Path(name).is_dir() else download_once(name, CHECKPOINT)
    try:
        stored = load_file(path)
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"{path}: cannot read the weights ({error}); delete the file to download it again") from error
    plain = "embeddings.register_tokens" not in stored and f"encoder.layer.{depth - 1}.mlp.fc1.bias" in stored
    if not plain or np.shape(stored.get("embeddings.position_embeddings", 0)) != (1, POSITIONS**2 + 1, width):
        raise InputError(f"{name}: not a DINOv2 without registers, {width} wide and {depth} blocks deep")
    return _folded(stored, depth)


def first_blocks(tensors: dict[str, np.ndarray], depth: int) -> dict[str, np.ndarray]:
    return {name: x for name, x in tensors.items() if not name.startswith("blocks.") or int(name.split(".")[1]) < depth}


def _folded(stored: dict[str, np.ndarray], depth: int) -> dict[str, np.ndarray]:
    """With the attention's and the layers' scales folded into their matrices."""
    positions = stored["embeddings.position_embeddings"]
    tensors = {
        "first_token": stored["embeddings.cls_token"] + positions[:, :1],
        "positions": np.ascontiguousarray(positions[0, 1:].T).reshape(-1, POSITIONS, POSITIONS),
    }
    for part in ("weight", "bias"):
        tensors[f"patches.{part}"] = stored[f"embeddings.patch_embeddings.projection.{part}"]
        for index in range(depth):
            prefix = f"encoder.layer.{index}."
            block = {name.removeprefix(prefix): x for name, x in stored.items() if name.startswith(prefix)}
            queries, keys, values = (block[f"attention.attention.{name}.{part}"] for name in ("query", "key", "value"))
            folded = {
                "norm1": block[f"norm1.{part}"],
                "qkv": np.concatenate([queries / HEAD_WIDTH**0.5, keys, values]),
                "out": (block[f"attention.output.dense.{part}"].T * block["layer_scale1.lambda1"]).T,
                "norm2": block[f"norm2.{part}"],
                "fc1": block[f"mlp.fc1.{part}"],
                "fc2": (block[f"mlp.fc2.{part}"].T * block["layer_scale2.lambda1"]).T,
            }
            tensors |= {f"blocks.{index}.{name}.{part}": x for name, x in folded.items()}
    return tensors
