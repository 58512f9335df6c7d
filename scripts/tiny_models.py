"""Writes tests/fixtures/models: a tiny random checkpoint of each family, with its references.

Each folder has the files of the published models that it stands for, so that together they cover
every supported file format. Needs torch, transformers, peft and sentencepiece.

    python scripts/tiny_models.py [NAME ...]
"""

import contextlib
import io
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import peft
import safetensors.torch
import sentencepiece
import tokenizers
import torch
import transformers
from model_references import FIXTURES, Job, Model, load, record, write

ENGLISH = [
    "The pump stopped at 10000 turns, and nobody knew why.",
    "Please close the window before you leave the office.",
    "Save the file, then quit.",
    "Is the gate open?",
    "We shipped 25 boxes of quick-drying glue on Friday!",
    "translate English to German: the library opens at nine.",
    "translate English to French: your parcel has not arrived (order 3467, 89%).",
    'Just keep a copy of "every" invoice; it\'s very easy.',
]
GERMAN = [
    "Die Pumpe blieb bei 10000 Umdrehungen stehen, und niemand wusste warum.",
    "Bitte schließen Sie das Fenster, bevor Sie das Büro verlassen.",
    "Speichern Sie die Datei und beenden Sie das Programm.",
    "Ist das Tor offen?",
    "Wir haben am Freitag 25 Kisten Leim verschickt!",
    "Die Bücherei öffnet um neun, außer an Ostern.",
    "Ihr Paket ist noch nicht angekommen (Auftrag 3467, 89%).",
    "Heben Sie eine Kopie jeder Rechnung auf; es lässt sich leicht machen.",
]
BOTH = ENGLISH + GERMAN

# A few of the rules in SentencePiece's usual character map, which takes 240 kB.
NORMALISATION = {"\t": " ", "\u00a0": " ", "²": "2", "…": "...", "ﬁ": "fi"}

JOB = Job(ENGLISH[3::-1], "en", "de")
T5_JOB = replace(JOB, prefix="translate English to German: ")
T5_SHAPE = {
    "d_model": 16,
    "d_kv": 8,
    "num_heads": 3,
    "d_ff": 32,
    "num_layers": 2,
    "relative_attention_num_buckets": 8,
    "relative_attention_max_distance": 20,
    "decoder_start_token_id": 0,
}
BART_SHAPE = {
    "d_model": 16,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 32,
    "max_position_embeddings": 64,
}
BERT_SHAPE = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "max_position_embeddings": 64,
}


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def update_json(path: Path, **values: object) -> None:
    write_json(path, json.loads(path.read_text(encoding="utf-8")) | values)


def train_pieces(path: Path, sentences: list[str], size: int, **options: object) -> list[str]:
    """Trains a SentencePiece model and returns its pieces."""

    def code_points(text: str) -> str:
        return " ".join(f"{ord(character):X}" for character in text)

    rules = Path("rules.tsv")
    rules.write_text(
        "".join(f"{code_points(old)}\t{code_points(new)}\n" for old, new in NORMALISATION.items())
    )
    model = io.BytesIO()
    train: Callable[..., object] = sentencepiece.SentencePieceTrainer.train
    train(
        sentence_iterator=iter(sentences * 3),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_tsv=str(rules),
        num_threads=1,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [processor.id_to_piece(index) for index in range(len(processor))]


def keep_only_tokenizer_json(folder: Path, pieces_file: str, **settings: object) -> int:
    """Converts a SentencePiece file as Transformers does, and returns the number of tokens."""
    write_json(folder / "tokenizer_config.json", settings)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    (folder / pieces_file).unlink()
    return len(tokenizer)


def randomise(model: Model) -> None:
    """Gives every weight and bias a size at which a mistake in its use shows."""
    for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
        is_sinusoid = "embed_positions" in name and not tensor.requires_grad
        if is_sinusoid or not tensor.is_floating_point():
            continue
        if "norm.weight" in name.lower():
            tensor.data.uniform_(0.5, 1.5).mul_(torch.randn_like(tensor).sign())
        else:
            tensor.data.normal_(0, 0.1 if name.endswith(".bias") else 0.4)


def is_telling(reference: dict[str, Any], model: Model) -> bool:
    """Whether the outputs vary, end both ways, and tell beam search from greedy search."""
    cases = reference["cases"]
    outputs = [case[search] for case in cases for search in ["greedy", "beam"]]
    limit, end = reference["max_new_tokens"], model.config.eos_token_id
    # M2M-100 gives a padding token no position. Only a random model would generate one.
    padding = model.config.pad_token_id
    if model.config.model_type == "m2m_100" and any(padding in each for each in outputs):
        return False
    return (
        any(4 < len(output) <= limit and output[-1] == end for output in outputs)
        and any(len(output) > limit for output in outputs)
        and len({tuple(output) for output in outputs}) >= 6
        and len({token for output in outputs for token in output}) >= 12
    )


def build(
    folder: Path, model: Model, job: Job, save: Callable[[Model], None] | None = None
) -> None:
    """Saves the first seed whose outputs are telling. References come from the saved files."""
    for seed in range(200):
        torch.manual_seed(seed)
        randomise(model)
        if model.config.is_encoder_decoder:
            model.get_output_embeddings().weight.data[model.config.eos_token_id] *= 1.5
        (save or (lambda model: model.save_pretrained(folder)))(model)
        reference = record(*load(str(folder)), job)
        if "cases" not in reference or is_telling(reference, model):
            return write(folder.name, reference)
    raise RuntimeError(f"no seed gives {folder.name} telling outputs")


def untie_output(model: Model) -> Model:
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())
    return model


