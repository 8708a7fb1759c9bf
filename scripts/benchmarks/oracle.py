"""Tests the oracles by mutation: of the one-line changes that move lavapipe's result, how many does `check` report?"""

import argparse
import json
import math
import os
import random
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from itertools import islice
from pathlib import Path

from . import process
from .mutants import KINDS, Listing, Mutant, mutants

# A result has moved if one of its words has, by more than this share.
THRESHOLD = 0.02
# So many mutants are assembled for each valid one that is wanted.
TRIES = 4
SECONDS = 60

Words = dict[str, int | None]


class Status(IntEnum):
    """How spirv-morph exits."""

    CLEAN = 0
    FINDING = 3


class Fate(Enum):
    """What became of a valid mutant that ran on the driver."""

    REPORTED = "moved, and reported"
    MISSED = "moved, and missed"
    STILL = "did not move"


@dataclass
class Result:
    """What one shader showed."""

    shader: Path
    # Why `check` compares none of its words, why `run` prints none, and why it has no mutants.
    not_compared: str | None = None
    not_printed: str | None = None
    not_mutated: str | None = None
    fates: list[tuple[Mutant, Fate]] = field(default_factory=list)
    # Why the driver gave no result for some mutants.
    not_run: list[str] = field(default_factory=list)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shaders", nargs="*", type=Path, metavar="DIR", help="folders of *.spv [default: the seeds]")
    parser.add_argument("--sample", type=int, metavar="N", help="take N of the shaders at random")
    parser.add_argument("--mutants", type=int, default=7, metavar="N", help="valid mutants of each [default: 7]")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="[default: 1]")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="a spirv-morph binary [default: build one]")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a folder for the mutants that were missed")


def run(args: argparse.Namespace) -> None:
    if not shutil.which("spirv-as"):
        sys.exit("error: this needs SPIRV-Tools and lavapipe: run `scripts/tools scripts/bench oracle`")
    folders = args.shaders or [process.ROOT / "corpus/seeds"]
    shaders = sorted(path.resolve() for folder in folders for path in folder.rglob("*.spv"))
    if not shaders:
        sys.exit(f"error: no *.spv in {', '.join(map(str, folders))}")
    if args.sample:
        shaders = sorted(random.Random(args.seed).sample(shaders, min(args.sample, len(shaders))))
    binary = (args.binary or process.build()).resolve()

    def examine(shader: Path) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            return Trial(binary, shader, Path(folder), args.keep).examine(args.mutants, args.seed)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print_results(list(pool.map(examine, shaders)))


@dataclass
class Trial:
    """One shader and its mutants, in a folder of their own."""

    binary: Path
    shader: Path
    folder: Path
    keep: Path | None

    def call(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                command, check=False, cwd=self.folder, capture_output=True, errors="replace", timeout=SECONDS
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, "", f"no end within {SECONDS} s")

    def morph(self, command: str, module: str | Path, *options: str) -> subprocess.CompletedProcess[str]:
        """Runs a command on the inputs that the original got."""
        return self.call(self.binary, command, module, "--inputs", "whole.inputs.json", *options)

    def examine(self, count: int, seed: int) -> Result:
        result = Result(self.shader)
        if (ran := self.call(self.binary, "run", self.shader)).returncode:
            result.not_printed = reason(ran)
        # This is the command that writes out the inputs which it makes up.
        given = self.shader.with_suffix(".inputs.json")
        learn = ["--learn", given if given.exists() else os.devnull, "--max-transformations", "0"]
        ran = self.call(self.binary, "generate", self.shader, "-o", "whole.spv", *map(str, learn))
        if ran.returncode:
            result.not_compared = result.not_mutated = reason(ran)
            return result
        # A compiler that changes nothing must pass, or a report would prove nothing.
        if (control := self.check(self.shader)).returncode != Status.CLEAN:
            sys.exit(f"error: {self.shader}: `check` fails with a compiler that copies its input")
        if not re.search(r"-result +pass", control.stdout):
            result.not_compared = re.findall(r"no verdict \((.*)\)", control.stdout)[0]
        if (ran := self.morph("run", self.shader, "--vulkan")).returncode:
            result.not_mutated = reason(ran)
            return result
        before = dict(words_of(json.loads(ran.stdout)))
        listing = Listing(self.call("spirv-dis", "--raw-id", "--no-header", self.shader).stdout)
        drawn = islice(mutants(listing, random.Random(f"{seed} {self.shader.name}")), TRIES * count)
        for mutant in islice(filter(self.assemble, drawn), count):
            if (ran := self.morph("run", "mutant.spv", "--vulkan")).returncode:
                result.not_run.append(reason(ran) or f"exit status {ran.returncode}")
            else:
                result.fates.append((mutant, self.judge(mutant, before, dict(words_of(json.loads(ran.stdout))))))
        return result

    def assemble(self, mutant: Mutant) -> bool:
        """Writes `mutant.spv`, and says whether it is valid."""
        (self.folder / "mutant.spvasm").write_text(mutant.text)
        minor = self.shader.read_bytes()[5]
        assemble = [
            "spirv-as",
            "--preserve-numeric-ids",
            f"--target-env=spv1.{minor}",
            "mutant.spvasm",
            "-o",
            "mutant.spv",
        ]
        validate = ["spirv-val", "--target-env", "vulkan1.3", "mutant.spv"]
        return not (self.call(*assemble).returncode or self.call(*validate).returncode)

    def check(self, output: Path) -> subprocess.CompletedProcess[str]:
        compiler = f"""sh -c 'cp "$0" "$2"' {shlex.quote(str(output))} {{in}} {{out}}"""
        return self.morph("check", self.shader, "--compiler", compiler)

    def judge(self, mutant: Mutant, before: Words, after: Words) -> Fate:
        if not any(has_moved(word, after.get(place)) for place, word in before.items()):
            return Fate.STILL
        if self.check(self.folder / "mutant.spv").returncode == Status.FINDING:
            return Fate.REPORTED
        if self.keep:
            self.keep.mkdir(parents=True, exist_ok=True)
            kept = Path(tempfile.mkdtemp(prefix=f"{self.shader.stem}-", dir=self.keep))
            (kept / "change.txt").write_text(f"{mutant.change}\n")
            shutil.copy(self.shader, kept / "source.spv")
            shutil.copy(self.folder / "mutant.spv", kept)
            shutil.copy(self.folder / "whole.inputs.json", kept / "source.inputs.json")
        return Fate.MISSED


