"""Runs programs and measures them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None


class Failed(Exception):
    """A program did not exit with 0."""


def build():
    """Builds the release binary, and returns its path."""
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    built = subprocess.run(command, check=False, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if built.returncode:
        sys.exit("error: the build failed")
    paths = (json.loads(line).get("executable") for line in built.stdout.splitlines())
    return Path(next(path for path in paths if path))


def pin_to_one_core():
    """Keeps this process and its children on one core, where the system can."""
    if CORES:
        os.sched_setaffinity(0, {max(CORES)})


def use_every_core():
    """Undoes `pin_to_one_core`."""
    if CORES:
        os.sched_setaffinity(0, CORES)


def wall_seconds(*command):
    """The time that one run takes with every core."""
    words, start = [str(word) for word in command], time.monotonic()
    if subprocess.run(words, check=False, preexec_fn=use_every_core, capture_output=True).returncode:
        raise Failed(" ".join(words))
    return time.monotonic() - start


def cpu_seconds(*command):
    """The user and system time of one run, start-up included."""
    words = [str(word) for word in command]
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    child = os.posix_spawn(words[0], words, os.environ, file_actions=quiet)
    _, status, usage = os.wait4(child, 0)
    if status:
        raise Failed(" ".join(words))
    return usage.ru_utime + usage.ru_stime


def least_seconds(repeats, *command):
    """The best of several runs: other load on the machine only ever adds time."""
    return min(cpu_seconds(*command) for _ in range(repeats))


def peak_megabytes(*command):
    """The peak resident size of one run.

    GNU time starts it, since a direct child would count the memory of this interpreter as its own.
    """
    gnu_time = shutil.which("time") or sys.exit("error: measuring memory needs GNU time")
    with tempfile.NamedTemporaryFile("r") as report:
        cpu_seconds(gnu_time, "--format=%M", f"--output={report.name}", *command)
        return int(report.read()) * 1024 / 1e6
