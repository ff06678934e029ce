"""Names what a picture shows, with timm's ResNet-18 as one fused function."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jitkern as jk
import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.numpy import load_file

Array = Any
SIDE, CROPPED_SHARE = 224, 0.95
MEAN, DEVIATION = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


def read_weights() -> dict[str, Array]:
    return dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))


def read_labels() -> dict[str, str]:
    """ImageNet's classes, which timm's files do not name."""
    config = Path(hf_hub_download("microsoft/resnet-50", "config.json"))
    return dict(json.loads(config.read_text("utf-8"))["id2label"])


def read_picture(path: Path) -> Array:
    """Its middle, as [1, 3, SIDE, SIDE]."""
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    margin = (1 - CROPPED_SHARE) / 2
    picture = ImageOps.fit(picture, (SIDE, SIDE), Image.Resampling.BICUBIC, margin)
    pixels = (np.asarray(picture, np.float32) / 255 - MEAN) / DEVIATION
    return pixels.transpose(2, 0, 1)[None]


def resnet18(weights: dict[str, Array]) -> Callable[[Array], Array]:
    def layer(x: Array, conv: str, norm: str, stride: int) -> Array:
        kernel = weights[f"{conv}.weight"]
        x = jk.conv(x, kernel, strides=stride, pads=kernel.shape[-1] // 2)
        statistics = ("weight", "bias", "running_mean", "running_var")
        return jk.batch_norm(x, *(weights[f"{norm}.{name}"] for name in statistics))

    def block(x: Array, name: str) -> Array:
        shrinks = f"{name}.downsample.0.weight" in weights
        y = jk.relu(layer(x, f"{name}.conv1", f"{name}.bn1", 2 if shrinks else 1))
        if shrinks:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
        return jk.relu(layer(y, f"{name}.conv2", f"{name}.bn2", 1) + x)

    @jk.fuse
    def probabilities(x: Array) -> Array:
        x = jk.relu(layer(x, "conv1", "bn1", 2))
        x = jk.max_pool(x, kernel_shape=3, strides=2, pads=1)
        for stage in range(1, 5):
            x = block(block(x, f"layer{stage}.0"), f"layer{stage}.1")
        x = jk.reshape(jk.global_average_pool(x), (0, -1))
        return jk.softmax(x @ weights["fc.weight"].T + weights["fc.bias"])

    return probabilities


def main() -> None:
    parser = argparse.ArgumentParser("./dev classify", description=__doc__)
    parser.add_argument("picture", type=Path, help="a JPEG or PNG file, or any that Pillow reads")
    try:
        picture = read_picture(parser.parse_args().picture)
    except OSError as error:
        sys.exit(f"classify: {error}")
    probabilities, labels = resnet18(read_weights())(picture)[0], read_labels()
    for best in np.argsort(-probabilities)[:5]:
        print(f"{probabilities[best]:6.1%}  {labels[str(best)]}")


if __name__ == "__main__":
    main()