def reason(ran: subprocess.CompletedProcess[str]) -> str:
    """What a command that failed said, without the place."""
    return ran.stderr.strip().split("\n")[0].split(", at ")[0].split(".spv: ")[-1].removeprefix("no verdict: ")


def words_of(value: object, place: str = "") -> Iterator[tuple[str, int | None]]:
    """Each word of the outputs of `run`, with a name for its place."""
    if isinstance(value, dict):
        label = [item for key, item in value.items() if isinstance(item, int | str) and key != "discarded"]
        for key, item in value.items():
            if isinstance(item, list | bool):
                yield from words_of(item, f"{place}{label}{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            is_labelled = isinstance(item, dict) and "words" in item
            yield from words_of(item, place if is_labelled else f"{place}[{index}]")
    elif value is None or isinstance(value, int):
        yield place, value


def has_moved(before: int | None, after: int | None) -> bool:
    """A word has no type. It is read as a float unless both values would be denormals or NaNs, as integers are."""
    if before is None or before == after:
        return False
    if after is None:
        return True
    bits = struct.pack("<2I", before, after)
    numbers = struct.unpack("<2f", bits)
    if all(math.isnan(number) or abs(number) < 2**-126 for number in numbers) and not {before, after} <= {0, 1 << 31}:
        numbers = struct.unpack("<2i", bits)
    old, new = numbers
    return not math.isclose(old, new, rel_tol=THRESHOLD)


def print_results(results: list[Result]) -> None:
    fates = [(mutant.kind, fate) for result in results for mutant, fate in result.fates]
    print("| Change | Mutants | Moved | Reported |\n|---|---|---|---|")
    for kind in [*KINDS, "all"]:
        counts = Counter(fate for own, fate in fates if kind in (own, "all"))
        moved = counts[Fate.REPORTED] + counts[Fate.MISSED]
        print(f"| {kind} | {counts.total()} | {moved} | {share(counts[Fate.REPORTED], moved)} |")
    not_run = Counter(why for result in results for why in result.not_run)
    print(f"\n{not_run.total()} more mutants had no result on the driver.")
    print_counts(not_run)
    for title, reasons in [
        ("had words compared by `check`", Counter(result.not_compared for result in results)),
        ("had wholly defined outputs in `run`", Counter(result.not_printed for result in results)),
        ("ran on the driver, and were mutated", Counter(result.not_mutated for result in results)),
    ]:
        print(f"\nOf {len(results)} shaders, {share(reasons.pop(None, 0), len(results))} {title}.")
        print_counts(reasons)
    print("\nMissed:")
    for result in results:
        for mutant, fate in result.fates:
            if fate == Fate.MISSED:
                print(f"  {result.shader.name}: {mutant.change}")


def print_counts(reasons: Counter[str] | Counter[str | None]) -> None:
    for why, count in reasons.most_common():
        print(f"  {count} {why}")


def share(part: int, whole: int) -> str:
    return f"{part} ({part / whole:.1%})" if whole else "0"
