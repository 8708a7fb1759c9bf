"""Measures speed, memory and scaling as CPU time on one core, beside spirv-fuzz if it is given."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import fuzzing, jobs, process, scaling, shrinking, throughput

# Each takes a `Setup` and yields rows: the work, our figure, spirv-fuzz's, and a remark.
GROUPS = {
    "replay": throughput.replay,
    "validation": throughput.validated_replay,
    "generate": throughput.generate,
    "memory": throughput.memory,
    "shrink": shrinking.rows,
    "scaling": scaling.rows,
    "jobs": jobs.rows,
    "naga": fuzzing.rows,
}


@dataclass
class Setup:
    """What a group of rows is measured with."""

    ours: Path
    peer: Path | None
    repeats: int
    scratch: Path
    fuzz_seconds: int


def add_arguments(parser):
    parser.add_argument("--peer", type=Path, metavar="PATH", help="a spirv-fuzz binary")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="a spirv-morph binary [default: build one]")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, help="these rows")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="each time is the best of N [default: 3]")
    parser.add_argument(
        "--fuzz-seconds", type=int, default=120, metavar="N", help="to grow a corpus, and to fuzz it [default: 120]"
    )


def run(args):
    for path in filter(None, [args.peer, args.binary]):
        if not path.is_file():
            sys.exit(f"error: {path}: there is no such program")
    ours = (args.binary or process.build()).resolve()
    process.pin_to_one_core()
    print("| Work | spirv-morph | spirv-fuzz | |\n|---|---|---|---|", flush=True)
    for name in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            setup = Setup(
                ours, args.peer and args.peer.resolve(), max(args.repeats, 1), Path(scratch), args.fuzz_seconds
            )
            try:
                for row in GROUPS[name](setup):
                    print("| " + " | ".join(row) + " |", flush=True)
            except process.Failed as command:
                sys.exit(f"error: this failed: {command}")
