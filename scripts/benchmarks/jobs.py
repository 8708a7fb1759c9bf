"""How much faster the commands that take `--jobs` are with every core."""

import os
import shutil

from . import data
from .process import CORES, wall_seconds

SHADER = data.CONFORMANCE / "shaders/machine.spv"


def rows(setup):
    cores, out = len(CORES) if CORES else os.cpu_count(), setup.scratch / "out"

    def seconds(command, jobs):
        shutil.rmtree(out, ignore_errors=True)
        return wall_seconds(setup.ours, *command, "--seed", 0, "--jobs", jobs)

    for command in [
        ["generate", SHADER, "--out-dir", out, "--count", 1000],
        ["campaign", SHADER, "-o", out, "--runs", 1000, "--compiler", "cp {in} {out}"],
    ]:
        one, every = (min(seconds(command, jobs) for _ in range(setup.repeats)) for jobs in (1, cores))
        yield f"`{command[0]} --jobs {cores}`", f"{one:.1f} s to {every:.1f} s", "", f"{one / every:.1f} times as fast"
