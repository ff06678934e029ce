"""The GGUF files that `./dev llm` makes for itself, and keeps."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  It teaches NumPy the checkpoints' bfloat16.
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

Config = dict[str, Any]
Tensors = Iterator[tuple[str, np.ndarray]]

SMOLLM = "SmolLM2-135M"
GRANITE = "Granite-1B-A400M"
WIDE = "Llama-8B-widths"

# Each has its repository, and llama.cpp's name for how it splits text.
PUBLISHED = {
    SMOLLM: ("HuggingFaceTB/SmolLM2-135M-Instruct", "smollm"),
    GRANITE: ("ibm-granite/granite-3.1-1b-a400m-instruct", "refact"),
}
# Three layers of Llama-3-8B, with a vocabulary that keeps the output layer's share.
WIDE_CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 3,
    "max_position_embeddings": 8192,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500000.0,
    "vocab_size": 12032,
}
# A checkpoint's settings, and the methods of GGUFWriter that take them.
SETTINGS = {
    "num_hidden_layers": "add_block_count",
    "max_position_embeddings": "add_context_length",
    "hidden_size": "add_embedding_length",
    "intermediate_size": "add_feed_forward_length",
    "num_attention_heads": "add_head_count",
    "num_key_value_heads": "add_head_count_kv",
    "rms_norm_eps": "add_layer_norm_rms_eps",
    "rope_theta": "add_rope_freq_base",
    "vocab_size": "add_vocab_size",
    "num_local_experts": "add_expert_count",
    "num_experts_per_tok": "add_expert_used_count",
    "attention_multiplier": "add_attention_scale",
    "embedding_multiplier": "add_embedding_scale",
    "residual_multiplier": "add_residual_scale",
    "logits_scaling": "add_logit_scale",
}


def fetch_json(repository: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(repository, name)).read_text())


def add_tokenizer(writer: gguf.GGUFWriter, model: str, config: Config) -> None:
    repository, splitter = PUBLISHED[model]
    tokenizer = fetch_json(repository, "tokenizer.json")
    special = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | special
    tokens = sorted(ids, key=ids.get)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(fetch_json(repository, "tokenizer_config.json")["chat_template"])


def published_tensors(model: str, config: Config) -> Tensors:
    architectures = {name: number for number, name in gguf.MODEL_ARCH_NAMES.items()}
    architecture = architectures[config["model_type"]]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    checkpoint = safe_open(hf_hub_download(PUBLISHED[model][0], "model.safetensors"), "numpy")
    for name in checkpoint.offset_keys():
        tensor = checkpoint.get_tensor(name)
        if "q_proj" in name or "k_proj" in name:
            # RoPE pairs the halves of a head in the checkpoint, and neighbours in GGUF.
            halves = tensor.reshape(-1, 2, half, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        if "input_linear" in name:
            layer = name.split(".")[2]
            gate, up = np.split(tensor, 2, axis=1)
            yield f"blk.{layer}.ffn_gate_exps.weight", gate
            yield f"blk.{layer}.ffn_up_exps.weight", up
        else:
            yield names.get_name(name, try_suffixes=[".weight"]), tensor


def random_tensors(config: Config) -> Tensors:
    width, inner = config["hidden_size"], config["intermediate_size"]
    kv = width // config["num_attention_heads"] * config["num_key_value_heads"]
    of_layer = {
        "attn_norm": (width,),
        "attn_q": (width, width),
        "attn_k": (kv, width),
        "attn_v": (kv, width),
        "attn_output": (width, width),
        "ffn_norm": (width,),
        "ffn_gate": (inner, width),
        "ffn_up": (inner, width),
        "ffn_down": (width, inner),
    }
    table = (config["vocab_size"], width)
    shapes = {"token_embd": table, "output_norm": (width,), "output": table}
    for layer in range(config["num_hidden_layers"]):
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in of_layer.items()}
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        if len(shape) == 1:
            yield f"{name}.weight", np.ones(shape)
        else:
            yield f"{name}.weight", random.standard_normal(shape, np.float32) * shape[1] ** -0.5


def write_floats(model: str, path: Path) -> None:
    config = WIDE_CONFIG if model == WIDE else fetch_json(PUBLISHED[model][0], "config.json")
    writer = gguf.GGUFWriter(path, config["model_type"], use_temp_file=True)
    for setting, method in SETTINGS.items():
        if setting in config:
            getattr(writer, method)(config[setting])
    if model == WIDE:
        writer.add_tokenizer_model("none")
        tensors = random_tensors(config)
    else:
        add_tokenizer(writer, model, config)
        tensors = published_tensors(model, config)
    for name, tensor in tensors:
        writer.add_tensor(name, tensor.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def make(model: str, mix: str, folder: Path, tools: Path) -> Path:
    """The model's file in F32, or in one of llama-quantize's mixes of formats."""
    path = folder / f"{model}-{mix}.gguf"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    floats = None if mix == "F32" else make(model, "F32", folder, tools)
    print(f"llm: making {path}", file=sys.stderr)
    if floats is None:
        write_floats(model, unfinished)
    else:
        command = [str(tools / "llama-quantize"), str(floats), str(unfinished), mix]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode != 0:
            raise RuntimeError(f"llama-quantize failed:\n{result.stderr}")
    return unfinished.rename(path)
