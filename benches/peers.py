"""Times the engines that postedit is compared with."""

import hashlib
import itertools
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import ctranslate2
import torch
from peft import PeftModel
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

Result = TypeVar("Result")
MAX_TOKENS = 256
PROBE_LINES = 4
PROBE_TOKENS = 100


@dataclass
class Job:
    model: str
    texts: list[str]
    beam: int
    length: int | None
    device: str
    runs: int
    single: int


@dataclass
class Timing:
    name: str
    cold_seconds: float  # loading and the first run
    seconds: float
    alone_milliseconds: float
    outputs: list[str]


def fastest(work: Callable[[], Result], runs: int = 1) -> tuple[float, Result]:
    def once() -> tuple[float, Result]:
        start = time.perf_counter()
        result = work()
        return time.perf_counter() - start, result

    return min((once() for _ in range(runs)), key=lambda timed: timed[0])


def milliseconds_alone(translate: Callable[[list[Result]], object], lines: list[Result]) -> float:
    translate(lines[:1])
    return 1e3 * fastest(lambda: [translate([line]) for line in lines])[0] / len(lines)


def ctranslate2_timings(job: Job, scratch: Path) -> Iterator[Timing]:
    """Its times leave out tokenising, converting the model and warming up."""
    cores = len(os.sched_getaffinity(0))
    if job.device == "cuda":
        precisions, batches, workers = ["float16", "bfloat16", "int8_float16"], [256, 1024], [1, 4]
    else:
        precisions, batches, workers = ["int8"], [32], [1, cores]
    converted = scratch / hashlib.sha256(job.model.encode()).hexdigest()
    if not converted.exists():
        stored = "int8" if job.device == "cpu" else None
        converter = ctranslate2.converters.TransformersConverter(job.model)
        converter.convert(str(converted), quantization=stored)
    tokenizer = AutoTokenizer.from_pretrained(job.model)
    sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(text)) for text in job.texts]
    for precision, count in itertools.product(precisions, workers):
        threads = {"inter_threads": count, "intra_threads": max(1, cores // count)}
        load_seconds, translator = fastest(
            partial(
                ctranslate2.Translator,
                str(converted),
                job.device,
                compute_type=precision,
                **threads,
            )
        )
        translate = partial(
            translator.translate_batch,
            beam_size=job.beam,
            min_decoding_length=job.length or 1,
            max_decoding_length=job.length or MAX_TOKENS,
        )
        # A precision that overflows runs every line to the limit, which would take minutes.
        probes = translate(sources[:PROBE_LINES], max_decoding_length=job.length or PROBE_TOKENS)
        if not job.length and all(len(probe.hypotheses[0]) >= PROBE_TOKENS for probe in probes):
            print(f"CTranslate2 {precision} never ends a sentence; skipped", file=sys.stderr)
            continue
        alone = milliseconds_alone(translate, sources[: job.single])
        for batch in batches:
            seconds, results = fastest(partial(translate, sources, max_batch_size=batch), job.runs)
            tokens = [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
            name = f"CTranslate2 {precision}, batch {batch}, workers {count}"
            outputs = tokenizer.batch_decode(tokens, skip_special_tokens=True)
            print(f"{name}: {seconds:.3f} s", file=sys.stderr)
            yield Timing(name, load_seconds + seconds, seconds, alone, outputs)


def transformers_timing(job: Job) -> Timing:
    dtype, batch = (torch.bfloat16, 512) if job.device == "cuda" else (torch.float32, 16)
    tokenizer = AutoTokenizer.from_pretrained(job.model)
    load_seconds, model = fastest(
        lambda: AutoModelForSeq2SeqLM.from_pretrained(job.model, dtype=dtype).to(job.device)
    )

    def translate(texts: list[str]) -> list[str]:
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        outputs: list[str] = []
        for start in range(0, len(order), batch):
            chosen = [texts[index] for index in order[start : start + batch]]
            tokens = model.generate(
                **tokenizer(chosen, return_tensors="pt", padding=True).to(job.device),
                num_beams=job.beam,
                min_new_tokens=job.length,
                max_new_tokens=job.length or MAX_TOKENS,
            )
            outputs += tokenizer.batch_decode(tokens, skip_special_tokens=True)
        return [output for _, output in sorted(zip(order, outputs, strict=True))]

    alone = milliseconds_alone(translate, job.texts[: job.single])
    seconds, outputs = fastest(lambda: translate(job.texts))
    name = f"Transformers {str(dtype).removeprefix('torch.')}, batch {batch}"
    return Timing(name, load_seconds + seconds, seconds, alone, outputs)


def merge_editor(editor: Path, folder: Path) -> str:
    """Saves an editor's adapter merged into its base model, which is how a peer can run it."""
    base = json.loads((editor / "adapter_config.json").read_text())["base_model_name_or_path"]
    model = PeftModel.from_pretrained(AutoModelForSeq2SeqLM.from_pretrained(base), str(editor))
    model.merge_and_unload().save_pretrained(folder)
    AutoTokenizer.from_pretrained(base).save_pretrained(folder)
    return str(folder)


def product_rate(shape: tuple[int, int, int], dtype: torch.dtype) -> float:
    """cuBLAS's TFLOP/s. PyTorch leaves TF32 off, so f32 is true f32."""
    rows, outputs, inputs = shape
    left = torch.randn(rows, inputs, dtype=dtype, device="cuda")
    right = torch.randn(outputs, inputs, dtype=dtype, device="cuda")
    repeats = 50

    def multiply() -> None:
        for _ in range(repeats):
            torch.nn.functional.linear(left, right)
        torch.cuda.synchronize()

    return 2 * rows * outputs * inputs * repeats / fastest(multiply, runs=3)[0] / 1e12
