"""Times training and quality estimation beside PyTorch, in one run, and prints the ratios.

    pip install torch transformers peft sentencepiece
    python benches/learning.py train --src a.en --mt a.de --pe corrected.de
    python benches/learning.py estimate --src a.en --mt a.de

PyTorch gets batches sorted by length, so that it pads little. Only real tokens are counted, and
neither side's loading is.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

TEMPLATE = "translate English to German: {} <extra_id_0> {}"
ENCODER = "FacebookAI/xlm-roberta-base"
WARM_STEPS = 2


def lines(path: Path, count: int) -> list[str]:
    return path.read_text(encoding="utf-8").split("\n")[:count]


def postedit(options: argparse.Namespace, *arguments: object) -> Any:  # noqa: ANN401
    command = [options.postedit, *map(str, arguments), "--json"]
    command += ["--device", "gpu" if options.device == "cuda" else "cpu"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def now(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def peft_rate(options: argparse.Namespace, dtype: torch.dtype) -> float:
    """Tokens a second of LoRA on every attention and feed-forward matrix, with no dropout."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    base = transformers.AutoModelForSeq2SeqLM.from_pretrained(options.model, dropout_rate=0.0)
    config = peft.LoraConfig(r=options.rank, target_modules="all-linear")
    model = peft.get_peft_model(base, config).to(options.device)
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad])
    count = 40 * options.batch
    columns = [lines(path, count) for path in (options.src, options.mt, options.pe)]
    rows = sorted(zip(*columns, strict=True), key=lambda row: len(row[0]) + len(row[1]))
    steps, tokens, start = options.steps + WARM_STEPS, 0, 0.0
    for step in range(steps):
        if step == WARM_STEPS:
            tokens, start = 0, now(options.device)
        first = (2 * (step - WARM_STEPS) + 1) * count // (2 * options.steps) % count
        batch = rows[first : first + options.batch]
        texts = [TEMPLATE.format(source, draft) for source, draft, _ in batch]
        targets = [target for *_, target in batch]
        inputs = tokenizer(texts, text_target=targets, padding=True, return_tensors="pt")
        inputs["labels"][inputs["labels"] == tokenizer.pad_token_id] = -100
        tokens += int(inputs["attention_mask"].sum() + (inputs["labels"] >= 0).sum())
        with torch.autocast(options.device, dtype=dtype, enabled=dtype != torch.float32):
            loss = model(**inputs.to(options.device)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return tokens / (now(options.device) - start)


def train(options: argparse.Namespace, scratch: Path) -> None:
    files = ["--src", options.src, "--mt", options.mt, "--pe", options.pe]
    shape = ["--model", options.model, "--rank", options.rank, "--batch", options.batch]
    rest = ["--from", "en", "--to", "de", "--max-steps", options.steps, "--held-out", 2]
    rates = {}
    for precision in ["f16" if options.device == "cuda" else "int8", "f32"]:
        arguments = [*files, *shape, *rest, "--precision", precision, "-o", scratch / precision]
        found = postedit(options, "train", "editor", *arguments)
        rates[f"postedit {precision}"] = found["training"]["tokens_per_second"]
    rates["PyTorch with PEFT, f32"] = peft_rate(options, torch.float32)
    if options.device == "cuda" or options.bf16:
        rates["PyTorch with PEFT, bf16"] = peft_rate(options, torch.bfloat16)
    report(f"LoRA of rank {options.rank} on {options.model}", "Tokens", rates)


def estimate(options: argparse.Namespace, scratch: Path) -> None:
    """Both read one regression model with a random head, so their scores can be compared."""
    torch.manual_seed(0)
    loader = transformers.AutoModelForSequenceClassification
    model = loader.from_pretrained(ENCODER, num_labels=1).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    model.save_pretrained(scratch)
    tokenizer.save_pretrained(scratch)
    (scratch / "estimator.json").write_text('{"version": 1, "architecture": "mono"}')
    sources, drafts = (lines(path, options.lines) for path in (options.src, options.mt))
    for name, texts in [("src", sources), ("mt", drafts)]:
        (scratch / name).write_text("\n".join(texts) + "\n", encoding="utf-8")

    rates, scores = {}, {}
    for precision in ["f16" if options.device == "cuda" else "int8", "f32"]:
        files = ["--src", scratch / "src", "--mt", scratch / "mt", "--model", scratch]
        found = postedit(options, "estimate", *files, "--precision", precision)
        rates[f"postedit {precision}"] = len(sources) / found["seconds"]
        scores[precision] = torch.tensor([segment["score"] for segment in found["segments"]])

    order = sorted(range(len(sources)), key=lambda index: len(sources[index] + drafts[index]))
    dtypes = [torch.float32, torch.float16] if options.device == "cuda" else [torch.float32]
    for dtype in dtypes:
        model, expected = model.to(options.device, dtype), torch.zeros(len(order))
        size, start = 256 if options.device == "cuda" else 16, now(options.device)
        for batch in (order[first : first + size] for first in range(0, len(order), size)):
            pairs = [(sources[index], drafts[index]) for index in batch]
            inputs = tokenizer(pairs, padding=True, return_tensors="pt").to(options.device)
            with torch.inference_mode():
                logits = model(**inputs).logits
            expected[batch] = logits[:, 0].float().cpu()
        name = str(dtype).removeprefix("torch.")
        rates[f"Transformers {name}"] = len(order) / (now(options.device) - start)
        if dtype == torch.float32:
            # A segment of several sentences is scored by sentence, and so differs.
            close = int(((scores["f32"] - expected).abs() < 1e-3).sum())
            print(f"{close} of {len(order)} scores in f32 are within 1e-3 of Transformers'")
    report(f"Estimating with {ENCODER}", "Segments", rates)


def report(title: str, unit: str, rates: dict[str, float]) -> None:
    ours = next(iter(rates.values()))
    print(f"\n{title}\n\n| Engine | {unit} a second | Ratio |\n|---|---|---|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:.1f} | {ours / rate:.2f} |")


def main() -> None:
    formatter = argparse.RawTextHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("task", choices=["train", "estimate"])
    parser.add_argument("--postedit", default="target/release/postedit")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--model", default="google-t5/t5-small", help="a T5 to train")
    parser.add_argument("--src", type=Path, required=True, help="English lines")
    parser.add_argument("--mt", type=Path, required=True, help="their German drafts")
    parser.add_argument("--pe", type=Path, help="their corrections, for train")
    parser.add_argument("--rank", type=int, default=32)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--bf16", action="store_true", help="also on a CPU")
    parser.add_argument("--lines", type=int, default=1000, help="for estimate")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {"train": train, "estimate": estimate}[options.task](options, Path(scratch))


if __name__ == "__main__":
    main()
