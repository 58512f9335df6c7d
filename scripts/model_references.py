"""Records what Transformers computes for a model, for the tests in tests/families.

Run on its own, it writes the references of the real checkpoints:

    python scripts/model_references.py [NAME ...]
    python scripts/model_references.py --tokenizer FOLDER CORPUS ...
"""

import hashlib
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import transformers

# Transformers' classes gain their attributes at run time, so they cannot be checked.
Model = Any
Tokenizer = Any

FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "fixtures" / "models"

# Text on which tokenisers differ: spaces, unknown characters, normalisation, special tokens.
AWKWARD_TEXTS = [
    "",
    "The pump stopped at 10000 turns , didn't it ?",
    "  Two  spaces\tand\u00a0a tab",
    "Die Straße hat 25 m² … ﬁne",
    "Příliš 漢字 🚀 quick",
    "a </s> b<unk>c <extra_id_0> d [SEP]",
]

# The most logits or hidden numbers stored for one position.
STORED_COLUMNS = 256


@dataclass
class Job:
    """What to run a model on."""

    sentences: list[str]
    source: str | None = None
    target: str | None = None
    # Text that names the languages, for models that take it with the sentence.
    prefix: str = ""
    # The model's own codes, for tokenisers that add them.
    source_code: str | None = None
    target_code: str | None = None
    max_new_tokens: int = 16
    texts: list[str] = field(default_factory=lambda: AWKWARD_TEXTS)


def load(name: str) -> tuple[Model, Tokenizer]:
    """Loads a model in f32, and its tokeniser, the way a user would."""
    config = transformers.AutoConfig.from_pretrained(name)
    loader: Any = transformers.AutoModel
    if config.is_encoder_decoder:
        loader = transformers.AutoModelForSeq2SeqLM
    model = loader.from_pretrained(name, dtype=torch.float32).eval()
    return model, transformers.AutoTokenizer.from_pretrained(name)


def sample(values: torch.Tensor) -> dict[str, Any]:
    """Keeps the first two rows and the last, and evenly spaced columns."""
    rows = [0, 1, len(values) - 1]
    step = -(-values.shape[1] // STORED_COLUMNS)
    kept = [[float(f"{x:.7g}") for x in values[row, ::step].tolist()] for row in rows]
    return {"rows": rows, "column_step": step, "values": kept}


def tokenise(tokenizer: Tokenizer, text: str) -> dict[str, Any]:
    target = tokenizer(text_target=text, add_special_tokens=False).input_ids
    return {
        "text": text,
        "source": tokenizer(text, add_special_tokens=False).input_ids,
        "target": target,
        "decoded": tokenizer.decode(target, skip_special_tokens=True),
    }


def starts_with_code(tokenizer: Tokenizer) -> bool:
    return isinstance(tokenizer, transformers.MBartTokenizer)


def generate(model: Model, tokenizer: Tokenizer, job: Job, sentence: str) -> dict[str, Any]:
    options: dict[str, Any] = {"max_new_tokens": job.max_new_tokens}
    if job.target_code:
        key = "decoder_start_token_id" if starts_with_code(tokenizer) else "forced_bos_token_id"
        options[key] = tokenizer.convert_tokens_to_ids(job.target_code)
    inputs = tokenizer(job.prefix + sentence, return_tensors="pt")
    case = {"text": sentence, "input": inputs.input_ids[0].tolist()}
    for name, beams in [("greedy", 1), ("beam", 4)]:
        case[name] = model.generate(**inputs, num_beams=beams, **options)[0].tolist()
    return case


def record(model: Model, tokenizer: Tokenizer, job: Job) -> dict[str, Any]:
    """Tokens, generated output, and logits or hidden states."""
    if job.source_code:
        tokenizer.src_lang = tokenizer.tgt_lang = job.source_code
    reference: dict[str, Any] = {
        "transformers": transformers.__version__,
        "from": job.source,
        "to": job.target,
        "texts": [tokenise(tokenizer, text) for text in job.texts],
    }
    if not model.config.is_encoder_decoder:
        pair = tokenizer(*job.sentences[:2], return_token_type_ids=True, return_tensors="pt")
        reference["pair"] = job.sentences[:2]
        reference["input"] = pair.input_ids[0].tolist()
        reference["second_input"] = pair.token_type_ids[0].tolist()
        reference["output"] = sample(model(**pair).last_hidden_state[0])
        return reference

    cases = [generate(model, tokenizer, job, sentence) for sentence in job.sentences]
    target = tokenizer(text_target=job.sentences[-1], add_special_tokens=False).input_ids
    forced = job.target_code and not starts_with_code(tokenizer)
    opening = 2 if forced or model.generation_config.forced_bos_token_id is not None else 1
    source, fed = cases[0]["input"], cases[0]["greedy"][:opening] + target
    logits = model(torch.tensor([source]), decoder_input_ids=torch.tensor([fed])).logits
    reference["max_new_tokens"] = job.max_new_tokens
    reference["cases"] = cases
    reference["input"] = source
    reference["second_input"] = target
    reference["output"] = sample(logits[0, opening - 1 :])
    return reference


def write(name: str, reference: dict[str, Any]) -> None:
    """Writes one key a line, so that a change shows where it is."""
    lines = [
        f'"{key}": {json.dumps(value, ensure_ascii=False, separators=(",", ":"))}'
        for key, value in reference.items()
    ]
    path = FIXTURES / "references" / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


NOTICE = (
    "The ferry to the island will not sail on Monday because a storm has damaged the pier. "
    "Passengers can ask for a refund at the harbour office."
)
PAIR = ["The ferry will not sail on Monday.", "Die Fähre fährt am Montag nicht."]
REAL_JOBS = {
    "facebook/bart-large-cnn": Job([NOTICE], max_new_tokens=12),
    "google/flan-t5-base": Job(PAIR[:1], "en", "de", "translate English to German: "),
    "google-bert/bert-base-multilingual-cased": Job(PAIR),
    "FacebookAI/xlm-roberta-base": Job(PAIR),
}


def digest_corpora(folder: Path, corpora: list[Path]) -> dict[str, Any]:
    """Digests of each corpus's tokens and decoded text, so that the text itself is not stored."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    digests = {}
    for corpus in corpora:
        lines = corpus.read_text(encoding="utf-8").removesuffix("\n").split("\n")
        results = [tokenise(tokenizer, line) for line in lines]
        digests[corpus.name] = {
            key: hashlib.sha256("".join(f"{each[key]}\n" for each in results).encode()).hexdigest()
            for key in ["source", "target", "decoded"]
        }
    return digests


def main() -> None:
    if sys.argv[1:2] == ["--tokenizer"]:
        folder, *corpora = map(Path, sys.argv[2:])
        return write(folder.name, digest_corpora(folder, corpora))
    for name in sys.argv[1:] or REAL_JOBS:
        write(name.split("/")[1], record(*load(name), REAL_JOBS[name]))


if __name__ == "__main__":
    main()
