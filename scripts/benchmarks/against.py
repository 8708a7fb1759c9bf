"""Holds the last commit against an earlier one: the CPU time from a clean clone to fuzzing, and steps a second.

Both are always measured at the same time, so that a slow minute of the machine does not fall on one alone.
"""

import argparse
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .fuzzing import figure, run_script
from .process import ROOT

# What is checked in process, and was not in the first release.
NEWER_STAGES = "wgsl-print,spv-interface,spv-bounds,wgsl-spv-interface"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("revision", help="the earlier commit")
    parser.add_argument("--seconds", type=int, default=300, metavar="N", help="of each fuzzing run [default: 300]")


def clone(revision: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "switch", "--quiet", "--detach", "--end-of-options", revision], check=True, cwd=folder)
    subprocess.run(["cargo", "fetch", "--quiet", "--locked"], check=True, cwd=folder)
    return folder


def fuzz(checkout: Path, arguments: list[str], skip: str = "") -> tuple[str, float]:
    """Fuzzes from the seeds, with no helper. A new finding does not stop the run."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"CORPUS": f"{scratch}/corpus", "KEEP_GOING": f"{scratch}/found", "HELPERS": "none", "SKIP": skip}
        return run_script(checkout, arguments, settings)


def run(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:

        def side_by_side(arguments: list[str], skip: str = "") -> list[tuple[str, float]]:
            return list(pool.map(fuzz, checkouts, [arguments] * 2, ["", skip]))

        checkouts = [clone(revision, Path(scratch, name)) for name, revision in [("a", args.revision), ("b", "HEAD")]]
        print(f"| | {args.revision} | HEAD |\n|---|---|---|")
        show("CPU seconds to start", [f"{seconds:.0f}" for _, seconds in side_by_side(["0", "-runs=0"])])
        for checks, skip in [("the first release's checks", NEWER_STAGES), ("every check", "")]:
            logs = [log for log, _ in side_by_side([str(args.seconds), "-seed=12"], skip)]
            rates = [int(figure(log, "steps checked")) / args.seconds for log in logs]
            show(f"Steps a second, {checks}", [f"{rate:.0f}" for rate in rates])
            show("Time in naga", [figure(log, "time in compiler") for log in logs])
            show("Peak memory", [re.findall(r"peak_rss_mb: +(\d+)", log)[-1] + " MB" for log in logs])


def show(name: str, figures: list[str]) -> None:
    print(f"| {name} | {' | '.join(figures)} |", flush=True)
