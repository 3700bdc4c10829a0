"""The bundled workloads. The build records them with `python bundled.py FOLDER`."""

import sys
from collections.abc import Callable

import openreg_conform
import torch
from torch import Tensor, nn
from torch.nn import functional

WORDS = 211
Cache = list[tuple[Tensor, Tensor]]
Step = Callable[[], object]


class Residual(nn.Module):
    def __init__(self, before: int, after: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(before, after, 3, stride, 1, bias=False),
            nn.BatchNorm2d(after),
            nn.ReLU(inplace=True),
            nn.Conv2d(after, after, 3, 1, 1, bias=False),
            nn.BatchNorm2d(after),
        )
        self.shortcut = nn.Identity() if before == after else nn.Conv2d(before, after, 1, stride)

    def forward(self, images: Tensor) -> Tensor:
        return functional.relu(self.body(images) + self.shortcut(images))


def resnet() -> nn.Module:
    stem = [nn.Conv2d(3, 8, 7, 2, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10)]
    return nn.Sequential(*stem, Residual(8, 8, 1), Residual(8, 16, 2), *head)


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            nn.GELU(),
            nn.Linear(4 * width, width),
            nn.Dropout(0.1),
        )

    def forward(
        self, states: Tensor, past: tuple[Tensor, Tensor] | None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        parts = self.project(self.norm(states)).chunk(3, -1)
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        if past:
            key, value = torch.cat([past[0], key], 2), torch.cat([past[1], value], 2)
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=past is None)
        states = states + self.merge(mixed.transpose(1, 2).flatten(2))
        return states + self.mlp(states), (key, value)


class Decoder(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, width)
        self.places = nn.Embedding(512, width)
        self.blocks = nn.ModuleList(Block(width, 4) for _ in range(2))
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, cache: Cache | None = None) -> Tensor:
        """`cache` gains the keys and values of these tokens."""
        start = cache[0][0].size(2) if cache else 0
        states = self.words(tokens) + self.places(
            torch.arange(start, start + tokens.size(1), device=tokens.device)
        )
        layers = []
        for index, block in enumerate(self.blocks):
            states, layer = block(states, cache[index] if cache else None)
            layers.append(layer)
        if cache is not None:
            cache[:] = layers
        return functional.linear(self.norm(states), self.words.weight)


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, 24, padding_idx=0)
        self.lstm = nn.LSTM(24, 32, num_layers=2, batch_first=True, bidirectional=True)
        self.tags = nn.Linear(64, WORDS)

    def forward(self, tokens: Tensor) -> Tensor:
        scores: Tensor = self.tags(self.lstm(self.words(tokens))[0])
        return scores


@torch.no_grad()
def predict(model: nn.Module, inputs: Tensor) -> object:
    return model.eval()(inputs).softmax(-1).topk(3)


@torch.no_grad()
def generate(model: Decoder, tokens: Tensor, count: int = 6) -> None:
    model.eval()
    cache: Cache = []
    for _ in range(count):
        tokens = model(tokens, cache)[:, -1:].argmax(-1)


def train(model: nn.Module, optimizer: torch.optim.Optimizer, inputs: Tensor, targets: Tensor) -> None:
    # Twice, since an optimizer's first step only sets up its state.
    for _ in range(2):
        optimizer.zero_grad()
        functional.cross_entropy(model.train()(inputs).flatten(0, -2), targets.flatten()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()


def workloads() -> dict[str, Step]:
    torch.manual_seed(0)
    images, labels = torch.randn(4, 3, 32, 32), torch.randint(10, (4,))
    text = torch.randint(WORDS, (2, 17))
    cnn, decoder, tagger = resnet(), Decoder(), Tagger()
    sgd = torch.optim.SGD(cnn.parameters(), 0.1, momentum=0.9, weight_decay=1e-4)
    adamw, adam = torch.optim.AdamW(decoder.parameters()), torch.optim.Adam(tagger.parameters())
    return {
        "cnn_inference": lambda: predict(cnn, images),
        "cnn_training": lambda: train(cnn, sgd, images, labels),
        "lstm_inference": lambda: predict(tagger, text),
        "lstm_training": lambda: train(tagger, adam, text, text),
        "decoder_inference": lambda: generate(decoder, text),
        "decoder_training": lambda: train(decoder, adamw, text[:, :-1], text[:, 1:]),
    }


if __name__ == "__main__":
    for name, step in workloads().items():
        with openreg_conform.record(sys.argv[1], name):
            step()
