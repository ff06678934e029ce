"""Writes the ONNX models that bench/models.py times, into a folder. It needs PyTorch."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pnnx
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

TOKENS = {0: "batch", 1: "tokens"}


class Wrapped(torch.nn.Module):
    def __init__(self, model: Any, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model.eval(), call

    def forward(self, *inputs: Any) -> Any:
        return self.call(self.model, *inputs)


def export(path: Path, module: Any, inputs: dict[str, Any], axes: Any = None) -> None:
    """With the TorchScript exporter, unless the name ends in -dynamo."""
    dynamo = path.stem.endswith("-dynamo")
    if dynamo:
        shapes = tuple(dict.fromkeys(axes[name], torch.export.Dim.DYNAMIC) for name in inputs)
        options = {"dynamic_shapes": (shapes,), "external_data": False}
    else:
        options = {"dynamic_axes": axes, "opset_version": 17}
    arguments = tuple(inputs.values())
    torch.onnx.export(
        module.eval(), arguments, path, input_names=list(inputs), dynamo=dynamo, **options
    )


def text_inputs() -> dict[str, Any]:
    ids = torch.randint(100, (2, 9))
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}


def encoder(name: str) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        model = transformers.AutoModel.from_pretrained(name, use_cache=False)
        module = Wrapped(model, lambda m, ids, mask: m(ids, attention_mask=mask).last_hidden_state)
        export(path, module, text_inputs(), dict.fromkeys(text_inputs(), TOKENS))

    return write


def reranker(path: Path) -> None:
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    module = Wrapped(model, lambda m, ids, mask: m(ids, attention_mask=mask).logits)
    export(path, module, text_inputs(), dict.fromkeys(text_inputs(), TOKENS))


def genai_decoder(path: Path) -> None:
    """The builder writes a folder, whose weights are beside the model."""
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-p", "int4", "-e", "cpu"]
    # It would load the system's C++ library first, which is too old for conda's ONNX.
    environment = os.environ | {"LD_LIBRARY_PATH": f"{sys.prefix}/lib"}
    with tempfile.TemporaryDirectory() as cache:
        flags = ["-m", "HuggingFaceTB/SmolLM2-135M-Instruct", "-o", str(path.parent), "-c", cache]
        flags += ["--extra_options", "hf_token=false"]
        subprocess.check_call([*builder, *flags], env=environment)


def gpt2_with_cache(path: Path) -> None:
    def step(model: Any, ids: Any, mask: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(ids, attention_mask=mask, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    model = transformers.AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
    past = {f"past.{i}": torch.randn(2, 12, 5, 64) for i in range(24)}
    inputs = {"input_ids": torch.randint(100, (2, 4)), "attention_mask": torch.ones(2, 9).long()}
    axes = {"input_ids": TOKENS, "attention_mask": {0: "batch", 1: "past + tokens"}}
    axes |= dict.fromkeys(past, {0: "batch", 2: "past"})
    export(path, Wrapped(model, step), inputs | past, axes)


class UNet(torch.nn.Module):
    """Of 32 to 256 channels, with bilinear upsampling."""

    def __init__(self) -> None:
        super().__init__()
        widths = [32, 64, 128, 256]
        self.down = torch.nn.ModuleList(map(self.block, [3, *widths], widths))
        self.up = torch.nn.ModuleList(self.block(3 * width, width) for width in widths[-2::-1])
        self.head = torch.nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def block(channels: int, out_channels: int) -> Any:
        layers = []
        for given in channels, out_channels:
            conv = torch.nn.Conv2d(given, out_channels, 3, padding=1)
            torch.nn.init.kaiming_normal_(conv.weight)
            layers += [conv, torch.nn.ReLU()]
        return torch.nn.Sequential(*layers)

    def forward(self, x: Any) -> Any:
        skips = []
        for block in self.down[:-1]:
            skips.append(block(x))
            x = torch.nn.functional.max_pool2d(skips[-1], 2)
        x = self.down[-1](x)
        for block in self.up:
            larger = torch.nn.functional.interpolate(x, scale_factor=2, mode="bilinear")
            x = block(torch.cat([skips.pop(), larger], 1))
        return self.head(x)


def image(make: Callable[[], Any], size: int = 224) -> Callable[[Path], None]:
    """With ncnn's files beside it."""

    def write(path: Path) -> None:
        model, pixels = make().eval(), torch.randn(1, 3, size, size)
        with tempfile.TemporaryDirectory() as folder:
            traced = Path(folder) / "model.pt"
            pnnx.export(model, str(traced), pixels, fp16=False)
            for suffix in ".ncnn.param", ".ncnn.bin":
                shutil.copyfile(traced.with_suffix(suffix), path.with_suffix(suffix))
        export(path, model, {"image": pixels}, {"image": {0: "batch"}})

    return write


def whisper(path: Path) -> None:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    module = Wrapped(model, lambda m, mel: m(mel).last_hidden_state)
    export(path, module, {"mel": torch.randn(1, 80, 3000)}, {"mel": {0: "batch"}})


def recurrent(kind: Any) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        module = Wrapped(kind(256, 256, num_layers=2), lambda m, x: m(x)[0])
        export(path, module, {"x": torch.randn(9, 1, 256)}, {"x": {0: "steps", 1: "batch"}})

    return write


def published(name: str, file: str) -> Callable[[Path], object]:
    return lambda path: shutil.copyfile(hf_hub_download(name, file), path)


PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
MODELS = {
    "minilm": published("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-int8": published("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "minilm-dynamo": encoder("sentence-transformers/all-MiniLM-L6-v2"),
    "bert": encoder("google-bert/bert-base-uncased"),
    "gpt2": encoder("openai-community/gpt2"),
    "gpt2-cache": gpt2_with_cache,
    "reranker": reranker,
    "smollm2-genai/model": genai_decoder,
    "resnet18": image(lambda: timm.create_model("resnet18.a1_in1k", pretrained=True)),
    "mobilenetv2": image(lambda: timm.create_model("mobilenetv2_100")),
    "unet": image(UNet, size=128),
    "whisper": whisper,
    "whisper-decoder": published("Xenova/whisper-tiny", "onnx/decoder_model_merged.onnx"),
    "lstm": recurrent(torch.nn.LSTM),
    "gru": recurrent(torch.nn.GRU),
    "piper": published("rhasspy/piper-voices", PIPER),
}


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or MODELS:
        if not (folder / f"{name}.onnx").exists():
            torch.manual_seed(0)
            MODELS[name](folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
