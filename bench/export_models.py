"""Writes the ONNX models that bench/models.py times, into a folder. It needs PyTorch."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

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


def image(name: str, pretrained: bool) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        model = timm.create_model(name, pretrained=pretrained)
        export(path, model, {"image": torch.randn(1, 3, 224, 224)}, {"image": {0: "batch"}})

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
    "resnet18": image("resnet18.a1_in1k", pretrained=True),
    "mobilenetv2": image("mobilenetv2_100", pretrained=False),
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
            MODELS[name](folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
