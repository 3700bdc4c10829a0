"""The CI recipes are run here as their engines would run them."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support import slurm
from tests.support.paths import PROGRAM, ROOT
from tests.support.scripted import act, scripted_flags, set_acts

EXAMPLES = ROOT / "examples/ci"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
SBATCH = """#!/bin/bash
for word; do [[ $word != --array=1-* ]] || count=${word#--array=1-}; done
for task in $(seq "$count"); do SLURM_ARRAY_TASK_ID=$task sh -c "${*: -1}"; done
"""


@pytest.fixture(params=["passes", "fails"])
def code(cli, request):
    """Makes a vendor's repository, and gives the exit code that its gate should have."""
    scripted_flags(cli, {"script.one": act("passes")})
    set_acts(cli, {"script.one": request.param})
    config = {
        "format": 1,
        "backend": "scripted",
        "python": "./scripted-python",
        "cases": "cases",
        "depth": "quick",
    }
    (cli.folder / "conformance.json").write_text(json.dumps(config))
    return int(request.param == "fails")


def shell(cli, script, **env):
    path = os.pathsep.join([str(cli.folder), str(PROGRAM.parent), os.environ["PATH"]])
    return cli.finish(cli.start("-eo", "pipefail", "-c", script, program="bash", env={"PATH": path, **env}))


def run_action(cli, **given):
    (step,) = ACTION["runs"]["steps"]
    inputs = {name: given.pop(name, entry["default"]) for name, entry in ACTION["inputs"].items()}
    assert given == {}
    env = {
        key: inputs[re.fullmatch(r"\${{ inputs\.(\w+) }}", value)[1]] for key, value in step["env"].items()
    }
    return shell(cli, step["run"], **env, GITHUB_OUTPUT="output.txt", GITHUB_STEP_SUMMARY="step.md")


def test_the_github_matrix(cli, code):
    jobs = yaml.safe_load((EXAMPLES / "github.yml").read_text())["jobs"]
    _, check, upload = jobs["shard"]["steps"]
    for number in jobs["shard"]["strategy"]["matrix"]["shard"]:
        run_action(
            cli,
            **{
                key: value.replace("${{ matrix.shard }}", str(number)) for key, value in check["with"].items()
            },
        )
        (cli.folder / f"shards/shard-{number}").mkdir(parents=True)
        shutil.copy(cli.folder / upload["with"]["path"], cli.folder / f"shards/shard-{number}")
    (cli.folder / "step.md").unlink()
    merged = run_action(cli, **jobs["gate"]["steps"][2]["with"])
    assert (merged.code, merged.report["shard"]) == (code, None)
    assert (cli.folder / "step.md").read_text() == (merged.folder / "summary.md").read_text()
    assert (cli.folder / "output.txt").read_text().endswith(f"exit-code={code}\n")


def test_the_action_s_inputs_stay_text(cli):
    done = run_action(cli, backend="reference", flags="--depth\nquick\n--only\n$(touch pwned) *")
    assert (done.code, "'$(touch pwned) *' matches no case" in done.stderr) == (2, True)
    assert "wrote no report" in (cli.folder / "step.md").read_text()


def test_gitlab_parallel(cli, code):
    shard, gate = yaml.safe_load((EXAMPLES / "gitlab.yml").read_text()).values()
    for number in range(1, shard["parallel"] + 1):
        shell(cli, *shard["script"], CI_NODE_INDEX=number, CI_NODE_TOTAL=shard["parallel"])
    assert shell(cli, *gate["script"]).code == code
    assert (cli.folder / gate["artifacts"]["reports"]["junit"]).is_file()


def test_the_slurm_array(cli, code):
    (cli.folder / "sbatch").write_text(SBATCH)
    (cli.folder / "sbatch").chmod(0o755)
    assert shell(cli, '"$RECIPE" --partition=cards', RECIPE=EXAMPLES / "slurm.sh").code == code


@pytest.mark.long("slurm")
@pytest.mark.skipif(not slurm.IS_INSTALLED, reason="it needs the packages slurmctld, slurmd and slurm-client")
def test_the_slurm_array_on_a_real_node(cli, code, tmp_path_factory):
    with slurm.cluster(tmp_path_factory.mktemp("slurm")) as variables:
        # The scripted device admits one process at a time.
        done = shell(
            cli, '"$RECIPE" --partition=cards --exclusive', RECIPE=EXAMPLES / "slurm.sh", **variables
        )
    assert (done.code, done.report["shard"]) == (code, None), done.output
    assert len(list(cli.folder.glob("shards/*/*.log"))) == 4


def test_the_relay_workflow(cli, code):
    (job,) = yaml.safe_load((EXAMPLES / "pytorch-relay.yml").read_text())["jobs"].values()
    steps = {step.get("id"): step for step in job["steps"]}
    given = {**steps["conformance"]["with"], "flags": "--label\nPyTorch 0123abc"}
    done = run_action(cli, **given)
    assert (done.code, done.report["label"]) == (code, "PyTorch 0123abc")
    if not shutil.which("jq"):
        pytest.skip("there is no jq")
    assert shell(cli, steps["counts"]["run"], GITHUB_OUTPUT="counts.txt").code == 0
    counts = json.loads((cli.folder / "counts.txt").read_text().removeprefix("json="))
    assert (counts["failed"], sum(counts.values())) == (code, len(done.results))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="only the conda environment has the linters")
def test_the_linters_accept_them(tmp_path):
    (tmp_path / ".git").mkdir()
    for source, place in {
        ROOT / "action.yml": "actions/openreg-conform",
        EXAMPLES / "github.yml": "workflows",
        EXAMPLES / "pytorch-relay.yml": "workflows",
    }.items():
        (tmp_path / ".github" / place).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / ".github" / place)
    (tmp_path / "step.sh").write_text(ACTION["runs"]["steps"][0]["run"])
    for command in (["actionlint"], ["shellcheck", "--shell=bash", "step.sh", EXAMPLES / "slurm.sh"]):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (0, "")
