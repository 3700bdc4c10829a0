"""Whole runs on the reference backend, with one worker."""

from benchmarks.measure import Bench

RUN = ("openreg-conform", "--backend", "reference")


def run(bench: Bench) -> None:
    bench.show_against_import("--depth quick", bench.seconds(*RUN, "--depth", "quick"), at_most=12)
