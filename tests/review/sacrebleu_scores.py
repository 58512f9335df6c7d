"""Print sacreBLEU's unrounded scores as JSON.

Arguments: the output's file, the references' files joined by spaces, and settings joined by
semicolons. A setting is a metric's name followed by options of `postedit score`.
"""

import json
import sys
from pathlib import Path
from typing import Any

import sacrebleu


def read(name: str) -> list[str]:
    return Path(name).read_bytes().decode().split("\n")[:-1]


def keywords(metric: str, options: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for option in options:
        name, _, value = option.partition(" ")
        key = name.removeprefix(f"{metric}-").replace("-", "_")
        is_number = value.replace(".", "").isdigit()
        found[key] = json.loads(value) if is_number else value or True
    return found


def score(setting: str, output: list[str], references: list[list[str]]) -> dict[str, Any]:
    name, *options = setting.split(" --")
    metric = getattr(sacrebleu, name.upper())(**keywords(name, options))
    # The public calls would count everything twice, which is slow for TER.
    counts = metric._extract_corpus_statistics(output, references)
    corpus = metric._aggregate_and_compute(counts)
    signature = str(metric.get_signature())
    metric.effective_order = True
    segments = [metric._aggregate_and_compute([row]).score for row in counts]
    return {
        "name": corpus.name,
        "score": corpus.score,
        "signature": signature,
        "segments": segments,
    }


if __name__ == "__main__":
    output = read(sys.argv[1])
    references = [read(name) for name in sys.argv[2].split()]
    results = [score(setting, output, references) for setting in sys.argv[3].split(";")]
    json.dump(results, sys.stdout)
