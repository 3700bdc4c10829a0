"""clang-tidy on every file of a build. What has passed is not checked again until its inputs change."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
# The checks that look at the main file only. The rest are run once, on the joined files.
ONLY_WHEN_ALONE = "-*,misc-unused-using-decls,readability-duplicate-include"


class Unit(NamedTuple):
    name: str
    file: Path
    flags: tuple[str, ...]
    folder: str
    options: tuple[str, ...] = ()


def flags_of(command: str) -> tuple[str, ...]:
    # Only a precompiled header that Clang wrote is of use to clang-tidy.
    if "-include-pch" not in command:
        command = re.sub(r" -Winvalid-pch| -include \S+cmake_pch\.hxx| -Wno-subobject-linkage", "", command)
    words = shlex.split(command)
    return tuple(words[1 : words.index("-o")])


def includes_of(file: Path) -> list[str]:
    return re.findall(r'^ *# *include *["<](.+?)[">]', file.read_text(), re.M)


def units_of(build: Path, *, each_file_too: bool) -> list[Unit]:
    """What the compiler sees. A file that is checked alone also shows the includes that it lacks."""
    units, alone = [], []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file, flags = Path(entry["file"]), flags_of(entry["command"])
        if file.name.endswith(".unity.cpp"):
            folder = file.parent.relative_to(build)
            units.append(Unit(str(folder / file.name), file, flags, entry["directory"]))
            for name in (folder / name for name in includes_of(file)):
                options = (f"--checks={ONLY_WHEN_ALONE}",)
                alone.append(Unit(str(name), ROOT / name, flags, entry["directory"], options))
        elif not file.is_relative_to(build):
            units.append(Unit(os.path.relpath(file, ROOT), file, flags, entry["directory"]))
    return units + alone if each_file_too else units


def inputs_of(unit: Unit) -> set[Path]:
    """The unit and the files of the checkout that it includes, under any condition."""
    folders = [
        ROOT,
        *(Path(word) for flag, word in zip(unit.flags, unit.flags[1:], strict=False) if flag == "-iquote"),
    ]
    found, unread = {unit.file}, [unit.file]
    while unread:
        file = unread.pop()
        candidates = {folder / name for name in includes_of(file) for folder in (file.parent, *folders)}
        new = {path.resolve() for path in candidates if path.is_file()} - found
        found |= new
        unread += new
    return found


@functools.cache
def tool_version() -> str:
    return subprocess.run(["clang-tidy", "--version"], capture_output=True, text=True, check=True).stdout


def key_of(unit: Unit) -> str:
    """Libraries are known by their paths in the flags, which name the environment and so its versions."""
    files = sorted({*inputs_of(unit), ROOT / ".clang-tidy", ROOT / "cmake/LibTorch.cmake"})
    parts = [tool_version(), *unit.options, *unit.flags, *(f"{file}\0{file.read_text()}" for file in files)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def complaints_about(unit: Unit) -> str | None:
    passed = Path(os.environ["OPENREG_TIDY_CACHE"], key_of(unit))
    if passed.exists():
        return None
    config = f"--config-file={ROOT / '.clang-tidy'}"
    command = ["clang-tidy", "--quiet", config, *unit.options, str(unit.file), "--", *unit.flags]
    done = subprocess.run(
        command, cwd=unit.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode != 0:
        return done.stdout
    passed.parent.mkdir(parents=True, exist_ok=True)
    passed.touch()
    return None
