"""What every helper's host does: it says whether it can work, and then answers one line of JSON with another."""

from __future__ import annotations

import ctypes
import glob
import json
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

MAX_DATA_BYTES = 4 << 30

# Where scripts/tools installs. It is searched before the system.
PREFIX = sys.argv[1]


class Missing(Exception):
    """The helper is not installed, or cannot work here."""


def program(*names: str) -> str | None:
    path = os.pathsep.join([os.path.join(PREFIX, "bin"), os.environ.get("PATH", "")])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def library(pattern: str, system_name: str) -> ctypes.CDLL:
    found = sorted(glob.glob(os.path.join(glob.escape(PREFIX), pattern)))
    try:
        return ctypes.CDLL(found[0] if found else system_name)
    except OSError as error:
        raise Missing(str(error)) from error


def returning(kind: Any, *functions: Any) -> None:
    for function in functions:
        function.restype = kind


def run(*command: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, input=stdin, capture_output=True, check=False)


def text(output: bytes | None) -> str:
    return (output or b"").decode(errors="replace").strip()


def words(binary: bytes) -> list[int]:
    return memoryview(binary).cast("I").tolist()


def compile_file(command: list[str], source: str, name: str) -> Json:
    """Runs a compiler that reads the file `name` and writes out.spv."""
    with open(name, "w", encoding="utf-8") as file:
        file.write(source)
    done = run(*command)
    if done.returncode == 0:
        with open("out.spv", "rb") as output:
            return {"words": words(output.read())}
    if done.returncode < 0:
        return {"unable": "it crashed"}
    return {"rejected": text(done.stdout + done.stderr)}


def serve(start: Callable[[], tuple[str, Callable[[Json], Json]]], may_crash: bool = False) -> None:
    """`start` gives the helper's name and version, and the function that answers a request.

    A helper that may crash answers in a fork, so that a crash costs no second start.
    """

    def reply(answer: Json) -> None:
        print("\nspirv-morph reply: " + json.dumps(answer), flush=True)

    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if hard == resource.RLIM_INFINITY or hard > MAX_DATA_BYTES:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_DATA_BYTES, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        name, answer = start()
    except Missing as why:
        reply({"missing": str(why)})
        return
    reply({"ready": name})
    while may_crash and (child := os.fork()):
        if os.waitpid(child, 0)[1] == 0:
            return
        reply({"unable": "it crashed"})
    for line in sys.stdin.buffer:
        reply(answer(json.loads(line)))
