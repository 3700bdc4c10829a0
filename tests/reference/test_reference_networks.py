"""The reference's convolution, attention, recurrent and batch norm kernels, against the CPU."""

import copy
import itertools

import pytest
import torch
import torch.nn.functional as functional
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves

pytestmark = pytest.mark.usefixtures("backend")

aten = torch.ops.aten
DEVICE = "openreg:1"
TOLERANCES = {torch.float64: 1e-10, torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}
each_dtype = pytest.mark.parametrize("dtype", TOLERANCES, ids=str)


@pytest.fixture(autouse=True)
def _seed():
    torch.default_generator.manual_seed(0)


def assert_close(found, expected, dtype=torch.float32):
    assert (found.device, found.dtype) == (torch.device(DEVICE), dtype)
    tolerance = TOLERANCES[dtype]
    torch.testing.assert_close(found.cpu().double(), expected.double(), rtol=tolerance, atol=tolerance)


def check(function, *inputs, dtype=torch.float32, on_cpu=None):
    """Compares outputs and gradients with float64 ones, from the same rounded inputs."""
    host = [tensor.to(dtype).double().requires_grad_() for tensor in inputs]
    device = [tensor.to(DEVICE, dtype).requires_grad_() for tensor in inputs]
    expected = tree_leaves((on_cpu or function)(*host))
    found = tree_leaves(function(*device))
    upstream = [torch.randn(output.shape).to(dtype) for output in expected]
    expected += torch.autograd.grad(expected, host, [grad.double() for grad in upstream])
    found += torch.autograd.grad(found, device, [grad.to(DEVICE) for grad in upstream])
    for pair in zip(found, expected, strict=True):
        assert_close(*pair, dtype)


def ones(*sizes, **options):
    return torch.ones(sizes, **{"device": DEVICE} | options)


def assert_layouts_match_fake(function, *inputs):
    def layouts(outputs):
        return [(x.shape, x.dtype, x.stride()) if torch.is_tensor(x) else x for x in tree_leaves(outputs)]

    with FakeTensorMode() as mode:
        predicted = function(*map(mode.from_tensor, inputs))
    assert layouts(function(*inputs)) == layouts(predicted)


