"""Small models of random weights, whose tokens are bytes."""

import gguf
import numpy as np

WIDTH, INNER, LAYERS, HEADS, EXPERTS, CONTEXT = 128, 192, 2, 4, 4, 512
TOKENS = 258


def shapes_of(architecture):
    kv = WIDTH if architecture == "bert" else WIDTH // 2
    row, table = (WIDTH,), (TOKENS, WIDTH)
    outer = {"token_embd": table}
    layer = {"attn_q": (WIDTH, WIDTH), "attn_k": (kv, WIDTH), "attn_v": (kv, WIDTH)}
    layer["attn_output"] = WIDTH, WIDTH
    feed = {"ffn_gate": (INNER, WIDTH), "ffn_up": (INNER, WIDTH), "ffn_down": (WIDTH, INNER)}
    if architecture == "bert":
        del feed["ffn_gate"]
        outer |= {
            "token_types": (2, WIDTH),
            "position_embd": (CONTEXT, WIDTH),
            "token_embd_norm": row,
        }
        layer |= feed | {"attn_output_norm": row, "layer_output_norm": row}
    elif architecture == "gpt-oss":
        outer |= {"output_norm": row, "output": table}
        layer |= {f"{name}_exps": (EXPERTS, *shape) for name, shape in feed.items()}
        layer |= {"attn_norm": row, "post_attention_norm": row, "attn_sinks": (HEADS,)}
        layer["ffn_gate_inp"] = EXPERTS, WIDTH
    else:
        outer["output_norm"] = row
        layer |= feed | {"attn_norm": row, "ffn_norm": row}
        if architecture == "gemma2":
            layer |= {"post_attention_norm": row, "post_ffw_norm": row}
    shapes = outer | {f"blk.{i}.{name}": own for i in range(LAYERS) for name, own in layer.items()}
    tensors = {f"{name}.weight": shape for name, shape in shapes.items()}
    for name, shape in shapes.items():
        is_layer = name.startswith("blk") and len(shape) > 1
        if architecture == "bert" and "norm" in name:
            tensors[f"{name}.bias"] = shape
        elif architecture in ("bert", "gpt-oss") and is_layer:
            tensors[f"{name}.bias"] = shape[:-1]
    return tensors


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_model(path, architecture, type):
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_block_count(LAYERS)
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(INNER)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS if architecture == "bert" else HEADS // 2)
    writer.add_layer_norm_eps(1e-5)
    writer.add_layer_norm_rms_eps(1e-5)
    if architecture == "llama":
        writer.add_rope_scaling_attn_factors(1.5)
    elif architecture == "bert":
        writer.add_causal_attention(False)
        writer.add_token_type_count(2)
    else:
        writer.add_sliding_window(24)
    if architecture == "gemma2":
        writer.add_attn_logit_softcapping(2.0)
    if architecture == "gpt-oss":
        writer.add_expert_count(EXPERTS)
        # With all of them used, no rounding can change a router's choice.
        writer.add_expert_used_count(EXPERTS)
        writer.add_expert_feed_forward_length(INNER)

    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))])
    writer.add_token_types([gguf.TokenType.CONTROL] * 2 + [gguf.TokenType.BYTE] * 256)
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(1)

    random = np.random.default_rng(0)
    for name, shape in shapes_of(architecture).items():
        values = random.standard_normal(shape, np.float32) * shape[-1] ** -0.5
        if len(shape) == 1 or "bias" in name or "gate_inp" in name or "token_types" in name:
            writer.add_tensor(name, values + np.float32("norm.weight" in name))
        else:
            writer.add_tensor(name, gguf.quantize(values, type), raw_dtype=type)
    finish(writer)


def write_lora(path):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", 8)
    random = np.random.default_rng(1)
    for part, shape in ("a", (8, WIDTH)), ("b", (WIDTH, 8)):
        values = random.normal(0, 0.2, shape).astype(np.float16)
        writer.add_tensor(f"blk.0.attn_output.weight.lora_{part}", values)
    finish(writer)
