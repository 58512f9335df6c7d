"""Records what PyTorch computes as it trains the tiny models, and what their estimators score.

It also saves tiny estimators in the layouts of TransQuest's checkpoints, and two adapters to start
from. Run it after tiny_models.py. Needs torch, transformers, peft and sentencepiece.

    python scripts/training_references.py
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from model_references import FIXTURES, Model, load, write
from tiny_models import ENGLISH, GERMAN, randomise, update_json, write_json
from torch.nn import functional

STEPS = 10
RATE, DECAY, CLIP, SMOOTHING = 0.003, 0.1, 0.5, 0.1
PAIRS = [(ENGLISH[index][:24], GERMAN[index][:22]) for index in range(1, 5)]
SCORES = [0.9, -0.4, 0.1, 0.6]
ENCODER = FIXTURES / "xlm-roberta"
GAP = "_"


def save_transquest(kind: str, loader: Model, settings: dict[str, Any], **options: int) -> None:
    folder = FIXTURES / f"transquest-{kind}"
    shutil.rmtree(folder, ignore_errors=True)
    model = loader.from_pretrained(ENCODER, **options)
    randomise(model)
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    shutil.copy(ENCODER / "sentencepiece.bpe.model", folder)
    write_json(folder / "model_args.json", settings)
    if kind == "siamese":
        write_json(folder / "pooling_config.json", {"pooling_mode_mean_tokens": True})


def save_adapter(name: str, base: str, model: Model, task: str) -> None:
    config = peft.LoraConfig(r=4, lora_alpha=6, target_modules="all-linear", task_type=task)
    if task == "SEQ_CLS":
        config.target_modules = r".*\.layer\..*(query|key|value|dense)"
    adapted = peft.get_peft_model(model, config)
    for tensor in adapted.parameters():
        if tensor.requires_grad:
            tensor.data.normal_(0, 0.2)
    adapted.save_pretrained(FIXTURES / name)
    (FIXTURES / name / "README.md").unlink()
    update_json(FIXTURES / name / "adapter_config.json", base_model_name_or_path=f"../{base}")


def follow(model: Model, loss: Callable[[], torch.Tensor]) -> list[float]:
    """The losses of AdamW on one batch. As in Transformers' trainer, only matrices decay."""
    model.eval()
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.padding_idx = None
        if "Sinusoidal" in type(module).__name__:
            module.requires_grad_(False)
    trained = [(name, tensor) for name, tensor in model.named_parameters() if tensor.requires_grad]
    decays = {name for name, tensor in trained if tensor.dim() == 2 and "_bias" not in name}
    groups: list[dict[str, Any]] = [
        {"params": [tensor for name, tensor in trained if name in decays], "weight_decay": DECAY},
        {"params": [tensor for name, tensor in trained if name not in decays], "weight_decay": 0},
    ]
    optimizer, losses = torch.optim.AdamW(groups, lr=RATE), []
    for _ in range(STEPS):
        optimizer.zero_grad()
        value = loss()
        torch.autograd.backward(value)
        torch.nn.utils.clip_grad_norm_([tensor for _, tensor in trained], CLIP)
        optimizer.step()
        losses.append(round(value.item(), 6))
    return losses


def text_run(name: str, base: str | None = None) -> dict[str, Any]:
    model, _ = load(str(FIXTURES / (base or name)))
    if base:
        model = peft.PeftModel.from_pretrained(model, FIXTURES / name, is_trainable=True)

    def tokens(count: int) -> list[int]:
        return list(torch.randint(3, 40, (count,)).tolist())

    lengths = [(23, 18), (1, 5), (7, 1), (35, 3)]
    examples = [
        {"sequences": [tokens(source)], "second": tokens(target), "targets": tokens(target)}
        for source, target in lengths
    ]

    def loss() -> torch.Tensor:
        logits = [
            model(
                input_ids=torch.tensor(example["sequences"]),
                decoder_input_ids=torch.tensor([example["second"]]),
            ).logits[0]
            for example in examples
        ]
        targets = torch.cat([torch.tensor(example["targets"]) for example in examples])
        return functional.cross_entropy(torch.cat(logits), targets, label_smoothing=SMOOTHING)

    return {"examples": examples, "losses": follow(model, loss)}


