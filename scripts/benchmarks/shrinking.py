"""How often each shrinker calls the same outside test, and how long its result is.

As a program, this file is that test: `LOG OPCODE MODULE` accepts a module that has the opcode.
"""

import sys
from collections import Counter
from pathlib import Path

from . import data
from .process import cpu_seconds

# Every so many of the long runs are shrunk.
STRIDE = 3


def _cases():
    """Of the opcodes that a run brought into its shader, the most and the least frequent."""
    for shader, sequence in data.long_runs()[::STRIDE]:
        old = set(data.opcodes(shader))
        new = Counter(op for op in data.opcodes(sequence.with_suffix(".spv")) if op not in old)
        ranked = sorted(new, key=lambda op: (new[op], op))
        yield from ((shader, sequence, opcode) for opcode in (ranked[0], ranked[-1]))


def _shrink(setup, program, shader, sequence, opcode):
    """The number of calls, and the length of the result."""
    log, out, test = (setup.scratch / name for name in ["calls", "out.spv", "test"])
    test.write_text(
        f"#!{sys.executable} -BS\nimport runpy, sys\nsys.path.append({str(Path(__file__).parents[1])!r})\n"
        f"runpy.run_module({__name__!r}, run_name='__main__')\n"
    )
    test.chmod(0o755)
    log.write_text("")
    flags = [f"--shrink={sequence}", f"--shrinker-temp-file-prefix={setup.scratch}/tested"]
    cpu_seconds(program, shader, "-o", out, *flags, "--", test, log, opcode)
    return len(log.read_text()), data.sequence_length(out.with_suffix(".transformations"))


def _summary(results):
    calls, lengths = zip(*results)
    return f"{min(calls)} to {max(calls)} calls, {sum(calls)} in all; {sum(lengths)} transformations left"


def rows(setup):
    cases = list(_cases())
    work = f"Shrink {len(cases)} cases"
    ours = [_shrink(setup, setup.ours, *case) for case in cases]
    if not setup.peer:
        yield work, _summary(ours), "", ""
        return
    theirs = [_shrink(setup, setup.peer, *case) for case in cases]
    more, longer = (sum(a[n] > b[n] for a, b in zip(ours, theirs)) for n in (0, 1))
    yield work, _summary(ours), _summary(theirs), f"more calls in {more}, a longer result in {longer}"


if __name__ == "__main__":
    with open(sys.argv[1], "a") as calls:
        calls.write(".")
    sys.exit(int(sys.argv[2]) not in data.opcodes(Path(sys.argv[3])))
