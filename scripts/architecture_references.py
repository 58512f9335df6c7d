"""States each architecture's equations in PyTorch, and records how the tiny models then train.

Run it after tiny_models.py. Needs torch and transformers.

    python scripts/architecture_references.py
"""

from collections.abc import Callable
from typing import Any

import torch
from model_references import FIXTURES, write
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from training_references import SMOOTHING, follow
from transformers.models.t5.modeling_t5 import T5Attention

BREAK = 2**32 - 1
# Later, rounding has tipped a ReLU one way or the other in some of these deeper networks.
COMPARED_STEPS = 4
JOINT = ["single", "parallel", "source-first", "source-last", "combined"]
EDITORS = ["dual-shared", "dual-separate", "edit-script", *(f"joint-{name}" for name in JOINT)]
CONTEXT = ["s-concat", "t-gate", "s-hier-to-2", "s-t-concat", "s-t-gate", "s-t-hier-to-2"]


class Weights(torch.nn.Module):
    """Parameters that come into being when they are first used."""

    def __init__(self, model: str) -> None:
        super().__init__()
        tensors = load_file(FIXTURES / model / "model.safetensors")
        self.pretrained = {name.removeprefix("bert."): value for name, value in tensors.items()}
        self.made = torch.nn.ParameterDict()

    def new(self, name: str, start: Tensor) -> Tensor:
        key = name.replace(".", "/")
        if key not in self.made:
            self.made[key] = start.clone()
        found: Tensor = self.made[key]
        return found

    def of(self, name: str, copy: str = "") -> Tensor:
        """A pretrained tensor, or a copy of it that trains apart."""
        return self.new(f"{copy}:{name}", self.pretrained[name])


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | float = 0.0) -> Tensor:
    """Unscaled attention over the last two dimensions, in heads of 8 numbers."""
    q, k, v = (x.unflatten(-1, (-1, 8)).transpose(-2, -3) for x in (queries, keys, values))
    return ((q @ k.transpose(-1, -2) + bias).softmax(-1) @ v).transpose(-2, -3).flatten(-2)


def future(length: int) -> Tensor:
    return torch.full((length, length), -torch.inf).triu(1)


