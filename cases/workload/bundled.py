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


def rotated(heads: Tensor, start: int) -> Tensor:
    """Rotary position embeddings."""
    width = heads.size(-1)
    rates = 10_000 ** (-torch.arange(0, width, 2, device=heads.device) / width)
    angles = torch.outer(torch.arange(start, start + heads.size(2), device=heads.device), rates).repeat(1, 2)
    first, second = heads.chunk(2, -1)
    return heads * angles.cos() + torch.cat([-second, first], -1) * angles.sin()


class Experts(nn.Module):
    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.router = nn.Linear(width, count, bias=False)
        self.up = nn.Parameter(torch.randn(count, width, 4 * width) / width**0.5)
        self.down = nn.Parameter(torch.randn(count, 2 * width, width) / width**0.5)

    def forward(self, states: Tensor) -> Tensor:
        tokens = states.flatten(0, 1)
        shares, chosen = self.router(tokens).softmax(-1).topk(2)
        shares = (shares / shares.sum(-1, keepdim=True)).flatten()
        counts = torch.bincount(chosen.flatten(), minlength=len(self.up))
        mixed = torch.zeros_like(tokens)
        for expert, places in enumerate(chosen.flatten().argsort(stable=True).split(counts.tolist())):
            gate, values = (tokens[places // 2] @ self.up[expert]).chunk(2, -1)
            results = (functional.silu(gate) * values) @ self.down[expert]
            mixed.index_add_(0, places // 2, results * shares[places, None])
        return mixed.view_as(states)


class ExpertDecoder(nn.Module):
    """One layer, with four heads of queries for two of keys."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, width)
        self.norms = nn.ModuleList(nn.RMSNorm(width) for _ in range(3))
        self.project = nn.Linear(width, 2 * width, bias=False)
        self.merge = nn.Linear(width, width, bias=False)
        self.experts = Experts(width, 4)
        self.scores = nn.Linear(width, WORDS, bias=False)

    def forward(self, tokens: Tensor, cache: Cache | None = None) -> Tensor:
        start = cache[0][0].size(2) if cache else 0
        states = self.words(tokens)
        heads = self.project(self.norms[0](states)).unflatten(-1, (8, -1)).transpose(1, 2)
        query, key, value = heads.split([4, 2, 2], 1)
        query, key = rotated(query, start), rotated(key, start)
        if cache:
            key, value = torch.cat([cache[0][0], key], 2), torch.cat([cache[0][1], value], 2)
        if cache is not None:
            cache[:] = [(key, value)]
        mixed = functional.scaled_dot_product_attention(
            query, key, value, is_causal=start == 0, enable_gqa=True
        )
        states = states + self.merge(mixed.transpose(1, 2).flatten(2))
        scores: Tensor = self.scores(self.norms[2](states + self.experts(self.norms[1](states))))
        return scores


class VisionTransformer(nn.Module):
    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, 8, 8)
        self.summary = nn.Parameter(torch.randn(1, 1, width))
        self.places = nn.Parameter(torch.randn(1, width, 3, 3))
        self.layer = nn.TransformerEncoderLayer(
            width, 4, 2 * width, 0, "gelu", batch_first=True, norm_first=True
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 10))

    def forward(self, images: Tensor) -> Tensor:
        grid = self.patches(images)
        grid = grid + functional.interpolate(self.places, grid.shape[2:], mode="bicubic")
        states = torch.cat([self.summary.expand(len(images), -1, -1), grid.flatten(2).transpose(1, 2)], 1)
        scores: Tensor = self.head(self.layer(states)[:, 0])
        return scores


class UNet(nn.Module):
    """One level of a diffusion model's, which predicts the noise in an image."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.time = nn.Sequential(nn.Linear(16, width), nn.SiLU(), nn.Linear(width, 2 * width))
        self.first = nn.Conv2d(3, width, 3, padding=1)
        self.norms = nn.ModuleList(nn.GroupNorm(4, size) for size in (width, width, 2 * width))
        self.down = nn.Conv2d(width, width, 3, 2)
        self.project = nn.Conv2d(width, 3 * width, 1)
        self.up = nn.Conv2d(width, width, 3, padding=1)
        self.last = nn.Conv2d(2 * width, 3, 3, padding=1)

    def forward(self, images: Tensor, times: Tensor) -> Tensor:
        angles = times[:, None] * torch.exp(-torch.arange(8, device=times.device))
        scale, shift = self.time(torch.cat([angles.sin(), angles.cos()], 1))[..., None, None].chunk(2, 1)
        outer = self.first(images)
        inner = self.down(
            functional.pad(functional.silu(self.norms[0](outer) * (1 + scale) + shift), (0, 1, 0, 1))
        )
        query, key, value = self.project(self.norms[1](inner)).flatten(2).mT.unsqueeze(1).chunk(3, -1)
        inner = inner + functional.scaled_dot_product_attention(query, key, value).mT.reshape(inner.shape)
        joined = torch.cat([self.up(functional.interpolate(inner, scale_factor=2)), outer], 1)
        noise: Tensor = self.last(functional.silu(self.norms[2](joined)))
        return noise


@torch.no_grad()
def denoise(model: UNet, images: Tensor) -> None:
    for time in (900, 500, 100):
        noise = model.eval()(images, torch.full([len(images)], time))
        images = (images - 0.3 * noise).clamp(-1, 1) + 0.1 * torch.randn_like(images)


def train_to_denoise(model: UNet, optimizer: torch.optim.Optimizer, images: Tensor) -> None:
    kept = (1 - torch.linspace(1e-4, 0.02, 1000)).cumprod(0)
    for _ in range(2):
        optimizer.zero_grad()
        noise, times = torch.randn_like(images), torch.randint(1000, [len(images)])
        share = kept[times].view(-1, 1, 1, 1)
        functional.mse_loss(
            model.train()(share.sqrt() * images + (1 - share).sqrt() * noise, times), noise
        ).backward()
        optimizer.step()


@torch.no_grad()
def predict(model: nn.Module, inputs: Tensor) -> object:
    return model.eval()(inputs).softmax(-1).topk(3)


@torch.no_grad()
def generate(model: nn.Module, tokens: Tensor, count: int = 6) -> None:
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
    experts, vit, unet = ExpertDecoder(), VisionTransformer(), UNet()
    of_experts, of_vit, of_unet = (torch.optim.AdamW(model.parameters()) for model in (experts, vit, unet))
    return {
        "cnn_inference": lambda: predict(cnn, images),
        "cnn_training": lambda: train(cnn, sgd, images, labels),
        "lstm_inference": lambda: predict(tagger, text),
        "lstm_training": lambda: train(tagger, adam, text, text),
        "decoder_inference": lambda: generate(decoder, text),
        "decoder_training": lambda: train(decoder, adamw, text[:, :-1], text[:, 1:]),
        "moe_inference": lambda: generate(experts, text, 3),
        "moe_training": lambda: train(experts, of_experts, text[:, :-1], text[:, 1:]),
        "vit_inference": lambda: predict(vit, images),
        "vit_training": lambda: train(vit, of_vit, images, labels),
        "unet_inference": lambda: denoise(unet, images[:2, :, :16, :16]),
        "unet_training": lambda: train_to_denoise(unet, of_unet, images[:2, :, :16, :16]),
    }


if __name__ == "__main__":
    for name, step in workloads().items():
        with openreg_conform.record(sys.argv[1], name):
            step()