@each_dtype
@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("options", [{}, {"stride": 2, "padding": 1, "dilation": 2, "groups": 2}], ids=str)
def test_convolution(options, transposed, dimensions, dtype):
    convolve = getattr(functional, f"conv{'_transpose' * transposed}{dimensions}d")
    groups = options.get("groups", 1)
    channels = (4, 6 // groups) if transposed else (6, 4 // groups)
    if transposed and options:
        options = options | {"output_padding": 1}
    inputs = torch.randn(2, 4, *(7, 6, 5)[:dimensions]), torch.randn(*channels, *(3, 2, 2)[:dimensions])
    check(lambda x, w, b: convolve(x, w, b, **options), *inputs, torch.randn(6), dtype=dtype)


@pytest.mark.parametrize(
    "view",
    [lambda x: x.contiguous(memory_format=torch.channels_last), lambda x: x[1:, :, ::2].mT, lambda x: x[:0]],
    ids=["channels_last", "strided", "empty_batch"],
)
def test_convolution_of_any_layout(view):
    check(lambda x, w: functional.conv2d(view(x), w), torch.randn(3, 4, 7, 6), torch.randn(5, 4, 2, 3))


def test_convolution_of_integers():
    x, weight = torch.randint(-9, 9, (2, 3, 5), dtype=torch.int32), torch.randint(-9, 9, (4, 3, 2)).int()
    assert torch.equal(functional.conv1d(x.to(DEVICE), weight.to(DEVICE)).cpu(), functional.conv1d(x, weight))


@pytest.mark.parametrize("mask", list(itertools.product([False, True], repeat=3)), ids=str)
def test_convolution_gives_only_the_wanted_gradients(mask):
    tensors = torch.randn(2, 5, 4, 3), torch.randn(2, 3, 5, 5), torch.randn(5, 3, 2, 3)
    geometry = [1, 1], [0, 0], [1, 1], False, [0, 0], 1
    expected = aten.convolution_backward(*tensors, [5], *geometry, [True] * 3)
    found = aten.convolution_backward_overrideable(*(x.to(DEVICE) for x in tensors), *geometry, mask)
    assert tuple(grad is not None for grad in found) == mask
    for pair in itertools.compress(zip(found, expected, strict=True), mask):
        assert_close(*pair)


def test_convolution_has_the_layout_of_its_fake():
    def both_ways(x, weight):
        geometry = [1, 1], [0, 0], [1, 1], False, [0, 0], 1
        output = aten.convolution(x, weight, None, *geometry)
        return output, aten.convolution_backward(output, x, weight, [5], *geometry, [True] * 3)

    inputs = ones(2, 3, 5, 5), ones(5, 3, 2, 3)
    assert_layouts_match_fake(both_ways, *inputs)
    assert_layouts_match_fake(both_ways, *(x.contiguous(memory_format=torch.channels_last) for x in inputs))


def attention_inputs(value_features=4):
    return torch.randn(2, 3, 5, 4), torch.randn(2, 3, 6, 4), torch.randn(2, 3, 6, value_features)


def math_attention(*inputs, **options):
    with sdpa_kernel(SDPBackend.MATH):
        return functional.scaled_dot_product_attention(*inputs, **options)


def fused_attention(*inputs, **options):
    output = functional.scaled_dot_product_attention(*inputs, **options)
    assert "Overrideable" in output.grad_fn.name()
    return output


@each_dtype
@pytest.mark.parametrize("options", [{}, {"is_causal": True}, {"scale": 0.3}], ids=str)
def test_attention(options, dtype):
    check(
        lambda *inputs: fused_attention(*inputs, **options),
        *attention_inputs(7),
        dtype=dtype,
        on_cpu=lambda *inputs: math_attention(*inputs, **options),
    )


@each_dtype
@pytest.mark.parametrize("sizes", [(5, 6), (2, 1, 1, 6), (2, 3, 5, 6)], ids=str)
def test_attention_with_a_bias(sizes, dtype):
    check(fused_attention, *attention_inputs(), torch.randn(sizes), dtype=dtype, on_cpu=math_attention)


def test_attention_with_a_row_masked_whole():
    mask = torch.rand(5, 6) > 0.4
    mask[2] = False
    check(
        lambda *inputs: fused_attention(*inputs, mask.to(DEVICE)),
        *attention_inputs(),
        on_cpu=lambda *inputs: math_attention(*inputs, mask),
    )


def test_attention_saves_the_logsumexp():
    query, key, value = attention_inputs()
    outputs = aten._scaled_dot_product_fused_attention_overrideable(
        *(x.to(DEVICE) for x in (query, key, value))
    )
    assert_close(outputs[1], (query @ key.mT / 2).logsumexp(-1))


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda q, k, v: (q, k, v), {"dropout_p": 1.0}),
        (lambda q, k, v: (q[0], k[0], v[0]), {}),
        (lambda q, k, v: (q, k[:1], v[:1]), {}),
        (lambda q, k, v: (q, k[:, :1], v[:, :1]), {"enable_gqa": True}),
    ],
    ids=["dropout", "unbatched", "broadcast", "grouped"],
)
def test_attention_takes_the_math_path_for_the_rest(change, options):
    inputs = attention_inputs()
    uploaded = change(*(x.to(DEVICE) for x in inputs))
    assert torch._fused_sdp_choice(*uploaded, **options) == SDPBackend.MATH.value
    check(lambda *tensors: functional.scaled_dot_product_attention(*change(*tensors), **options), *inputs)


def test_attention_honours_the_chosen_backends():
    inputs = [x.to(DEVICE).requires_grad_() for x in attention_inputs()]
    assert "Overrideable" not in math_attention(*inputs).grad_fn.name()
    with sdpa_kernel(SDPBackend.OVERRIDEABLE):
        fused_attention(*inputs)
        with pytest.raises(RuntimeError, match="no enabled attention backend"):
            fused_attention(*inputs, dropout_p=0.5)


@pytest.mark.parametrize("value_features", [4, 7])
def test_attention_has_the_layout_of_its_fake(value_features):
    def both_ways(*inputs):
        outputs = aten._scaled_dot_product_fused_attention_overrideable(*inputs)
        backward = aten._scaled_dot_product_fused_attention_overrideable_backward
        return outputs, backward(outputs[0], *inputs, [True] * 4, *outputs[:6], 0.0, False, *outputs[6:8])

    inputs = [x.transpose(1, 2).contiguous().transpose(1, 2) for x in attention_inputs(value_features)]
    assert_layouts_match_fake(both_ways, *(x.to(DEVICE).half() for x in (*inputs, torch.randn(5, 6))))


@pytest.mark.parametrize("dynamic", [False, True])
def test_attention_compiles(dynamic):
    def attend(query, key, value):
        return functional.scaled_dot_product_attention(query, key, value, is_causal=True).flatten(1)

    torch.compiler.reset()
    compiled = torch.compile(attend, backend="aot_eager", fullgraph=True, dynamic=dynamic)
    check(compiled, *attention_inputs(), on_cpu=attend)


