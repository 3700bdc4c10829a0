"""Runs the linters, or the formatters, over the checkout."""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def git(*arguments: str) -> list[str]:
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def sources(*patterns: str) -> list[str]:
    listed = git("ls-files", "--cached", "--others", "--exclude-standard", *patterns)
    return [name for name in listed if Path(name).exists()]


def changed_files() -> set[str] | None:
    """What differs from OPENREG_LINT_BASE, by default the last commit's parent. None if that is unknown."""
    try:
        changed = git("diff", "--name-only", os.environ.get("OPENREG_LINT_BASE", "HEAD~1"))
    except subprocess.CalledProcessError:
        return None
    return {*changed, *git("ls-files", "--others", "--exclude-standard")}


def tidy_commands(build: Path, everything: bool) -> dict[str, list[str]]:
    """The compiler flags of each file to check. A changed header is checked through a file that has it."""
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # Only a precompiled header that Clang wrote is of use to clang-tidy.
        if "-include-pch" not in entry["command"]:
            entry["command"] = re.sub(r" -Winvalid-pch| -include \S+cmake_pch\.hxx", "", entry["command"])
        units[os.path.relpath(entry["file"])] = entry
    names = [name for name in sources("*.cpp") if name in units]
    changed = None if everything else changed_files()
    if changed is not None:
        chosen = {name for name in names if name in changed}
        for header in (name for name in changed if name.endswith(".h")):
            users = [name for name in names if f'"{header}"' in Path(name).read_text()]
            if chosen.isdisjoint(users):
                chosen.update(users[:1])
        names = sorted(chosen)

    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(units.values())))
    return {name: ["clang-tidy", "--quiet", "-p", str(database), name] for name in names}


def check(label: str, command: list[str]) -> bool:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    print(f"{label}: ok" if done.returncode == 0 else f"{label}: FAILED\n{done.stdout}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--all", action="store_true", help="run clang-tidy on every file")
    parser.add_argument("--format", action="store_true", help="rewrite the files instead of checking")
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.chdir(ROOT)

    cpp = sources("*.cpp", "*.h")
    if options.format:
        subprocess.run(["ruff", "check", "--quiet", "--select", "I", "--fix"], check=True)
        subprocess.run(["ruff", "format", "--quiet"], check=True)
        subprocess.run(["clang-format", "-i", *cpp], check=True)
        return 0

    commands = {
        "clang-format": ["clang-format", "--dry-run", "--Werror", *cpp],
        "ruff check": ["ruff", "check"],
        "ruff format": ["ruff", "format", "--check"],
        "mypy": ["mypy", *sources("*.py", "*.pyi", ":!tests")],
    }
    for name, command in tidy_commands(options.build, options.all).items():
        commands[f"clang-tidy {name}"] = command
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(check, commands, commands.values()))) else 1


if __name__ == "__main__":
    sys.exit(main())
