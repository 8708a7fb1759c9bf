"""Runs the `naga` fuzz target, and reads its summary."""

import os
import re
import subprocess
import sys

from .process import ROOT, pin_to_one_core, use_every_core


def fuzz(seconds, corpus, flags=(), **settings):
    """Runs `scripts/fuzz naga` on one core, and returns its log. `settings` are environment variables."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SPIRV_MORPH_")}
    environment |= {f"SPIRV_MORPH_{name}": str(value) for name, value in {"CORPUS": corpus, **settings}.items()}

    def run(*arguments, **options):
        command = [ROOT / "scripts/fuzz", "naga", *map(str, arguments)]
        ran = subprocess.run(command, check=False, env=environment, stderr=subprocess.PIPE, text=True, **options)
        if ran.returncode:
            sys.exit(f"{ran.stderr[-4000:]}\nerror: the fuzz target failed")
        return ran.stderr

    # This run only builds the target.
    run(0, "-help=1", preexec_fn=use_every_core)
    return run(seconds, *flags, preexec_fn=pin_to_one_core)


def figure(log, name):
    """A line of the summary, such as `steps checked`."""
    return re.findall(rf"^  {name}: +(.*)$", log, re.MULTILINE)[-1]


def rows(setup):
    """Grows a corpus, and then fuzzes on with it. A new finding stops neither run."""
    places = {"corpus": setup.scratch / "corpus", "KEEP_GOING": setup.scratch / "findings"}
    fuzz(setup.fuzz_seconds, **places)
    log = fuzz(setup.fuzz_seconds, **places)
    rate = int(figure(log, "steps checked")) / setup.fuzz_seconds
    yield (
        "The `naga` target on a grown corpus",
        f"{figure(log, 'time in compiler')} of its time in naga",
        "",
        f"{rate:.0f} checked steps/s",
    )