@each_dtype
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize(
    ("gates", "step"),
    [
        (4, lambda x, h, *weights: torch.lstm_cell(x, h.unbind(), *weights)),
        (4, lambda x, h, *weights: torch.lstm_cell(x, h.unbind(), *weights)[0]),
        (4, lambda x, h, *weights: torch.lstm_cell(x, h.unbind(), *weights)[1]),
        (3, lambda x, h, *weights: torch.gru_cell(x, h[0], *weights)),
    ],
    ids=["lstm", "lstm_hidden_only", "lstm_cell_only", "gru"],
)
def test_recurrent_cell(gates, step, bias, dtype):
    sizes = [(3, 4), (2, 3, 5), (gates * 5, 4), (gates * 5, 5)] + [(gates * 5,)] * (2 * bias)
    check(step, *(torch.randn(size) / 2 for size in sizes), dtype=dtype)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_recurrent_layers(kind):
    layer = kind(4, 5, num_layers=2, bidirectional=True, batch_first=True)
    check(copy.deepcopy(layer).to(DEVICE), torch.randn(3, 6, 4), on_cpu=layer.double())


@each_dtype
@pytest.mark.parametrize("rest", [(), (3, 2)], ids=str)
@pytest.mark.parametrize("affine", [False, True])
def test_batch_norm_in_steps_equals_that_of_the_whole_batch(affine, rest, dtype):
    wide = torch.promote_types(dtype, torch.float32)
    x, upstream = (torch.randn(2, 7, 4, *rest) + 1).to(dtype)
    weight, bias = torch.randn(2, 4) if affine else (torch.ones(4), torch.zeros(4))
    host = [tensor.double().requires_grad_() for tensor in (x, weight, bias)]
    expected_running = torch.ones(2, 4, dtype=torch.float64)
    expected = functional.batch_norm(host[0], *expected_running, *host[1:], True, 0.25, 1e-3)
    expected_grads = torch.autograd.grad(expected, host, upstream.double())

    weight, bias = (weight.to(DEVICE, wide), bias.to(DEVICE, wide)) if affine else (None, None)
    shards, upstreams = x.to(DEVICE).split([2, 0, 5]), upstream.to(DEVICE).split([2, 0, 5])
    counts = torch.tensor([shard.numel() // 4 for shard in shards], device=DEVICE)
    running = ones(2, 4, dtype=wide)
    rows = map(torch.stack, zip(*(torch.batch_norm_stats(shard, 1e-3) for shard in shards), strict=True))
    merged = torch.batch_norm_gather_stats_with_counts(
        shards[0], *rows, *running, 0.25, 1e-3, counts.to(wide)
    )
    outputs = [torch.batch_norm_elemt(shard, weight, bias, *merged, 1e-3) for shard in shards]
    pairs = list(zip(upstreams, shards, strict=True))
    partial = [torch.batch_norm_backward_reduce(*pair, *merged, weight, True, True, True) for pair in pairs]
    sums = [sum(column) for column in zip(*partial, strict=True)]
    grads = [
        torch.batch_norm_backward_elemt(*pair, *merged, weight, *sums[:2], counts.int()) for pair in pairs
    ]

    assert_close(torch.cat(outputs), expected, dtype)
    assert_close(running, expected_running, wide)
    assert_close(torch.cat(grads), expected_grads[0], dtype)
    assert_close(torch.stack(sums[2:]), torch.stack(expected_grads[1:]), wide)


def test_batch_norm_gathers_equal_counts_and_fills_out():
    x = torch.randn(6, 4)
    uploaded = x.to(DEVICE)
    rows = zip(*(torch.batch_norm_stats(shard, 1e-5) for shard in uploaded.chunk(2)), strict=True)
    merged = torch.batch_norm_gather_stats(uploaded, *map(torch.stack, rows), None, None, 0.1, 1e-5, 3)
    out = ones(0)
    torch.batch_norm_elemt(uploaded, None, None, *merged, 1e-5, out=out)
    assert_close(out, functional.batch_norm(x, None, None, training=True))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: torch.conv1d(ones(1, 2, 4), ones(3, 2, 2).half()), "'weight' of dtype Float"),
        (lambda: torch.conv1d(ones(1, 2, 4), ones(3, 2, 2, device="cpu")), "same device"),
        (lambda: torch.conv_transpose1d(ones(1, 2, 4), ones(2, 2, 2), output_padding=1), "output padding"),
        (lambda: fused_attention(*[ones(1, 1, 2, 2)] * 3, ones(3, 3)), "does not broadcast"),
        (lambda: aten._thnn_fused_gru_cell(ones(2, 9), ones(2, 8), ones(2, 3)), "'hidden_gates' of sizes"),
        (lambda: torch.batch_norm_stats(ones(2, 2).int(), 0.1), "not implemented for 'input'"),
    ],
)
def test_bad_arguments_raise_at_the_call(call, message):
    with pytest.raises(RuntimeError, match=message):
        call()


def test_a_kernel_is_queued_on_the_current_stream():
    x, weight = ones(1, 2, 4), ones(3, 2, 2)
    torch.accelerator.synchronize(DEVICE)
    with torch.Stream(DEVICE) as stream:
        output = torch.conv1d(x, weight)
    assert not stream.query()
    stream.synchronize()
    assert_close(output, torch.full((1, 3, 3), 4.0))
