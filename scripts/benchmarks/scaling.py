"""How the time per transformation and the memory grow with the module and with the sequence.

Times are net of the same run with no transformation: starting, and reading, verifying and writing
the module, take time in proportion to the module however long the sequence is.
"""

import shutil
from itertools import count

from . import data
from .process import cpu_seconds, least_seconds, peak_megabytes

SHADER = data.CONFORMANCE / "shaders/machine.spv"
SMALL_BYTES = 20_000
LENGTH = 2000
VARIANTS = 48
WORKS = ["replay", "validated replay", "generate"]


def _grown(setup, start, size):
    """A variant of a variant and so on, with at least this many bytes."""
    path, step = setup.scratch / f"{size}.spv", setup.scratch / "step.spv"
    shutil.copy(start, path)
    for seed in count():
        if path.stat().st_size >= size:
            return path
        cpu_seconds(setup.ours, "generate", path, "-o", step, "--seed", seed, "--max-transformations", 100)
        step.replace(path)


def _costs(setup, shader, length):
    """For each work, the microseconds per transformation and the peak megabytes."""
    folder, out, empty = (setup.scratch / name for name in ["variants", "out.spv", "empty"])
    empty.write_bytes(b"")
    time = lambda command: least_seconds(setup.repeats, setup.ours, *command)

    def cost(commands, idle):
        # Each has its own idle run beside it: the error of a single one would count once per command.
        seconds = sum(time(command) - time(idle) for command in commands)
        return seconds * 1e6 / total, max(peak_megabytes(setup.ours, *command) for command in commands)

    def replay(sequence, *flags):
        return [shader, "-o", out, f"--replay={sequence}", *flags]

    def generate(limit):
        flags = ["--count", VARIANTS, "--seed", 0, "--jobs", 1, "--max-transformations", limit]
        return ["generate", shader, "--out-dir", folder, *flags]

    cpu_seconds(setup.ours, *generate(length))
    sequences = sorted(folder.glob("*.transformations"))
    total = sum(map(data.sequence_length, sequences))
    costs = [
        cost([replay(sequence) for sequence in sequences], replay(empty)),
        cost([replay(sequence, "--replay-validation") for sequence in sequences], replay(empty)),
        cost([generate(length)], generate(0)),
    ]
    shutil.rmtree(folder)
    return total, costs


def rows(setup):
    small = _grown(setup, SHADER, SMALL_BYTES)
    large = _grown(setup, small, 10 * small.stat().st_size)
    total, base = _costs(setup, small, LENGTH)
    _, wide = _costs(setup, large, LENGTH)
    longer, long = _costs(setup, small, 10 * LENGTH)
    for change, costs in [
        (f"{large.stat().st_size / small.stat().st_size:.1f} times the module", wide),
        (f"{longer / total:.1f} times the sequence", long),
    ]:
        for work, (time, peak), (new_time, new_peak) in zip(WORKS, base, costs):
            figures = f"{time:.1f} to {new_time:.1f} µs each, {peak:.0f} to {new_peak:.0f} MB"
            yield f"{change}: {work}", figures, "", f"{new_time / time:.1f} times the time"
