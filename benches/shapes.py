"""Saves full-size OPUS-MT and NLLB-600M shapes with random weights, for timing only.

Both borrow T5's SentencePiece model, so that sentences have a realistic number of tokens.
"""

import json
from pathlib import Path

import sentencepiece
import torch
import transformers
from huggingface_hub import hf_hub_download

SHAPES = ["opus-mt", "nllb-600m"]
# M2M-100's tokeniser adds its language codes and fillers after `vocab.json`.
M2M_ADDED_TOKENS = 108


def write_vocabulary(path: Path, pieces: str, first: list[str], last: list[str], size: int) -> str:
    model = sentencepiece.SentencePieceProcessor(pieces)
    own = [model.id_to_piece(index) for index in range(len(model))]
    tokens = first + [piece for piece in own if piece not in first + last]
    tokens += [f"▁unused{index}" for index in range(size - len(tokens) - len(last))] + last
    path.write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    return str(path)


def sizes(layers: int, width: int) -> dict[str, int]:
    per_stack = {"layers": layers, "ffn_dim": 4 * width, "attention_heads": width // 64}
    stacks = ("encoder", "decoder")
    named = {f"{stack}_{name}": size for stack in stacks for name, size in per_stack.items()}
    return {"d_model": width, **named}


def save_random_model(shape: str, folder: Path) -> str:
    folder.mkdir()
    torch.manual_seed(0)
    pieces = hf_hub_download("google-t5/t5-small", "spiece.model")
    path = folder / "vocab.json"
    if shape == "opus-mt":
        size = 58101
        vocabulary = write_vocabulary(path, pieces, ["</s>", "<unk>"], ["<pad>"], size)
        tokenizer = transformers.MarianTokenizer(pieces, pieces, vocabulary)
        config = transformers.MarianConfig(
            vocab_size=size,
            activation_function="swish",
            scale_embedding=True,
            max_position_embeddings=512,
            pad_token_id=size - 1,
            decoder_start_token_id=size - 1,
            **sizes(layers=6, width=512),
        )
        model = transformers.MarianMTModel(config)
    else:
        size = 256206
        specials = ["<s>", "<pad>", "</s>", "<unk>"]
        vocabulary = write_vocabulary(path, pieces, specials, [], size - M2M_ADDED_TOKENS)
        tokenizer = transformers.M2M100Tokenizer(vocabulary, pieces)
        # CTranslate2's converter no longer finds the language codes, and fills in for them.
        tokenizer.num_madeup_words = M2M_ADDED_TOKENS
        config = transformers.M2M100Config(vocab_size=size, **sizes(layers=12, width=1024))
        model = transformers.M2M100ForConditionalGeneration(config)
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return str(folder)
