"""Fuzzes naga from the embedded seeds with an empty known list, and lists each bug with its first sighting."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import fuzzing, process

KNOWN = process.ROOT / "corpus/known"


@dataclass
class Sighting:
    """One finding, reduced."""

    seconds: float
    signature: str
    # The known entry that explains it. The list is used for this only, after the run.
    entry: str | None
    report: Path

    @property
    def cause(self):
        if self.entry is None:
            return None
        return json.loads((KNOWN / f"{self.entry}.json").read_text()).get("same_cause_as", self.entry)


def add_arguments(parser):
    parser.add_argument("--seconds", type=int, default=600, metavar="N", help="[default: 600]")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="libFuzzer's seed [default: 1]")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="a spirv-morph binary [default: build one]")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="a new folder for the corpus, the artifacts and their reports"
    )


def run(args):
    binary = (args.binary or process.build()).resolve()
    if args.keep and args.keep.exists():
        sys.exit(f"error: {args.keep}: it exists already")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        found = folder / "artifacts"
        log = fuzzing.fuzz(args.seconds, folder / "corpus", [f"-seed={args.seed}"], KNOWN="none", KEEP_GOING=found)
        artifacts = sorted(found.glob("*.case"))
        print(f"{fuzzing.figure(log, 'steps checked')} steps checked; reducing {len(artifacts)} findings\n", flush=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            sightings = pool.map(lambda artifact: examine(binary, artifact, folder / "reports"), artifacts)
            print_table([sighting for sighting in sightings if sighting])


def examine(binary, artifact, reports):
    """Reduces a finding with no known list, so that only what it needs is left, and then names it.

    A failure of an unchanged seed is no discovery, and gives None.
    """

    def morph(*arguments, known):
        environment = os.environ | {"SPIRV_MORPH_KNOWN": known}
        ran = subprocess.run([binary, *arguments], check=False, env=environment, capture_output=True, text=True)
        return ran.stdout + ran.stderr

    folder, seconds = reports / artifact.stem, int(artifact.stem.split("-")[0]) / 1000
    said = morph("triage", artifact, "--jobs=1", "-o", folder, known="none")
    signature = re.search(r"^signature: (.*)$", said, re.MULTILINE)
    if not signature:
        return Sighting(seconds, f"triage failed: {said.strip()}", None, artifact)
    if "(0 of " in said:
        return None
    for reduced in folder.glob("*/reduced.spv"):
        for finding in morph("check", reduced, known="").split("\nsignature: ")[1:]:
            entry = re.search(r"^known: (.*)$", finding, re.MULTILINE)
            # With every check on, a wrong result may show on an earlier route.
            if finding.splitlines()[0].split(": ", 1)[1] == signature[1].split(": ", 1)[1] and entry:
                return Sighting(seconds, signature[1], entry[1], folder)
    return Sighting(seconds, signature[1], None, folder)


def print_table(sightings):
    first = {}
    for sighting in sightings:
        first.setdefault(sighting.cause or sighting.signature, sighting)
    print("| First seen | Bug | As | Entries seen |\n|---|---|---|---|")
    for sighting in first.values():
        name = sighting.cause or f"not in the known list ({sighting.report.stem})"
        entries = {other.entry for other in sightings if other.entry and other.cause == sighting.cause}
        print(f"| {sighting.seconds:.1f} s | {name} | `{sighting.signature}` | {', '.join(sorted(entries))} |")
    causes = {sighting.cause for sighting in sightings} - {None}
    wrong = {sighting.cause for sighting in sightings if sighting.signature.endswith("wrong result")} - {None}
    print(f"\n{len(causes)} distinct bugs, {len(wrong)} of them seen as wrong results.")
    print(f"{len(first) - len(causes)} more signatures match no known entry, and are not counted.")