def t5(folder: Path) -> None:
    """Like t5-small: `tokenizer.json`, tied embeddings, task prefixes."""
    train_pieces(folder / "spiece.model", BOTH, 180, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    size = keep_only_tokenizer_json(
        folder,
        "spiece.model",
        tokenizer_class="T5Tokenizer",
        extra_ids=4,
        clean_up_tokenization_spaces=True,
    )
    tasks = {
        f"translation_en_to_{code}": {"prefix": f"translate English to {name}: ", "num_beams": 4}
        for code, name in [("de", "German"), ("fr", "French")]
    }
    config = transformers.T5Config(vocab_size=size + 3, task_specific_params=tasks, **T5_SHAPE)
    build(folder, transformers.T5ForConditionalGeneration(config), T5_JOB)


def t5_editor(folder: Path) -> None:
    """A LoRA adapter on `t5` that uses every setting that changes its scale."""
    base, tokenizer = load(str(FIXTURES / "t5"))
    config = peft.LoraConfig(
        r=2,
        lora_alpha=3,
        use_rslora=True,
        target_modules=["q", "v", "o", "wi", "wo"],
        rank_pattern={"wi": 3},
        alpha_pattern={r"decoder\.block\.1.*v": 1},
        task_type="SEQ_2_SEQ_LM",
    )
    model = peft.get_peft_model(base, config)
    torch.manual_seed(0)
    for name, tensor in model.named_parameters():
        if "lora_" in name:
            tensor.data = (0.15 * torch.randn_like(tensor)).half().float()
    model.half().save_pretrained(folder)
    (folder / "README.md").unlink()
    modules = sorted(config.target_modules)
    update_json(
        folder / "adapter_config.json", base_model_name_or_path="../t5", target_modules=modules
    )
    template = "translate English to German: {src} <extra_id_0> {mt}"
    settings = {"beam": 1, "edit_penalty": 1.0, "conservativeness": 0.0, "margin": 1.0}
    languages = {"version": 1, "from": "en", "to": "de", "template": template}
    write_json(folder / "editor.json", languages | settings)
    saved = peft.PeftModel.from_pretrained(load(str(FIXTURES / "t5"))[0], folder)
    sentences = [
        f"{source} <extra_id_0> {draft}" for source, draft in zip(ENGLISH, GERMAN, strict=True)
    ]
    job = replace(T5_JOB, sentences=sentences[3:1:-1])
    write(folder.name, record(saved.merge_and_unload(), tokenizer, job))


def mt5(folder: Path) -> None:
    """Raw SentencePiece, a gated feed-forward block, its own output layer, bf16 shards."""
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    pieces = train_pieces(folder / "spiece.model", BOTH, 150, **ids)
    settings = {"tokenizer_class": "T5Tokenizer", "extra_ids": 2}
    write_json(folder / "tokenizer_config.json", settings)
    config = transformers.MT5Config(vocab_size=len(pieces) + 2, num_decoder_layers=1, **T5_SHAPE)

    def save(model: Model) -> None:
        model.bfloat16().save_pretrained(folder, max_shard_size="20KB")

    model = untie_output(transformers.MT5ForConditionalGeneration(config))
    build(folder, model, Job(JOB.sentences), save)


def madlad(folder: Path) -> None:
    """Target markers in the source, and no `shared.weight`."""
    ids = {"unk_id": 0, "bos_id": 1, "eos_id": 2, "user_defined_symbols": ["<2de>", "<2pt_BR>"]}
    train_pieces(folder / "spiece.model", BOTH, 150, **ids)
    size = keep_only_tokenizer_json(
        folder, "spiece.model", tokenizer_class="T5Tokenizer", extra_ids=0, pad_token="<s>"
    )
    config = transformers.T5Config(
        vocab_size=size,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        pad_token_id=1,
        eos_token_id=2,
        **T5_SHAPE | {"num_layers": 1},
    )

    def save(model: Model) -> None:
        model.config.save_pretrained(folder)
        model.generation_config.save_pretrained(folder)
        settings = json.loads((folder / "config.json").read_text())
        del settings["scale_decoder_outputs"]
        write_json(folder / "config.json", settings | {"tie_word_embeddings": False})
        tensors = model.state_dict()
        del tensors["shared.weight"], tensors["encoder.embed_tokens.weight"]
        safetensors.torch.save_file(tensors, folder / "model.safetensors", {"format": "pt"})

    # Transformers takes id 2 for the unknown token of any T5, so no text here has one.
    job = replace(JOB, prefix="<2de> ", texts=GERMAN[:2])
    build(folder, untie_output(transformers.T5ForConditionalGeneration(config)), job, save)


def marian_pieces(folder: Path) -> tuple[list[str], list[str]]:
    source = train_pieces(folder / "source.spm", ENGLISH, 110)
    return sorted(source[3:]), sorted(train_pieces(folder / "target.spm", GERMAN, 110)[3:])


def write_marian_vocabulary(path: Path, pieces: list[str]) -> int:
    tokens = ["</s>", "<unk>", *dict.fromkeys(pieces), "<pad>"]
    write_json(path, {token: index for index, token in enumerate(tokens)})
    return len(tokens)


def marian(folder: Path) -> None:
    """An early OPUS-MT upload: a pickle, several targets, decoding settings in `config.json`."""
    source, target = marian_pieces(folder)
    size = write_marian_vocabulary(folder / "vocab.json", [">>nld<<", *target, ">>deu<<", *source])
    write_json(folder / "tokenizer_config.json", {"source_lang": "eng", "target_lang": "gmw"})
    ids = {"pad_token_id": size - 1, "decoder_start_token_id": size - 1, "eos_token_id": 0}
    config = transformers.MarianConfig(
        vocab_size=size, activation_function="swish", scale_embedding=True, **ids, **BART_SHAPE
    )

    def save(model: Model) -> None:
        model.config.save_pretrained(folder)
        settings = {"bad_words_ids": [[size - 1]], "num_beams": 6, "max_length": 64}
        update_json(folder / "config.json", **settings)
        tensors = model.state_dict()
        torch.save(tensors, folder / "pytorch_model.bin")
        torch.save(tensors, folder / "legacy.bin", _use_new_zipfile_serialization=False)

    build(folder, transformers.MarianMTModel(config), replace(JOB, prefix=">>deu<< "), save)


def marian_separate(folder: Path) -> None:
    """A tc-big model with a vocabulary for each side, in f16."""
    source, target = marian_pieces(folder)
    size = write_marian_vocabulary(folder / "vocab.json", source)
    fillers = [f"filler{index}" for index in range(len(source) - len(target) + 8)]
    target_size = write_marian_vocabulary(folder / "target_vocab.json", target + fillers)
    # Transformers uses one padding id for both sides.
    target_ids = json.loads((folder / "target_vocab.json").read_text(encoding="utf-8"))
    displaced = list(target_ids)[size - 1]
    update_json(folder / "target_vocab.json", **{"<pad>": size - 1, displaced: target_size - 1})
    settings = {"source_lang": "en", "target_lang": "de", "separate_vocabs": True}
    write_json(folder / "tokenizer_config.json", settings)
    config = transformers.MarianConfig(
        vocab_size=size,
        decoder_vocab_size=target_size,
        share_encoder_decoder_embeddings=False,
        activation_function="relu",
        scale_embedding=True,
        pad_token_id=size - 1,
        decoder_start_token_id=size - 1,
        eos_token_id=0,
        **BART_SHAPE,
    )
    model = transformers.MarianMTModel(config)
    model.generation_config.update(bad_words_ids=[[size - 1]], renormalize_logits=True)
    build(folder, model, JOB, lambda model: model.half().save_pretrained(folder))


def m2m100(folder: Path) -> None:
    """SentencePiece BPE numbered by `vocab.json`, in a pickle of f16."""
    pieces = train_pieces(folder / "sentencepiece.bpe.model", BOTH, 150, model_type="bpe")
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces[3:])]
    write_json(folder / "vocab.json", {token: index for index, token in enumerate(tokens)})
    codes = transformers.models.m2m_100.tokenization_m2m_100.FAIRSEQ_LANGUAGE_CODES["m2m100"]
    specials = {"additional_special_tokens": [f"__{code}__" for code in codes]}
    write_json(folder / "tokenizer_config.json", specials)
    config = transformers.M2M100Config(vocab_size=len(tokens) + 108, **BART_SHAPE)

    def save(model: Model) -> None:
        model.config.save_pretrained(folder)
        update_json(folder / "config.json", num_beams=5, early_stopping=True)
        torch.save(model.half().state_dict(), folder / "pytorch_model.bin")

    job = replace(JOB, source_code="en", target_code="__de__")
    build(folder, transformers.M2M100ForConditionalGeneration(config), job, save)