class T5:
    """The tiny T5, wired as an architecture."""

    def __init__(self, architecture: str) -> None:
        self.name, self.weights = architecture, Weights("t5")

    def norm(self, x: Tensor, module: str, copy: str = "") -> Tensor:
        return functional.rms_norm(x, (16,), self.weights.of(f"{module}.weight", copy), 1e-6)

    def project(self, x: Tensor, module: str, copy: str = "") -> Tensor:
        return x @ self.weights.of(f"{module}.weight", copy).T

    def look(
        self, x: Tensor, memory: Tensor, module: str, copy: str, bias: Tensor | float = 0.0
    ) -> Tensor:
        keys, values = (self.project(memory, f"{module}.{part}", copy) for part in "kv")
        return attend(self.project(x, f"{module}.q", copy), keys, values, bias)

    def block(
        self, x: Tensor, memory: Tensor | None, module: str, copy: str, bias: Tensor | float = 0.0
    ) -> Tensor:
        h = self.norm(x, f"{module.rpartition('.')[0]}.layer_norm", copy)
        found = self.look(h, h if memory is None else memory, module, copy, bias)
        return x + self.project(found, f"{module}.o", copy)

    def feed_forward(self, x: Tensor, block: str, copy: str = "") -> Tensor:
        h, dense = self.norm(x, f"{block}.layer_norm", copy), f"{block}.DenseReluDense"
        return x + self.project(self.project(h, f"{dense}.wi", copy).relu(), f"{dense}.wo", copy)

    def positions(self, length: int, side: str, copy: str = "") -> Tensor:
        offsets = torch.arange(length)[None] - torch.arange(length)[:, None]
        bucket: Callable[..., Tensor] = T5Attention._relative_position_bucket
        name = f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        return self.weights.of(name, copy)[bucket(offsets, side == "encoder", 8, 20)].permute(
            2, 0, 1
        )

    def encode(self, tokens: list[int], copy: str = "", causal: bool = False) -> Tensor:
        """The states before the final norm."""
        x = self.weights.of("shared.weight")[tokens]
        bias = self.positions(len(x), "encoder", copy) + (future(len(x)) if causal else 0)
        for layer in ("encoder.block.0.layer", "encoder.block.1.layer"):
            x = self.block(x, None, f"{layer}.0.SelfAttention", copy, bias)
            x = self.feed_forward(x, f"{layer}.1", copy)
        return x

    def memories(self, texts: list[list[int]]) -> list[Tensor]:
        copies = ["" if self.name == "dual-shared" or not n else str(n) for n in range(len(texts))]
        final = "encoder.final_layer_norm"
        if not self.name.startswith("joint"):
            pairs = zip(texts, copies, strict=True)
            return [self.norm(self.encode(text, copy), final, copy) for text, copy in pairs]
        source, draft = self.norm(self.encode(texts[0]), final), self.encode(texts[1], "1", True)
        joint = self.block(draft, source, "encoder.block.1.layer.0.SelfAttention", "joint")
        joint = self.feed_forward(joint, "encoder.block.1.layer.1", "joint")
        rows = torch.cat([joint, draft]) if self.name == "joint-combined" else joint
        return [source, self.norm(rows, final, "1")]

    def read(self, x: Tensor, memories: list[Tensor], block: str) -> Tensor:
        """A decoder layer's attention to its memories."""
        module = f"{block}.EncDecAttention"
        turns = [(memories[0], ""), (memories[1], "1")]
        orders = dict.fromkeys(["dual-shared", "dual-separate", "joint-source-first"], turns)
        orders["joint-single"] = orders["joint-combined"] = [(memories[1], "")]
        orders["joint-source-last"] = turns[::-1]
        if self.name in orders:
            for memory, copy in orders[self.name]:
                x = self.block(x, memory, module, copy)
            return x

        h, eye = self.norm(x, f"{block}.layer_norm"), torch.eye(24)
        found = [self.look(h, m, module, str(n or "")) for n, m in enumerate(memories)]

        def added(name: str, n: int, start: Tensor) -> Tensor:
            return self.weights.new(f"{block}.{name}.{n}", start).T

        merged, others = found[0], range(1, len(found))
        if "gate" in self.name:
            for n in others:
                gate = found[0] @ added("a", n, 0 * eye) + found[n] @ added("b", n, 0 * eye)
                merged = merged + gate.tanh() * (found[n] - found[0])
        elif "hier" in self.name:
            starts = [len(found) * eye, 0 * eye, 0 * eye]
            keys = torch.stack([c @ added("k", n, 0 * eye) for n, c in enumerate(found)], 1)
            values = torch.stack([c @ added("v", n, starts[n]) for n, c in enumerate(found)], 1)
            merged = attend(self.project(h, f"{module}.q")[:, None], keys, values)[:, 0]
        else:
            start = self.weights.pretrained[f"{module}.o.weight"] * ("concat" not in self.name)
            whole = [
                self.weights.of(f"{module}.o.weight").T,
                *(added("o", n, start) for n in others),
            ]
            return x + torch.cat(found, 1) @ torch.cat(whole)
        return x + self.project(merged, f"{module}.o")

    def logits(self, texts: list[list[int]], fed: list[int]) -> Tensor:
        memories, table = self.memories(texts), self.weights.of("shared.weight")
        x, bias = table[fed], self.positions(len(fed), "decoder") + future(len(fed))
        for layer in ("decoder.block.0.layer", "decoder.block.1.layer"):
            x = self.block(x, None, f"{layer}.0.SelfAttention", "", bias)
            x = self.feed_forward(self.read(x, memories, f"{layer}.1"), f"{layer}.2")
        return self.norm(x, "decoder.final_layer_norm") / 4 @ table.T


