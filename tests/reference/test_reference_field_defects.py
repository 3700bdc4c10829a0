"""Programs that crash, hang or go wrong on published backends."""

import pytest
import torch
from torch.nn import functional
from torch.utils.dlpack import to_dlpack

pytestmark = pytest.mark.usefixtures("backend")

DEVICE = "openreg"


def on_device(*values):
    return torch.tensor(values).to(DEVICE)


def test_a_tensor_with_data_can_grow():
    assert on_device(1, 2).resize_(4000)[:2].tolist() == [1, 2]
    past_the_end = torch.empty(0, device=DEVICE).set_(on_device(1.0).untyped_storage(), 0, (4000,))
    assert past_the_end.cpu()[0] == 1


def test_conjugate_and_negative_views_download():
    assert on_device(1 + 2j).conj().cpu().tolist() == [1 - 2j]
    assert torch._neg_view(on_device(1.0)).cpu().tolist() == [-1]


def test_unfold_is_a_view():
    x = on_device(1, 1, 1, 1)
    x.unfold(0, 2, 2).zero_()
    assert x.tolist() == [0, 0, 0, 0]


def test_restoring_the_rng_state_replays(backend):
    state = backend.get_rng_state()
    first = torch.rand(4, device=DEVICE).cpu()
    backend.set_rng_state(state)
    assert torch.equal(torch.rand(4, device=DEVICE).cpu(), first)


def test_a_device_generator_is_accepted_and_clones_on_the_device():
    generator = torch.Generator(DEVICE)
    assert 0 <= torch.rand(1, device=DEVICE, generator=generator).item() < 1
    assert generator.clone_state().device.type == DEVICE


def test_an_index_past_the_last_device_raises():
    with pytest.raises(RuntimeError, match="7"):
        torch.ones(2, device=f"{DEVICE}:7")
    with pytest.raises(RuntimeError, match="7"):
        torch.accelerator.current_stream(7)


def test_a_forked_child_gets_an_error_from_streams_and_operators(run_python):
    lines = run_python(
        """
        import os, signal, torch, openreg_reference
        stream = torch.accelerator.current_stream()
        x = torch.ones(3).to("openreg")
        stream.synchronize()
        if os.fork() == 0:
            signal.alarm(60)
            for call in (stream.synchronize, lambda: (x + x).cpu()):
                try:
                    call()
                except RuntimeError as error:
                    print("forked" in str(error), flush=True)
            os._exit(0)
        print(os.wait()[1])
        """
    )
    assert lines == ["True", "True", "0"]


def test_set_aliases_and_is_set_to_sees_it():
    source = on_device(1.0, 2.0)
    x = torch.empty(0, device=DEVICE).set_(source)
    assert x.tolist() == [1, 2] and x.is_set_to(source) and x.is_set_to(x)


def test_attention_computes_its_output():
    q = torch.ones(1, 1, 2, 4, device=DEVICE)
    assert functional.scaled_dot_product_attention(q, q, q).flatten().tolist() == pytest.approx([1] * 8)


def test_a_shifted_copy_onto_itself_raises():
    x = on_device(0, 1, 2)
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].copy_(x[:-1])


def test_batch_norm_updates_its_running_mean():
    norm = torch.nn.BatchNorm1d(1).to(DEVICE)
    norm(on_device([10.0], [30.0]))
    assert norm.running_mean.item() == pytest.approx(2)


def test_an_in_place_operator_honours_the_storage_offset():
    x = on_device(1, 2, 3, 4)
    x[2:].add_(10)
    assert x.tolist() == [1, 2, 13, 14]


def test_an_upload_broadcasts():
    assert torch.zeros(2, 2, device=DEVICE).copy_(torch.tensor([1.0, 2.0])).tolist() == [[1, 2], [1, 2]]


def test_a_download_into_too_small_a_tensor_raises_and_writes_nothing():
    host = torch.zeros(8)
    with pytest.raises(RuntimeError, match="shape"):
        host[:2].copy_(torch.ones(6, device=DEVICE))
    assert not host.any()


def test_a_cast_to_bool_gives_zeros_and_ones():
    assert on_device(0, 0.5, 256, -1).bool().cpu().view(torch.uint8).tolist() == [0, 1, 1, 1]


def test_filling_keeps_all_bits_of_an_integer():
    assert torch.full((1,), 2**53 + 1, device=DEVICE).item() == 2**53 + 1


def test_an_empty_output_is_resized():
    out = torch.empty(0, device=DEVICE)
    torch.cumsum(on_device(1.0, 1.0, 1.0), 0, out=out)
    assert out.tolist() == [1, 2, 3]


def test_a_synchronized_stream_is_idle():
    on_device(1).add_(1)
    stream = torch.accelerator.current_stream()
    stream.synchronize()
    assert stream.query()


def test_empty_honours_channels_last():
    x = torch.empty(2, 3, 4, 5, device=DEVICE, memory_format=torch.channels_last)
    assert x.stride() == (60, 1, 15, 3)


def test_an_offset_view_survives_dlpack():
    assert torch.from_dlpack(to_dlpack(on_device(1, 2, 3)[1:])).tolist() == [2, 3]


def test_a_view_past_its_storage_raises():
    with pytest.raises(RuntimeError, match="out of bounds"):
        on_device(1, 2).as_strided((100,), (1,))