def nllb(folder: Path) -> None:
    """BPE in `tokenizer.json`, and pickles in shards."""
    train_pieces(folder / "sentencepiece.bpe.model", BOTH, 150, model_type="bpe")
    codes = ["arb_Arab", "deu_Latn", "eng_Latn", "por_Latn", "zho_Hans", "zho_Hant"]
    size = keep_only_tokenizer_json(
        folder,
        "sentencepiece.bpe.model",
        tokenizer_class="NllbTokenizer",
        additional_special_tokens=codes,
    )
    config = transformers.M2M100Config(vocab_size=size + 2, **BART_SHAPE)

    def save(model: Model) -> None:
        model.config.save_pretrained(folder)
        model.generation_config.save_pretrained(folder)
        tensors = model.state_dict()
        shard_of = {name: f"pytorch_model-{1 + ('.layers.' in name)}-of-2.bin" for name in tensors}
        for shard in set(shard_of.values()):
            torch.save({n: t for n, t in tensors.items() if shard_of[n] == shard}, folder / shard)
        index = {"metadata": {}, "weight_map": shard_of}
        write_json(folder / "pytorch_model.bin.index.json", index)

    job = replace(JOB, source_code="eng_Latn", target_code="deu_Latn")
    build(folder, transformers.M2M100ForConditionalGeneration(config), job, save)


