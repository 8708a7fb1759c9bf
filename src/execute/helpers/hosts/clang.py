"""Compiles MSL as C++ with our header for Metal's library, and runs the last shader that compiled."""

from __future__ import annotations

import array
import hashlib
import os
import pathlib
import tempfile
from collections.abc import Callable

from host import PREFIX, Json, Missing, program, run, serve, text, words

# Metal is C++ whose float literals have single precision. The sanitizers call into runner.c.
FLAGS = [
    *("-x", "c++", "-std=c++17", "-nostdinc", "-O0", "-w", "-fPIC", "-fvisibility=hidden", "-ferror-limit=1"),
    # A large frame would jump over the guard of its stack, and pass for an access out of bounds.
    "-fstack-clash-protection",
    *("-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-use-cxa-atexit", "-fno-stack-protector"),
    *("-fno-asynchronous-unwind-tables", "-fno-color-diagnostics", "-fno-spell-checking", "-fno-strict-aliasing"),
    *("-fsigned-char", "-ffp-contract=off", "-fstrict-flex-arrays=1"),
    *("-Xclang", "-cl-single-precision-constant", "-Xclang", "-fno-validate-pch"),
    "-fsanitize=signed-integer-overflow,integer-divide-by-zero,float-cast-overflow,return,array-bounds",
    *("-fsanitize-minimal-runtime", "-fno-sanitize-recover=all"),
]


def build_once(clang: str, version: str, linker: str) -> pathlib.Path:
    """A folder with the precompiled header and the runner. They take seconds, so they are kept for later runs."""
    sources = sorted(pathlib.Path("metal").iterdir())
    recipe = b"".join([repr([clang, version, FLAGS]).encode(), *(source.read_bytes() for source in sources)])
    built = pathlib.Path(PREFIX, "metal", hashlib.sha256(recipe).hexdigest()[:16])
    if built.exists():
        return built
    try:
        built.parent.mkdir(parents=True, exist_ok=True)
        draft = pathlib.Path(tempfile.mkdtemp(dir=built.parent))
    except OSError:
        draft = built = pathlib.Path(tempfile.mkdtemp(dir="."))
    # A precompiled header names its sources, and they would otherwise go with the scratch folder.
    header = ["-x", "c++-header", "-fpch-instantiate-templates", "-Xclang", "-fmodules-embed-all-files"]
    for command in (
        [clang, *FLAGS, *header, "metal/library.h", "-o", str(draft / "library.pch")],
        [linker, "-O0", "-rdynamic", "metal/runner.c", "metal/textures.c", "-ldl", "-lm", "-o", str(draft / "runner")],
    ):
        done = run(*command)
        if done.returncode:
            raise Missing(f"{command[0]} cannot build what runs MSL: {text(done.stderr)[:400]}")
    try:
        draft.rename(built)
    except OSError:
        # Another process was faster.
        return draft
    return built


def start() -> tuple[str, Callable[[Json], Json]]:
    clang, linker = program(*(f"clang-{number}" for number in range(30, 15, -1)), "clang"), program("cc")
    if not clang or not linker:
        raise Missing("there is no clang" if linker else "there is no cc")
    version = text(run(clang, "-dumpversion").stdout)
    built = build_once(clang, version, linker)
    xcrun = program("xcrun")
    has_apples = bool(xcrun and run(xcrun, "metal", "--version").returncode == 0)
    unresolved = ["-undefined", "dynamic_lookup"] if os.uname().sysname == "Darwin" else ["-nostdlib", "-lgcc"]

    def answer(request: Json) -> Json:
        if "job" in request:
            done = run(str(built / "runner"), "./shader.so", stdin=array.array("I", request["job"]).tobytes())
            return {"unable": "its runner crashed"} if done.returncode else {"words": words(done.stdout)}
        if xcrun and "as_written" in request:
            pathlib.Path("in.metal").write_text(request["as_written"], encoding="utf-8")
            done = run(xcrun, "metal", "-fsyntax-only", "in.metal")
            return {"rejected": text(done.stderr)} if done.returncode else {"words": []}
        pathlib.Path("in.metal").write_text(request["text"], encoding="utf-8")
        done = run(clang, *FLAGS, "-include-pch", str(built / "library.pch"), "-c", "in.metal", "-o", "shader.o")
        if done.returncode == 1 and b"error:" in done.stderr:
            return {"rejected": text(done.stderr)}
        if done.returncode or run(linker, "-shared", "shader.o", *unresolved, "-o", "shader.so").returncode:
            return {"unable": "it crashed, or its output does not link"}
        return {"words": []}

    return f"clang {version}" + " and xcrun metal" * has_apples, answer


serve(start)
