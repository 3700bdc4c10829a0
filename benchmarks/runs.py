"""Whole runs on the reference backend, with one worker."""

import collections

from benchmarks.measure import RUN, Bench, Checked

ROUTES = ("native", "composite", "fallback")


def show_operators(bench: Bench, default: Checked) -> None:
    ran = [result for result in default.results if "route" in result]
    worst: dict[str, int] = {}
    for result in ran:
        worst[result["operator"]] = max(worst.get(result["operator"], 0), ROUTES.index(result["route"]))
    counts = collections.Counter(worst.values())
    by_route = ", ".join(f"{counts[index]} {route}" for index, route in enumerate(ROUTES))
    print(f"  {sum(result['calls'] for result in ran)} calls of {len(worst)} overloads: {by_route}")
    covered, pairs = (sum(result.get(key, 0) for result in ran) for key in ("pairs_covered", "pairs"))
    print(f"  {covered / pairs:.0%} of {pairs} pairs of factors are covered")
    engine = sum(result["seconds"] for result in ran)
    bare = sum(result["bare_seconds"] for result in ran)
    bench.show("the operator engine", engine / bare, "bare calls", at_most=1.3, detail=f"{engine:.3f} s")


def run(bench: Bench) -> None:
    quick = bench.check("--depth", "quick")
    bench.show_against_import("--depth quick", quick.seconds, at_most=12)

    default = bench.check()
    in_quick = {result["id"] for result in quick.results}
    apart = sum(
        result["seconds"]
        for result in default.results
        if "inductor" in result["id"] or (result["area"] == "process" and result["id"] not in in_quick)
    )
    bench.show_against_import("the default run, without the next", default.seconds - apart, at_most=60)
    bench.show_against_import("its Inductor and cold-interpreter cases", apart)
    bench.show(
        "its largest process",
        default.megabytes / 1024,
        "1 GB",
        at_most=2,
        detail=f"{default.megabytes:.0f} MB",
    )
    show_operators(bench, default)

    # The CPU has a kernel of its own for every operator.
    by_name = bench.cost(RUN[0], "--device-type", "cpu")
    bench.show_against_import("the default run on the CPU", by_name.seconds, at_most=200)

    # One operator's cases need all the samples too, and a whole run's noise would hide the difference.
    few = (*RUN, "--only", "ops.aten.abs.default*")
    cold = bench.cost(*few, env={"OPENREG_CONFORM_CACHE": str(bench.folder / "cache")})
    bench.show_against_import("what a cold cache adds", cold.seconds - bench.seconds(*few))