def bart(folder: Path) -> None:
    """Byte-level BPE in its two old files, with a summariser's decoding settings."""
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer.train_from_iterator(BOTH, 330, show_progress=False, special_tokens=specials)
    tokenizer.save_model(str(folder))
    config = transformers.BartConfig(vocab_size=tokenizer.get_vocab_size(), **BART_SHAPE)
    model = transformers.BartForConditionalGeneration(config)
    model.generation_config.update(
        num_beams=4,
        forced_bos_token_id=0,
        min_length=6,
        no_repeat_ngram_size=2,
        length_penalty=2.0,
        early_stopping=True,
    )
    build(folder, model, Job(JOB.sentences))


def mbart(folder: Path) -> None:
    """mBART-25, which puts the source's code last and starts decoding from the target's."""
    build_mbart(folder, "MBartTokenizer", 25, "gelu")


def mbart50(folder: Path) -> None:
    """Raw SentencePiece Unigram with fairseq's shifted ids."""
    build_mbart(folder, "MBart50Tokenizer", 52, "relu")


def build_mbart(folder: Path, tokenizer_class: str, codes: int, activation: str) -> None:
    pieces = train_pieces(folder / "sentencepiece.bpe.model", BOTH, 150)
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": tokenizer_class})
    config = transformers.MBartConfig(
        vocab_size=len(pieces) + codes + 2,
        activation_function=activation,
        scale_embedding=True,
        decoder_start_token_id=2,
        **BART_SHAPE,
    )
    model = transformers.MBartForConditionalGeneration(config)
    model.generation_config.update(repetition_penalty=1.3 if codes == 25 else 1.0)
    job = replace(JOB, source_code="en_XX", target_code="de_DE")
    build(folder, model, job, lambda model: model.half().save_pretrained(folder))


def bert(folder: Path) -> None:
    """WordPiece in `vocab.txt`, saved with a head that is not used."""
    words = sorted({word.strip(".,?!").lower() for word in " ".join(ENGLISH).split()})
    letters = sorted(set("".join(ENGLISH).lower()) - {" "})
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = list(dict.fromkeys(specials + letters + [f"##{c}" for c in letters] + words))
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
    config = transformers.BertConfig(vocab_size=len(tokens), **BERT_SHAPE)
    build(folder, transformers.BertForMaskedLM(config), Job([ENGLISH[3], GERMAN[3]]))


def xlm_roberta(folder: Path) -> None:
    """Like the TransQuest models: raw SentencePiece, and a regression head."""
    pieces = train_pieces(folder / "sentencepiece.bpe.model", BOTH, 150)
    config = transformers.XLMRobertaConfig(
        vocab_size=len(pieces) + 2, type_vocab_size=1, num_labels=1, **BERT_SHAPE
    )
    job = Job([ENGLISH[3], GERMAN[3]])
    build(folder, transformers.XLMRobertaForSequenceClassification(config), job)


BUILDERS = [
    *[t5, t5_editor, mt5, madlad, marian, marian_separate, m2m100, nllb],
    *[bart, mbart, mbart50, bert, xlm_roberta],
]


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    # SentencePiece records the path of its rules in the model, so that path is a relative one.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for builder in BUILDERS:
            folder = FIXTURES / builder.__name__.replace("_", "-")
            if sys.argv[1:] and folder.name not in sys.argv[1:]:
                continue
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            builder(folder)
            print(folder.name, flush=True)


if __name__ == "__main__":
    main()
