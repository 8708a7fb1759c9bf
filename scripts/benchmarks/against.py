"""Holds the last commit against an earlier one: the CPU time from a clean clone to fuzzing, and steps a second."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .fuzzing import figure
from .process import ROOT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("revision", help="the earlier commit")
    parser.add_argument("--seconds", type=int, default=300, metavar="N", help="of fuzzing [default: 300]")


def clone(revision: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "switch", "--quiet", "--detach", "--end-of-options", revision], check=True, cwd=folder)
    subprocess.run(["cargo", "fetch", "--quiet", "--locked"], check=True, cwd=folder)
    return folder


def fuzz(checkout: Path, *arguments: str) -> str:
    """Only the checks that need no helper are on, and a new finding does not stop the run."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("SPIRV_MORPH_", "CARGO_T"))}
    environment |= {"SPIRV_MORPH_HELPERS": "none", "SPIRV_MORPH_KEEP_GOING": str(checkout / "found")}
    command = [str(checkout / "scripts/fuzz"), "naga", *arguments]
    ran = subprocess.run(command, check=False, env=environment, stderr=subprocess.PIPE, text=True)
    if ran.returncode:
        sys.exit(f"{ran.stderr[-4000:]}\nerror: the fuzz target failed")
    return ran.stderr


def start_up(checkout: Path) -> float:
    """The CPU seconds up to the end of the seeds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    fuzz(checkout, "0", "-runs=0")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        revisions = [args.revision, "HEAD"]
        checkouts = [clone(revision, Path(scratch, str(number))) for number, revision in enumerate(revisions)]
        seconds = [start_up(checkout) for checkout in checkouts]
        logs = pool.map(lambda checkout: fuzz(checkout, str(args.seconds), "-seed=12"), checkouts)
        print("| Commit | CPU seconds to start | Steps a second | Time in naga | Peak memory |\n|---|---|---|---|---|")
        for revision, start, log in zip(revisions, seconds, logs, strict=True):
            rate, memory = int(figure(log, "steps checked")) / args.seconds, re.findall(r"peak_rss_mb: +(\d+)", log)[-1]
            print(f"| {revision} | {start:.0f} | {rate:.0f} | {figure(log, 'time in compiler')} | {memory} MB |")
