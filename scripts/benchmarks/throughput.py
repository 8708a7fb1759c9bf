"""Transformations per second, and the memory for one variant."""

import shutil
import sys

from . import data
from .process import Failed, least_seconds, peak_megabytes

VARIANTS = 100
# spirv-fuzz makes one variant in a process, and gets fewer of them only to save time.
PEER_VARIANTS = 60
DONORS = ["count.spv", "gcd_ssa.spv", "machine.spv"]


def _rates(work, ours, theirs):
    if theirs is None:
        return work, f"{ours:,.0f}/s", "", ""
    return work, f"{ours:,.0f}/s", f"{theirs:,.0f}/s", f"{ours / theirs:.1f} times as fast"


def _replay_rates(setup, *flags):
    """Both programs get the same command line, and must write the same module.

    They take turns on each sequence, so that a slow second of the machine does not fall on one alone.
    """
    seconds = dict.fromkeys(filter(None, [setup.ours, setup.peer]), 0)
    count, out = 0, setup.scratch / "out.spv"
    for shader, sequence in data.long_runs():
        count += data.sequence_length(sequence)
        for program in seconds:
            seconds[program] += least_seconds(setup.repeats, program, shader, "-o", out, f"--replay={sequence}", *flags)
            if out.read_bytes()[20:] != sequence.with_suffix(".spv").read_bytes()[20:]:
                sys.exit(f"error: {program} replays {sequence.name} to another module")
    return count / seconds[setup.ours], setup.peer and count / seconds[setup.peer]


def replay(setup):
    yield _rates("Replay, a process each", *_replay_rates(setup))


def validated_replay(setup):
    yield _rates("With `--replay-validation`", *_replay_rates(setup, "--replay-validation"))


def _material(setup, pattern="*"):
    """The shaders to fuzz, and the option that gives both programs the same donors."""
    folder, donors = setup.scratch / "shaders", setup.scratch / "donors.txt"
    donors.write_text("".join(f"{folder / name}\n" for name in DONORS))
    return [path for path in data.shaders_without_facts(folder) if path.match(pattern)], f"--donors={donors}"


def _single_variants(setup, measure, program, pattern="*"):
    """The number, measure and length of each variant. spirv-fuzz aborts on some, which do not count."""
    (shaders, donors), out = _material(setup, pattern), setup.scratch / "out.spv"
    for number in range(PEER_VARIANTS):
        try:
            figure = measure(program, shaders[number % len(shaders)], "-o", out, donors, f"--seed={number}")
        except Failed:
            if program != setup.peer:
                raise
        else:
            yield number, figure, data.sequence_length(out.with_suffix(".transformations"))


def _single_rate(setup, program, pattern):
    time = lambda *command: least_seconds(setup.repeats, *command)
    _, seconds, counts = zip(*_single_variants(setup, time, program, pattern))
    return sum(counts) / sum(seconds)


def _batch_rate(setup, pattern):
    (shaders, donors), out = _material(setup, pattern), setup.scratch / "variants"
    flags = [donors, "--out-dir", out, "--count", VARIANTS, "--jobs", 1]
    seconds = sum(
        least_seconds(setup.repeats, setup.ours, "generate", shader, "--seed", n * VARIANTS, *flags)
        for n, shader in enumerate(shaders)
    )
    count = sum(map(data.sequence_length, out.glob("*.transformations")))
    shutil.rmtree(out)
    return count / seconds


def generate(setup):
    for name, pattern in [("Generate", "*"), ("From a small compute shader", "count.spv")]:
        theirs = setup.peer and _single_rate(setup, setup.peer, pattern)
        yield _rates(f"{name}, ours with `--count {VARIANTS}`", _batch_rate(setup, pattern), theirs)
        yield _rates(f"{name}, a process each", _single_rate(setup, setup.ours, pattern), theirs)


def memory(setup):
    peaks = lambda program: {n: peak for n, peak, _ in _single_variants(setup, peak_megabytes, program)}
    span = lambda peaks: f"{min(peaks.values()):.1f} to {max(peaks.values()):.1f} MB" if peaks else ""
    ours, theirs = peaks(setup.ours), peaks(setup.peer) if setup.peer else {}
    less = sum(ours[number] < peak for number, peak in theirs.items())
    yield (
        "Peak memory for one variant",
        span(ours),
        span(theirs),
        f"less in {less} of {len(theirs)} runs" if theirs else "",
    )
