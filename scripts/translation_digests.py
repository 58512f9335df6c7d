"""Records what Transformers makes of a file, as one short digest a line.

The tests compare digests, so no test set's text enters the repository.

    python scripts/translation_digests.py google-t5/t5-small newstest2014.en-de.en > digests.tsv
"""

import argparse
import hashlib
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

PREFIX = "translate English to German: "
BATCH = 10
MAX_NEW_TOKENS = 256


def translate(name: str, lines: list[str], beams: int) -> list[str]:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    order = sorted(range(len(lines)), key=lambda index: len(lines[index]))
    outputs = [""] * len(lines)
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        texts = [PREFIX + lines[index] for index in batch]
        inputs = tokenizer(texts, return_tensors="pt", padding=True)
        tokens = model.generate(**inputs, num_beams=beams, max_new_tokens=MAX_NEW_TOKENS)
        decoded = tokenizer.batch_decode(tokens, skip_special_tokens=True)
        for index, text in zip(batch, decoded, strict=True):
            outputs[index] = text
    return outputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file", type=Path)
    parser.add_argument("--lines", type=int, default=200)
    arguments = parser.parse_args()
    lines = arguments.file.read_text(encoding="utf-8").split("\n")[: arguments.lines]
    print("greedy\tbeam 4")
    for row in zip(*(translate(arguments.model, lines, beams) for beams in (1, 4)), strict=True):
        print("\t".join(hashlib.sha256(text.encode()).hexdigest()[:8] for text in row))


if __name__ == "__main__":
    main()