class Bert:
    """The tiny BERT as both encoder and decoder."""

    def __init__(self) -> None:
        self.weights = Weights("bert")

    def both(self, module: str, copy: str) -> list[Tensor]:
        return [self.weights.of(f"{module}.{part}", copy) for part in ("weight", "bias")]

    def linear(self, x: Tensor, module: str, copy: str) -> Tensor:
        weight, bias = self.both(module, copy)
        return x @ weight.T + bias

    def norm(self, x: Tensor, module: str, copy: str) -> Tensor:
        weight, bias = self.both(f"{module}.LayerNorm", copy)
        return functional.layer_norm(x, (16,), weight, bias, 1e-12)

    def table(self, name: str) -> Tensor:
        return self.weights.of(f"embeddings.{name}_embeddings.weight")

    def embed(self, tokens: list[int], segment: int, copy: str) -> Tensor:
        x = self.table("word")[tokens] + self.table("position")[: len(tokens)]
        return self.norm(x + self.table("token_type")[segment], "embeddings", copy)

    def attention(
        self,
        x: Tensor,
        memory: Tensor,
        layer: str,
        copies: tuple[str, str],
        bias: Tensor | float = 0.0,
    ) -> Tensor:
        """`copies` names those of its projections and of its norm."""
        module, (own, norm) = f"{layer}.attention", copies
        keys, values = (self.linear(memory, f"{module}.self.{n}", own) for n in ("key", "value"))
        found = attend(self.linear(x, f"{module}.self.query", own) / 8**0.5, keys, values, bias)
        x = x + self.linear(found, f"{module}.output.dense", own)
        return self.norm(x, f"{module}.output", norm)

    def feed_forward(self, x: Tensor, layer: str, copy: str) -> Tensor:
        hidden = functional.gelu(self.linear(x, f"{layer}.intermediate.dense", copy))
        x = x + self.linear(hidden, f"{layer}.output.dense", copy)
        return self.norm(x, f"{layer}.output", copy)

    def logits(self, texts: list[list[int]], fed: list[int]) -> Tensor:
        layers = ["encoder.layer.0", "encoder.layer.1"]
        memory = torch.cat([self.embed(text, n, "") for n, text in enumerate(texts)])
        for layer in layers:
            memory = self.feed_forward(self.attention(memory, memory, layer, ("", "")), layer, "")
        x = self.embed(fed, 1, "decoder")
        for layer in layers:
            x = self.attention(x, x, layer, ("", "decoder"), future(len(x)))
            x = self.attention(x, memory, layer, ("cross", "cross"))
            x = self.feed_forward(x, layer, "decoder")
        return x @ self.table("word").T


def run(model: T5 | Bert, text_count: int) -> dict[str, Any]:
    def tokens(count: int) -> list[int]:
        return list(torch.randint(3, 40, (count,)).tolist())

    lengths = [([11, 6, 3], 9), ([1, 7, 1], 4), ([5, 1, 8], 1)]
    batch = [
        ([tokens(n) for n in texts[:text_count]], tokens(target), tokens(target))
        for texts, target in lengths
    ]

    def loss() -> Tensor:
        logits = torch.cat([model.logits(texts, fed) for texts, fed, _ in batch])
        targets = torch.cat([torch.tensor(targets) for _, _, targets in batch])
        return functional.cross_entropy(logits, targets, label_smoothing=SMOOTHING)

    gradients = torch.autograd.grad(loss(), list(model.weights.parameters()))
    examples = [
        {
            "sequences": [[t for text in texts for t in [BREAK, *text]][1:]],
            "second": fed,
            "targets": targets,
        }
        for texts, fed, targets in batch
    ]
    length = torch.cat([gradient.flatten() for gradient in gradients]).square().sum().sqrt().item()
    losses = follow(model.weights, loss)[:COMPARED_STEPS]
    return {"examples": examples, "gradient": length, "losses": losses}


def main() -> None:
    torch.manual_seed(0)
    runs = {name: run(T5(name), 2 + name.startswith("s-t-")) for name in EDITORS + CONTEXT}
    write("architectures", runs | {"bert": run(Bert(), 2)})


if __name__ == "__main__":
    main()
