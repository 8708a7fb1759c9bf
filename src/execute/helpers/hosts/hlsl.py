"""Compiles HLSL to SPIR-V with the user's dxc, or else with Slang. A register's number is its binding."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from ctypes import c_char_p, c_size_t, c_void_p

from host import Json, compile_file, library, program, returning, run, serve, text, words

STAGES = {"vert": "vertex", "frag": "fragment", "comp": "compute"}
PROFILES = {"vert": "vs_6_6", "frag": "ps_6_6", "comp": "cs_6_6"}


def dxc(command: str, request: Json) -> Json:
    flags = ["-HV", "2018", "-O0", "-no-warnings", "-spirv", "-fspv-target-env=vulkan1.1", "-fvk-use-dx-layout"]
    if re.search(r"\b(half|u?int16_t|float16_t)", request["text"]):
        flags.append("-enable-16bit-types")
    target = ["-E", request["entry"], "-T", PROFILES[request["stage"]], "-Fo", "out.spv"]
    return compile_file([command, *flags, *target, "in.hlsl"], request["text"], "in.hlsl")


class Slang:
    def __init__(self) -> None:
        self.api = api = library("slang/slangtorch/bin/libslang-compiler.so*", "libslang.so")
        returning(c_void_p, api.spCreateSession, api.spCreateCompileRequest, api.spGetCompileRequestCode)
        returning(c_char_p, api.spGetDiagnosticOutput, api.spGetBuildTagString)
        # This loads the core module, which takes as long as five compilations.
        self.session = c_void_p(api.spCreateSession(None))

    def compile(self, request: Json) -> Json:
        # Slang ignores `row_major` on an array of matrices, so that becomes the default. Other members keep HLSL's.
        source, is_row_major = request["text"], re.search(r"row_major \w+ \w+\[", request["text"])
        if is_row_major:
            source = re.sub(r"(?m)^( +)((?:half|float|double)\dx\d \w+;)", r"\1column_major \2", source)
        with open("in.hlsl", "w", encoding="utf-8") as file:
            file.write(source)
        flags = ["in.hlsl", "-entry", request["entry"], "-stage", STAGES[request["stage"]]]
        flags += ["-target", "spirv", "-profile", "spirv_1_3", "-O0", "-minimum-slang-optimization"]
        flags += ["-fvk-use-dx-layout", "-matrix-layout-row-major" if is_row_major else "-matrix-layout-column-major"]
        flags += [word for kind in "bstu" for word in (f"-fvk-{kind}-shift", "0", "all")]
        api, size = self.api, c_size_t()
        job = c_void_p(api.spCreateCompileRequest(self.session))
        try:
            arguments = (c_char_p * len(flags))(*map(str.encode, flags))
            if api.spProcessCommandLineArguments(job, arguments, len(flags)) < 0 or api.spCompile(job) < 0:
                return {"rejected": text(api.spGetDiagnosticOutput(job))}
            code = api.spGetCompileRequestCode(job, ctypes.byref(size))
            return {"words": words(ctypes.string_at(code, size.value))} if code else {"unable": "it wrote nothing"}
        finally:
            api.spDestroyCompileRequest(job)


def start() -> tuple[str, Callable[[Json], Json]]:
    command = program("dxc")
    empty = {"text": "[numthreads(1, 1, 1)] void main() {}", "entry": "main", "stage": "comp"}
    # Some builds of dxc cannot write SPIR-V.
    if command and "words" in dxc(command, empty):
        version = re.search(r"\d+\.\d+[\d.]*", text(run(command, "--version").stdout))
        return f"dxc {version[0] if version else '(version unknown)'}", lambda request: dxc(command, request)
    slang = Slang()
    # The first compilation does work that every later one shares.
    slang.compile(empty)
    return "Slang " + text(slang.api.spGetBuildTagString()), slang.compile


serve(start, may_crash=True)
