"""Public pretrained models: found in a folder or the cache, or else downloaded by name."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

from cbr_yolo.errors import InputError

FOLDER_VARIABLE = "CBR_YOLO_MODELS"
FILES = ["config.json", "model.safetensors"]


def fetch_pretrained(name: str) -> Path:
    """Return the folder of a Hugging Face model, using the network only if it is not here yet."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import logging

    short_name = name.split("/")[-1]
    if (own := os.environ.get(FOLDER_VARIABLE)) and (Path(own) / short_name).is_dir():
        return Path(own) / short_name
    cached = [try_to_load_from_cache(name, file) for file in FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    print(f"Downloading {name} from huggingface.co; nothing of yours is sent.", file=sys.stderr)
    logging.set_verbosity_error()  # its retries would bury our one line
    try:
        paths = [hf_hub_download(name, file) for file in FILES]
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise InputError(
            name,
            f"this model is not on the machine and could not be downloaded. Copy its "
            f"{' and '.join(FILES)} from huggingface.co into FOLDER/{short_name}, "
            f"and set {FOLDER_VARIABLE}=FOLDER",
        ) from error
    return Path(paths[0]).parent


def load_transformer(class_name: str, name: str, **options: Any) -> Any:
    """Load a model with one of `transformers`' classes, frozen and ready for inference."""
    folder = fetch_pretrained(name)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = getattr(transformers, class_name).from_pretrained(folder, local_files_only=True, **options)
    return model.eval().requires_grad_(False)


def load_backbone(name: str, pretrained: bool = True, **options: Any) -> Any:
    """One of timm's networks, named as on the hub, with its ImageNet weights."""
    import timm

    overlay = {"file": str(fetch_pretrained(name) / FILES[1])} if pretrained else None
    return timm.create_model(name.split("/")[-1], pretrained, pretrained_cfg_overlay=overlay, **options)
