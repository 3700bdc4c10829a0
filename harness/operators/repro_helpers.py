inf, nan = float("inf"), float("nan")


def values(elements, dtype, sizes):
    return torch.tensor(elements, dtype=dtype).reshape(sizes)


class Side:
    """The tensors of one call, on the CPU or on the device."""

    def __init__(self, device):
        self.device, self.is_cpu = device, device.type == "cpu"
        self.buffers, self.arguments, self.versions = [], [], []

    def upload(self, tensor):
        return torch.empty(tensor.shape, dtype=tensor.dtype, device=self.device).copy_(tensor)

    def buffer(self, *description):
        self.buffers.append(self.upload(values(*description)))
        return self.buffers[-1]

    def argument(self, tensor):
        self.arguments.append(tensor)
        self.versions.append(tensor._version)
        return tensor

    def upstream(self, result, position, layout):
        mixed = (torch.arange(result.numel()) + 1 + 977 * position) * 2654435761 % 2**32
        host = (((mixed >> 26) - 31.5) / 16).reshape(result.shape).to(result.dtype)
        host = host * complex(1, 0.5) if host.is_complex() else host
        if layout == "transposed" and host.dim() >= 2:
            return self.upload(host.mT).mT
        if layout == "broadcast" and host.dim() >= 1:
            return self.upload(host[:1]).expand(host.shape)
        return self.upload(host)


def download(value):
    if not torch.is_tensor(value):
        return (
            value
            if value is None
            else torch.tensor(value, dtype=torch.double if type(value) is float else None)
        )
    return torch.ones(value.shape, dtype=value.dtype).copy_(value.detach())


def flat(value):
    return [item for part in value for item in flat(part)] if isinstance(value, list | tuple) else [value]


def observe(call, claim, device, upstream=None, writes_through=False, derive=None):
    """Makes the call, and returns the one thing that the claim is about."""
    on = Side(device)
    kind, _, number = claim.partition(" ")
    x = None
    if derive and kind != "distribution":
        first = Side(torch.device("cpu"))
        first.argument = lambda tensor: first.arguments.append(tensor.detach().clone()) or tensor
        call(first)
        x = (first.arguments or [None])[0]
    results = flat(call(on))
    outputs = [result for result in results if torch.is_tensor(result) and result.requires_grad]
    gradients = []
    if upstream:
        weights = [on.upstream(output, position, upstream) for position, output in enumerate(outputs)]
        leaves = [tensor for tensor in on.arguments if tensor.requires_grad]
        gradients = torch.autograd.grad(outputs, leaves, weights, allow_unused=True)
    hosted = [download(result) for result in results]
    changed = [tensor._version != version for tensor, version in zip(on.arguments, on.versions, strict=True)]
    for result in results if writes_through else []:
        result.copy_(torch.full(result.shape, 0 if result.dtype == torch.bool else 42, dtype=result.dtype))
    if kind == "sharing":
        others = [*on.buffers, *results[: int(number)]]
        return [
            torch.is_tensor(other) and torch._C._is_alias_of(results[int(number)], other) for other in others
        ]
    if kind == "device":
        found = results[int(number)].device
        return (found.type, found.index or 0) == (device.type, device.index or 0)
    if derive:
        return derive(hosted, x)
    lists = {
        "result": hosted,
        "gradient": gradients,
        "buffer": on.buffers,
        "argument": on.arguments,
        "version": changed,
    }
    if kind in lists:
        return download(lists[kind][int(number)])
    return len(results) if kind == "count" else [*hosted, *map(download, [*gradients, *on.buffers])]


def agree(found, expected, allowed):
    if not torch.is_tensor(expected) or not torch.is_tensor(found):
        return type(found) is type(expected) and found == expected
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return False
    if found.dtype == torch.bool:
        found, expected = found.view(torch.uint8), expected.view(torch.uint8)
    same = (found == expected) | (found.isnan() & expected.isnan())
    if allowed is None:
        return bool(same.all()) and (
            not found.is_floating_point() or found[found == 0].signbit().equal(expected[found == 0].signbit())
        )
    distance = (found.cdouble() - expected.cdouble()).abs().nan_to_num(inf, inf)
    return bool((same | (distance <= torch.tensor(allowed).reshape(found.shape))).all())


def is_right(claim, on_cpu, on_device, allowed):
    if claim == "exception":
        return on_device() is not None
    if claim == "acceptance":
        try:
            on_device()
        except Exception:
            return True
        return False
    if claim == "support":
        return bool(on_device().all())
    if claim == "current device":
        on_device()
        return torch.accelerator.current_device_index() == (DEVICES[0].index or 0)
    if claim == "route":
        with torch.autograd.profiler.profile() as trace:
            on_device()
        names = [event.name for event in trace.function_events]
        return "aten::_to_cpu" not in names and "aten::_to_copy" not in names
    if claim in ("repeatability", "variety"):
        torch.manual_seed(20)
        first = on_device()[0]
        if claim == "repeatability":
            torch.manual_seed(20)
        return on_device()[0].equal(first) == (claim == "repeatability")
    if claim == "distribution":
        repeats = 2**20 // on_cpu().numel() + 1
        expected, found = (
            sum(side().double().mean() for _ in range(repeats)) / repeats for side in (on_cpu, on_device)
        )
        print(f"share on the CPU: {expected:.3f}; on the device: {found:.3f}")
        return abs(found - expected) < 0.015
    expected, found = on_cpu(), on_device()
    print(f"{claim} on the CPU:\n{expected}\n{claim} on the device:\n{found}")
    return agree(found, expected, allowed)


def check(call, claim, allowed=None, on_other_device=False, **options):
    if DEVICES[0].index:
        torch.accelerator.set_device_index(DEVICES[0].index)
    device = DEVICES[1 if on_other_device else 0]
    right = is_right(
        claim,
        lambda: observe(call, claim, torch.device("cpu"), **options),
        lambda: observe(call, claim, device, **options),
        allowed,
    )
    print("right" if right else f"WRONG: {claim}")
    raise SystemExit(0 if right else 1)
