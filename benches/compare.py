"""Runs postedit beside CTranslate2, Transformers and cuBLAS, and prints the ratios.

Every engine gets the same model and lines. A peer's figure is the best over the precisions,
batch sizes and worker counts tried, among those whose BLEU is within 1 of postedit's.

    pip install ctranslate2 transformers torch peft sacrebleu sentencepiece
    python benches/compare.py translate --src news.en --ref news.de --model google-t5/t5-small
    python benches/compare.py edit --src dev.en --mt dev.de --model weights/wiki-en-de
    python benches/compare.py shapes --src news.en --shape opus-mt
    python benches/compare.py products
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import sacrebleu
import torch
from peers import Job, Timing, ctranslate2_timings, merge_editor, product_rate, transformers_timing
from shapes import SHAPES, save_random_model

PREFIX = "translate English to German: "
# An engine that overflows writes nonsense quickly, and that is no competitor.
BLEU_SLACK = 1.0
PRODUCTS = [(4096, 4096, 4096), (8192, 3072, 768), (1024, 32128, 512)]
TIERS = [("cooperative", torch.float16), ("portable", torch.float32)]


class Comparison:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch

    def lines(self, path: Path) -> list[str]:
        return path.read_text(encoding="utf-8").rstrip("\n").split("\n")[: self.options.lines]

    def saved(self, name: str, lines: list[str]) -> Path:
        (self.scratch / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return self.scratch / name

    def postedit(self, *arguments: object) -> Any:  # noqa: ANN401
        command = [self.options.postedit, "bench", *map(str, arguments), "--json"]
        command += ["--device", "gpu" if self.options.device == "cuda" else "cpu"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    def postedit_timing(self, *arguments: object) -> Timing:
        output = self.scratch / "output.txt"
        repeats = ["--runs", self.options.runs, "--single", self.options.single]
        found = self.postedit(*arguments, *repeats, "-o", output)
        name, alone = f"postedit {found['precision']}", found["single"]["milliseconds"]
        cold_seconds = found["load_seconds"] + found["first_seconds"]
        return Timing(name, cold_seconds, found["seconds"], alone, self.lines(output))

    def job(self, model: str, texts: list[str], beam: int, length: int | None = None) -> Job:
        options = self.options
        return Job(model, texts, beam, length, options.device, options.runs, options.single)

    def report(self, title: str, ours: Timing, job: Job) -> None:
        references = [self.lines(self.options.ref)] if self.options.ref else None

        def bleu(timing: Timing) -> float:
            return sacrebleu.corpus_bleu(timing.outputs, references).score if references else 0.0

        tried = list(ctranslate2_timings(job, self.scratch))
        sound = [timing for timing in tried if bleu(timing) >= bleu(ours) - BLEU_SLACK] or tried
        peers = [min(sound, key=lambda timing: timing.seconds)]
        peers[0].alone_milliseconds = min(timing.alone_milliseconds for timing in sound)
        if not self.options.skip_transformers:
            peers.append(transformers_timing(job))
        print(f"\n{title}, {len(job.texts)} lines\n")
        print("| Engine | BLEU | File, s | Ratio | With loading | One sentence, ms | Ratio |")
        print("|---|---|---|---|---|---|---|")
        for timing in [ours, *peers]:
            cells = [
                timing.name,
                f"{bleu(timing):.2f}" if references else "",
                f"{timing.seconds:.3f}",
                f"{timing.seconds / ours.seconds:.2f}",
                f"{timing.cold_seconds / ours.cold_seconds:.2f}",
                f"{timing.alone_milliseconds:.1f}",
                f"{timing.alone_milliseconds / ours.alone_milliseconds:.2f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)

    def translate(self) -> None:
        model, sources = self.options.model, self.lines(self.options.src)
        for beam in self.options.beam:
            arguments = ["--model", model, "--from", "en", "--to", "de", "--raw", "--beam", beam]
            ours = self.postedit_timing("translate", self.saved("src", sources), *arguments)
            job = self.job(model, [PREFIX + source for source in sources], beam)
            self.report(f"{model}, beam {beam}", ours, job)

    def edit(self) -> None:
        editor = Path(self.options.model)
        sources, drafts = self.lines(self.options.src), self.lines(self.options.mt)
        files = ["--src", self.saved("src", sources), "--mt", self.saved("mt", drafts)]
        ours = self.postedit_timing("edit", *files, "--model", editor)
        template = json.loads((editor / "editor.json").read_text())["template"]
        texts = [template.format(src=src, mt=mt) for src, mt in zip(sources, drafts, strict=True)]
        merged = merge_editor(editor, self.scratch / "merged")
        self.report(f"Editing with {editor.name}", ours, self.job(merged, texts, beam=1))

    def shapes(self) -> None:
        shape, length = self.options.shape, self.options.length
        model = save_random_model(shape, self.scratch / shape)
        sources = self.lines(self.options.src)
        for beam in self.options.beam:
            arguments = ["--model", model, "--from", "en", "--to", "de", "--raw", "--beam", beam]
            arguments += ["--min-tokens", length, "--max-tokens", length]
            ours = self.postedit_timing("translate", self.saved("src", sources), *arguments)
            job = self.job(model, sources, beam, length)
            self.report(f"Random {shape}, beam {beam}, {length} tokens a line", ours, job)

    def products(self) -> None:
        print("\n| M × N × K | Tier | TFLOP/s | cuBLAS | Share |\n|---|---|---|---|---|")
        for shape in PRODUCTS:
            size = "x".join(map(str, shape))
            for tier, dtype in TIERS:
                (found,) = self.postedit("kernels", "--matmul", size, "--variant", tier)[
                    "workloads"
                ]
                times = [row["seconds"] for row in found["variants"] if row["correct"]]
                rates = [found["flops"] / seconds / 1e12 for seconds in times]
                ours, peer = max(rates, default=0.0), product_rate(shape, dtype)
                print(f"| {size} | {tier} | {ours:.1f} | {peer:.1f} | {ours / peer:.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("task", choices=["translate", "edit", "shapes", "products"])
    parser.add_argument("--postedit", default="target/release/postedit")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--model", default="google-t5/t5-small", help="a T5, or an editor's folder")
    parser.add_argument("--shape", choices=SHAPES, default="opus-mt")
    parser.add_argument("--src", type=Path, help="English lines")
    parser.add_argument("--mt", type=Path, help="their drafts, for edit")
    parser.add_argument("--ref", type=Path, help="their references, for BLEU")
    parser.add_argument("--lines", type=int, help="use only the first lines")
    parser.add_argument("--beam", type=int, nargs="+", default=[4, 1])
    parser.add_argument("--length", type=int, default=30, help="output tokens, for shapes")
    parser.add_argument("--runs", type=int, default=2, help="the fastest counts")
    parser.add_argument("--single", type=int, default=10, help="lines also timed alone")
    parser.add_argument("--skip-transformers", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        getattr(Comparison(options, Path(scratch)), options.task)()


if __name__ == "__main__":
    main()
