import copy
import pickle

import pytest
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.usefixtures("backend")


def half(device):
    return torch.full((64,), 0.5, device=device)


DRAWS = {
    "rand": lambda d, **g: torch.rand(64, device=d, **g),
    "randn": lambda d, **g: torch.randn(64, device=d, dtype=torch.complex64, **g),
    "randint": lambda d, **g: torch.randint(3, 99, (64,), device=d, **g),
    "randperm": lambda d, **g: torch.randperm(64, device=d, **g),
    "normal": lambda d, **g: torch.normal(half(d), half(d), **g),
    "normal_out": lambda d, **g: torch.normal(1.0, half(d), out=half(d), **g),
    "bernoulli": lambda d, **g: torch.bernoulli(half(d), **g),
    "bernoulli_": lambda d, **g: half(d).bernoulli_(0.5, **g),
    "random_": lambda d, **g: half(d).random_(**g),
    "exponential_": lambda d, **g: half(d).exponential_(**g),
    "cauchy_": lambda d, **g: half(d).cauchy_(**g),
    "log_normal_": lambda d, **g: half(d).log_normal_(**g),
    "geometric_": lambda d, **g: half(d).geometric_(0.2, **g),
    "multinomial": lambda d, **g: torch.multinomial(half(d), 32, **g),
    "poisson": lambda d, **g: torch.poisson(half(d) * 20, **g),
    "binomial": lambda d, **g: torch.binomial(half(d) * 20, half(d), **g),
    "gamma": lambda d, **g: torch._standard_gamma(half(d), **g),
    "dirichlet": lambda d, **g: torch._sample_dirichlet(half(d), **g),
    "rrelu": lambda d, **g: torch.rrelu(-half(d), training=True, **g),
}
WITHOUT_GENERATOR = {
    "dropout": lambda d: functional.dropout(half(d)),
    "native_dropout": lambda d: torch.native_dropout(half(d), 0.5, True)[0],
    "alpha_dropout": lambda d: functional.alpha_dropout(half(d), training=True),
    "gumbel_softmax": lambda d: functional.gumbel_softmax(half(d)),
}


@pytest.mark.parametrize("name", DRAWS | WITHOUT_GENERATOR)
def test_a_draw_uses_only_its_devices_generator_and_replays(backend, name):
    draw = (DRAWS | WITHOUT_GENERATOR)[name]
    torch.manual_seed(1)
    host, other, own = torch.get_rng_state(), *backend.get_rng_state_all()
    first, second = draw("openreg:1").cpu(), draw("openreg:1").cpu()
    assert not torch.equal(first, second)
    assert torch.equal(torch.get_rng_state(), host) and torch.equal(backend.get_rng_state(0), other)
    backend.set_rng_state(own, "openreg:1")
    assert torch.equal(draw("openreg:1").cpu(), first)


@pytest.mark.parametrize("name", DRAWS)
def test_a_given_generator_is_used_and_must_suit_the_device(backend, name):
    draw = DRAWS[name]
    default = backend.get_rng_state()
    generator = torch.Generator("openreg")
    a, b, c = (draw("openreg", generator=generator.manual_seed(seed)).cpu() for seed in (5, 5, 5 + 2**32))
    assert torch.equal(a, b) and not torch.equal(a, c)
    assert generator.get_offset() > 0 and torch.equal(backend.get_rng_state(), default)
    with pytest.raises(RuntimeError, match="Expected a 'openreg' device type for generator"):
        draw("openreg", generator=torch.Generator())
    with pytest.raises(RuntimeError, match="Expected a 'cpu' device type for generator"):
        draw("cpu", generator=generator)


@pytest.mark.parametrize(
    "duplicate", [torch.Generator.clone_state, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copied_generator_stays_on_its_device_and_continues_alone(duplicate):
    generator = torch.Generator("openreg:1").manual_seed(3)
    DRAWS["rand"]("openreg:1", generator=generator)
    twin = duplicate(generator)
    assert twin.device == torch.device("openreg:1") and twin.initial_seed() == 3
    a, b = (DRAWS["rand"]("openreg:1", generator=g).cpu() for g in (generator, twin))
    assert torch.equal(a, b)


def test_offset_selects_the_numbers_and_seeding_resets_it(backend):
    generator = backend.default_generators[0]
    backend.manual_seed(9)
    torch.rand(3, device="openreg")
    offset = generator.get_offset()
    expected = torch.rand(3, device="openreg")
    generator.set_offset(offset)
    assert torch.equal(torch.rand(3, device="openreg"), expected)
    backend.seed_all()
    assert generator.get_offset() == 0
    assert backend.initial_seed() == backend.default_generators[1].initial_seed() != 9


def test_bad_arguments_raise_at_the_call_and_leave_the_state(backend):
    state = backend.get_rng_state()
    with pytest.raises(RuntimeError, match="std >= 0"):
        half("openreg").normal_(0, -1)
    with pytest.raises(RuntimeError, match="has 16 bytes"):
        backend.set_rng_state(torch.get_rng_state())
    with pytest.raises(RuntimeError, match="7"):
        backend.get_rng_state(7)
    assert torch.equal(backend.get_rng_state(), state)


def test_distributions_have_their_moments():
    torch.manual_seed(0)
    uniform = torch.empty(40_000, device="openreg").uniform_(2, 4).cpu()
    normal = torch.empty(40_000, device="openreg").normal_(1, 3).cpu()
    moments = [uniform.min(), uniform.mean(), uniform.max(), normal.mean(), normal.std()]
    assert moments == pytest.approx([2, 3, 4, 1, 3], abs=0.06)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_recomputes_the_same_dropout(reentrant):
    x = torch.ones(64, device="openreg:1", requires_grad=True)
    y = checkpoint(lambda t: functional.dropout(t) * t, x, use_reentrant=reentrant)
    y.sum().backward()
    assert torch.equal(x.grad, 2 * y)


def test_seeding_and_forking_the_state_do_not_initialise_the_device(run_python):
    lines = run_python(
        """
        import torch, openreg_reference
        torch.manual_seed(7)
        with torch.random.fork_rng(devices=[0, 1], device_type="openreg"):
            torch.manual_seed(8)
        print(torch.openreg.initial_seed(), torch.openreg.is_initialized())
        """
    )
    assert lines == ["7 False"]