def cosine(model: Model, sequences: list[list[int]]) -> torch.Tensor:
    first, second = (model(torch.tensor([tokens]))[0].mean(1) for tokens in sequences)
    return functional.cosine_similarity(first, second)[0]


def score_run(model: Model, inputs: list[list[list[int]]]) -> dict[str, Any]:
    """One sequence goes through the model's head, and two through a cosine."""
    model.eval()

    def scores() -> torch.Tensor:
        return torch.stack(
            [
                cosine(model, one) if len(one) == 2 else model(torch.tensor(one)).logits[0, 0]
                for one in inputs
            ]
        )

    examples = [
        {"sequences": one, "second": [0][: 2 - len(one)], "targets": [score]}
        for one, score in zip(inputs, SCORES, strict=True)
    ]
    return {
        "pairs": PAIRS,
        "scores": scores().tolist(),
        "examples": examples,
        "losses": follow(model, lambda: functional.mse_loss(scores(), torch.tensor(SCORES))),
    }


def micro_tags(folder: Path) -> dict[str, Any]:
    """The probability of BAD at the first token of each source word, gap and target word."""
    model = transformers.AutoModelForTokenClassification.from_pretrained(folder).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    source, target = ["Is", "the", "gate", "open", "?"], ["Ist", "das", "Tor", "offen", "?"]
    words = [*source, "[SEP]", GAP, *(part for word in target for part in (word, GAP))]
    tokens, firsts = [tokenizer.cls_token_id], []
    for word in words:
        firsts.append(len(tokens))
        tokens += tokenizer(word, add_special_tokens=False).input_ids
    logits = model(torch.tensor([[*tokens, tokenizer.sep_token_id]])).logits[0, firsts]
    bad = logits.softmax(-1)[:, 0].tolist()
    return {"source": bad[: len(source)], "target": bad[len(source) + 1 :]}


def main() -> None:
    torch.manual_seed(0)
    regressor = transformers.AutoModelForSequenceClassification
    tagger = transformers.AutoModelForTokenClassification
    save_transquest("mono", regressor, {"regression": True}, num_labels=1)
    save_transquest("micro", tagger, {"labels_list": ["BAD", "OK"], "tag": GAP}, num_labels=2)
    save_transquest("siamese", transformers.AutoModel, {})
    save_adapter("mt5-lora", "mt5", load(str(FIXTURES / "mt5"))[0], "SEQ_2_SEQ_LM")

    def blank() -> Model:
        return regressor.from_pretrained(ENCODER, num_labels=1)

    save_adapter("xlm-roberta-lora", "xlm-roberta", blank(), "SEQ_CLS")

    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    joined = [[tokenizer(*pair).input_ids] for pair in PAIRS]
    apart = [[tokenizer(text).input_ids for text in pair] for pair in PAIRS]
    runs = {name: text_run(name) for name in ["t5", "mt5", "marian", "m2m100", "bart", "mbart"]}
    runs["mt5-lora"] = text_run("mt5-lora", "mt5")
    adapter = FIXTURES / "xlm-roberta-lora"
    adapted = peft.PeftModel.from_pretrained(blank(), adapter, is_trainable=True)
    runs["xlm-roberta-lora"] = score_run(adapted, joined)
    mono, siamese = FIXTURES / "transquest-mono", FIXTURES / "transquest-siamese"
    runs[mono.name] = score_run(regressor.from_pretrained(mono), joined)
    runs[siamese.name] = score_run(transformers.AutoModel.from_pretrained(siamese), apart)
    runs["transquest-micro"] = micro_tags(FIXTURES / "transquest-micro")
    write("training", runs)


if __name__ == "__main__":
    main()
