"""Reads a GPT-2 in the layout of the Hugging Face hub: its BPE, and its weights as a start for ours."""

import json
from dataclasses import replace
from pathlib import Path
from typing import cast

import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from torch import nn

from improv_train.errors import ImprovError, UsageError, one_line, require
from improv_train.foreign import expecting, renamed
from improv_train.m2oe.model import M2oeConfig, M2oeGpt
from improv_train.settings import Stack
from improv_train.weights import read_weights

TOKENIZER_FILE = "tokenizer.json"
RENAMES = [
    (r"^transformer\.", ""),
    (r"^wte\.", "token_embed."),
    (r"^wpe\.", "position_embed."),
    (r"^ln_f\.", "norm."),
    (r"^h\.", "blocks."),
    (r"\.ln_1\.", ".attention_norm."),
    (r"\.ln_2\.", ".mlp_norm."),
    (r"\.attn\.c_attn\.", ".attention.query_key_value."),
    (r"\.attn\.c_proj\.", ".attention.out."),
    (r"\.mlp\.c_fc\.", ".mlp.up."),
    (r"\.mlp\.c_proj\.", ".mlp.down."),
]


def read_tokenizer(source: str | Path) -> Tokenizer:
    path = _file(source, TOKENIZER_FILE)
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises no narrower class
        raise UsageError(f"{path} is not a tokenizer: {one_line(error)}") from error


def read_gpt2(source: str | Path, config: M2oeConfig) -> M2oeGpt:
    """A model whose logits on text are GPT-2's, which sets its size and its layer-norm epsilon.

    Every expert starts as its layer's MLP. A token's gate weights add up to 1, so routing changes nothing.
    """
    with expecting("a GPT-2 of transformers", Path(source)):
        theirs = json.loads(_file(source, "config.json").read_bytes())
        require(
            (theirs["model_type"], theirs["activation_function"]) == ("gpt2", "gelu_new"),
            f"{source} is not a GPT-2 with its usual activation",
        )
        stack = Stack(theirs["n_embd"], theirs["n_layer"], theirs["n_head"])
        model = M2oeGpt.empty(replace(config, stack=stack, norm_eps=theirs["layer_norm_epsilon"]))
        for name, module in model.named_modules():
            if ".gate." in name:
                cast(nn.Linear, module).reset_parameters()
        weights = renamed(read_weights(_file(source, "model.safetensors")), RENAMES)
        for name, ours in model.state_dict().items():
            if ".gate." not in name:
                ours.copy_(_fitted(name, weights[name].float(), len(ours)))
    return model


def _fitted(name: str, tensor: torch.Tensor, rows: int) -> torch.Tensor:
    if name == "token_embed.weight":  # new tokens are drawn from among the words
        new = tensor.mean(0) + tensor.std(0) * torch.randn(rows - len(tensor), tensor.shape[1])
        return torch.cat([tensor, new])
    if name.startswith("blocks.") and tensor.ndim == 2:
        tensor = tensor.T  # GPT-2 stores [in, out]
    # Repeats an MLP for each expert, and the positions beyond GPT-2's last.
    return tensor[torch.arange(rows) % len(tensor)]


def _file(source: str | Path, name: str) -> Path:
    if Path(source).is_dir():
        require(Path(source, name).is_file(), f"{source} has no {name}")
        return Path(source, name)
    try:
        return Path(hf_hub_download(str(source), name))
    except (OSError, ValueError) as error:
        raise ImprovError(
            f"{source} is not a folder, and the hub gave no {name} for it ({one_line(error)})"
        ) from error
