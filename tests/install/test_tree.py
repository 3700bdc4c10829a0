"""The tree of `cmake --install`."""

from tests.support.installing import OUTSIDE, SAMPLE, output_of
from tests.support.paths import BUILD, ROOT


def test_it_runs_after_a_move(cli):
    output_of("cmake", "--install", BUILD, "--prefix", cli.folder / "first")
    tree = (cli.folder / "first").rename(cli.folder / "moved here")
    assert [path for path in tree.rglob("*") if path.is_symlink()] == []
    worker = tree / "lib/openreg-conform/openreg-conform-worker"
    assert str(ROOT) not in output_of("ldd", worker)

    only = [word for pattern in SAMPLE for word in ("--only", pattern)]
    for flags in ([], ["--no-python"]):
        arguments = ("--backend", "reference", "--depth", "quick", *only, *flags)
        run = cli.finish(cli.start(*arguments, program=tree / "bin/openreg-conform", env=OUTSIDE))
        assert (run.code, run.outcomes["ops.aten.add.Tensor/dtype=float32"]) == (0, "pass"), run.output
