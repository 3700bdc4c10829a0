"""Runs the linters, or the formatters, over the checkout."""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts import tidy

ROOT = Path(__file__).resolve().parent.parent


def git(*arguments: str) -> list[str]:
    done = subprocess.run(["git", *arguments], capture_output=True, text=True, check=True)
    return done.stdout.splitlines()


def sources(*patterns: str) -> list[str]:
    listed = git("ls-files", "--cached", "--others", "--exclude-standard", *patterns)
    return [name for name in listed if Path(name).exists()]


def report(label: str, complaints: str | None) -> bool:
    print(f"{label}: ok" if complaints is None else f"{label}: FAILED\n{complaints}", flush=True)
    return complaints is None


def check(label: str, command: list[str]) -> bool:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return report(label, done.stdout if done.returncode != 0 else None)


def check_unit(unit: tidy.Unit) -> bool:
    return report(f"clang-tidy {unit.name}", tidy.complaints_about(unit))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out clang-tidy, which needs a build")
    parser.add_argument("--all", action="store_true", help="also give clang-tidy each file alone")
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
    units = [] if options.quick else tidy.units_of(options.build, each_file_too=options.all)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checks, tidied = pool.map(check, commands, commands.values()), pool.map(check_unit, units)
        return 0 if all([*checks, *tidied]) else 1


if __name__ == "__main__":
    sys.exit(main())
