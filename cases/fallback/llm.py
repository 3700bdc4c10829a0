"""What language models call, where no single operator can be held against the CPU's."""

import torch
from openreg_conform.probes import Probe
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def has_four_bit_weights(probe: Probe) -> None:
    levels = probe.upload(torch.zeros(64, 128, dtype=torch.uint8))
    if not probe.is_implemented(lambda: torch._convert_weight_to_int4pack(levels, 8)):
        probe.absent("the backend does not implement aten::_convert_weight_to_int4pack")
    probe.present()


def four_bit_weights(probe: Probe) -> None:
    """The packed layout is the device's own, so packing and product are checked together."""
    dtype, group = probe.dtype(), probe.integer("group")
    for rows, inner, columns, tiles in ((1, 256, 64, 8), (19, 512, 72, 2), (33, 1024, 128, 4)):
        levels = (probe.host_values([columns, inner], torch.uint8) % 16).contiguous()
        scales = (probe.host_normal([inner // group, columns]).abs() / 8 + 0.02).to(dtype)
        zeros = (probe.host_normal([inner // group, columns]) / 4).to(dtype)
        left = probe.host_normal([rows, inner], dtype)

        def spread(by_group: Tensor) -> Tensor:
            return by_group.double().repeat_interleave(group, 0)

        weights = (levels.T.double() - 8) * spread(scales) + spread(zeros)
        with probe.step(f"packing {columns} x {inner} weights with innerKTiles={tiles}"):
            packed = torch._convert_weight_to_int4pack(
                probe.upload(levels[:, ::2] << 4 | levels[:, 1::2]), tiles
            )
        with probe.step(f"the product of {rows} rows with them"):
            by_group = probe.upload(torch.stack([scales, zeros], -1))
            found = torch._weight_int4pack_mm(probe.upload(left), packed, group, by_group)
        probe.expect_close(found, (left.double() @ weights).to(dtype), "the product", accumulated=True)


# Queries, keys, heads, heads of keys, and the widths of keys and of values.
SHAPES = {
    "prefill": (130, 130, 4, 4, 64, 64),
    "grouped": (67, 67, 8, 2, 128, 128),
    "decode": (1, 4099, 4, 1, 128, 128),
    "wide": (33, 257, 2, 2, 256, 256),
    "latent": (33, 65, 2, 2, 192, 128),
}


def masks_for(queries: int, keys: int, heads: int, dtype: torch.dtype) -> dict[str, Tensor | None]:
    age = torch.arange(keys - queries, keys).unsqueeze(1) - torch.arange(keys)
    padding = torch.arange(keys) >= torch.tensor([0, keys // 3]).view(2, 1, 1, 1)
    slopes = 0.5 ** torch.arange(3, heads + 3).view(1, heads, 1, 1)
    return {
        "no mask": None,
        "a causal mask": None,
        "a sliding window": (age >= 0) & (age < 48),
        "padding": padding,
        "padding as the least number": torch.zeros(2, 1, queries, keys, dtype=dtype).masked_fill(
            ~padding, torch.finfo(dtype).min
        ),
        "a bias for each head": (-slopes * age).masked_fill(age < 0, -torch.inf).to(dtype),
    }


def fused_attention(probe: Probe) -> None:
    """Serving frameworks ask for one implementation by name, which the backend may decline."""
    dtype, kernel = probe.dtype(), probe.text("kernel")
    has_run = False
    for shape, (queries, keys, heads, key_heads, width, value_width) in SHAPES.items():
        sizes = (queries, heads, width), (keys, key_heads, width), (keys, key_heads, value_width)
        hosts = [probe.host_normal([2, *each], dtype) for each in sizes]
        # As they come from a projection: heads after positions.
        placed = [probe.upload(host).transpose(1, 2) for host in hosts]
        exact = [host.float().transpose(1, 2) for host in hosts]
        for label, mask in masks_for(queries, keys, heads, dtype).items():
            is_causal, is_grouped = label == "a causal mask", heads != key_heads
            if is_causal and queries != keys:
                continue
            given = None if mask is None else probe.upload(mask)
            probe.step(f"{kernel} of the shape '{shape}', with {label}")
            try:
                with sdpa_kernel(getattr(SDPBackend, kernel.upper())):
                    found = functional.scaled_dot_product_attention(
                        placed[0], placed[1], placed[2], given, is_causal=is_causal, enable_gqa=is_grouped
                    )
            except RuntimeError:
                # Each backend declines in its own words. After a fault, the next call fails too.
                probe.step(f"an upload after {kernel} has declined the shape '{shape}'")
                probe.expect_same(probe.upload(hosts[0]), hosts[0], "the query")
                continue
            wide = mask.float() if mask is not None and mask.is_floating_point() else mask
            expected = functional.scaled_dot_product_attention(
                exact[0], exact[1], exact[2], wide, is_causal=is_causal, enable_gqa=is_grouped
            )
            probe.expect_close(found, expected.to(dtype), "the result", accumulated=True)
            has_run = True
    if not has_run:
        probe.skip("not_applicable", f"the backend declines {kernel} for all of these shapes")
