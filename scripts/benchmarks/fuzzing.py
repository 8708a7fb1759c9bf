"""Runs the `naga` fuzz target, and reads its summary."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from .process import ROOT, pin_to_one_core, use_every_core


def run_script(checkout: Path, arguments: list[str], settings: Mapping[str, object]) -> tuple[str, float]:
    """The log and the CPU seconds of `scripts/fuzz naga`. `settings` are variables, without `SPIRV_MORPH_`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SPIRV_MORPH_")}
    environment |= {f"SPIRV_MORPH_{name}": str(value) for name, value in settings.items()}
    if checkout != ROOT:
        environment.pop("CARGO_TARGET_DIR", None)
    command = [str(checkout / "scripts/fuzz"), "naga", *arguments]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as child:
        log = child.stderr.read() if child.stderr else ""
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{log[-4000:]}\nerror: the fuzz target failed")
    return log, usage.ru_utime + usage.ru_stime


def fuzz(seconds, corpus, flags=(), **settings):
    """Runs this checkout's target on one core, and returns its log."""
    settings["CORPUS"] = corpus
    use_every_core()
    # This run only builds the target.
    run_script(ROOT, ["0", "-help=1"], settings)
    pin_to_one_core()
    return run_script(ROOT, [str(seconds), *flags], settings)[0]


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
