"""prepare.py FOLDER: downloads two small models and writes them as chat.gguf and embedding.gguf.

llama.cpp's own converter knows every architecture, but needs a checkout of llama.cpp and PyTorch.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
Json = dict[str, Any]


def convert(repository: str, target: Path) -> None:
    source = Path(snapshot_download(repository, allow_patterns=FILES))
    config: Json = json.loads((source / "config.json").read_bytes())
    is_llama = config["model_type"] == "llama"
    writer = gguf.GGUFWriter(target, config["model_type"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])

    tokenizer: Json = json.loads((source / "tokenizer.json").read_bytes())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    if is_llama:
        describe_llama(writer, config, tokens)
    else:
        describe_bert(writer, config, tokens, special)
    gguf.SpecialVocab(source, load_merges=is_llama).add_to_gguf(writer)

    architecture = gguf.MODEL_ARCH.LLAMA if is_llama else gguf.MODEL_ARCH.BERT
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for name, tensor in load_file(source / "model.safetensors").items():
        if name.startswith(("pooler.", "embeddings.position_ids")):
            continue
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows of a head, and transformers its two halves.
            half = config["hidden_size"] // config["num_attention_heads"] // 2
            tensor = tensor.reshape(-1, 2, half, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        precision = "float16" if is_llama and tensor.ndim == 2 else "float32"
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor.astype(precision))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def describe_llama(writer: gguf.GGUFWriter, config: Json, tokens: list[str]) -> None:
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)


def describe_bert(writer: gguf.GGUFWriter, config: Json, tokens: list[str], special: set[str]) -> None:
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_tokenizer_model("bert")
    # WordPiece marks the pieces that continue a word, and llama.cpp those that begin one.
    writer.add_token_list([t if t in special else t[2:] if t.startswith("##") else f"▁{t}" for t in tokens])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    convert("HuggingFaceTB/SmolLM2-135M-Instruct", folder / "chat.gguf")
    convert("sentence-transformers/all-MiniLM-L6-v2", folder / "embedding.gguf")
