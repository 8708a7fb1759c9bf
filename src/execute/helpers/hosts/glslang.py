"""Compiles GLSL with glslang: under Vulkan's rules to SPIR-V, or under OpenGL's to see whether it is valid."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_void_p

from host import Json, Missing, compile_file, library, program, returning, run, serve, text, words

STAGES = {"vert": 0, "frag": 4, "comp": 5}
VULKAN_1_1, SPIRV_1_3 = 1 << 22 | 1 << 12, 0x10300
SPIRV_AND_VULKAN_RULES = 1 << 3 | 1 << 4
NO_PROFILE = 1


class Input(ctypes.Structure):
    """glslang_input_t."""

    _fields_ = [
        *((name, c_int) for name in ("language", "stage", "client", "client_version", "target", "target_version")),
        ("code", c_char_p),
        *((name, c_int) for name in ("version", "profile", "forces_version", "is_forward_compatible", "messages")),
        ("limits", c_void_p),
        ("include_callbacks", c_void_p * 4),
    ]


class Library:
    def __init__(self) -> None:
        self.api = api = library("lib/libglslang.so", "libglslang.so")
        limits = library("lib/libglslang-default-resource-limits.so", "libglslang-default-resource-limits.so")
        returning(c_void_p, api.glslang_shader_create, api.glslang_program_create, limits.glslang_default_resource)
        returning(c_void_p, api.glslang_program_SPIRV_get_ptr)
        returning(c_size_t, api.glslang_program_SPIRV_get_size)
        returning(c_char_p, api.glslang_shader_get_info_log, api.glslang_program_get_info_log)
        api.glslang_initialize_process()
        self.limits = limits.glslang_default_resource()

    def version(self) -> str:
        # Three numbers, and then a pointer.
        numbers = (c_int * 6)()
        self.api.glslang_get_version(numbers)
        return ".".join(map(str, numbers[:3]))

    def compile(self, request: Json) -> Json:
        api, stage, is_vulkan = self.api, STAGES[request["stage"]], request["vulkan"]
        given = Input(stage=stage, code=request["text"].encode(), version=100, profile=NO_PROFILE, limits=self.limits)
        if is_vulkan:
            given.client, given.client_version, given.target, given.target_version = 1, VULKAN_1_1, 1, SPIRV_1_3
            given.messages = SPIRV_AND_VULKAN_RULES
        pointer = ctypes.byref(given)
        shader, linked = c_void_p(api.glslang_shader_create(pointer)), c_void_p(api.glslang_program_create())
        try:
            if not (api.glslang_shader_preprocess(shader, pointer) and api.glslang_shader_parse(shader, pointer)):
                return {"rejected": text(api.glslang_shader_get_info_log(shader))}
            api.glslang_program_add_shader(linked, shader)
            if not api.glslang_program_link(linked, given.messages):
                return {"rejected": text(api.glslang_program_get_info_log(linked))}
            if not is_vulkan:
                return {"words": []}
            api.glslang_program_SPIRV_generate(linked, stage)
            size = 4 * api.glslang_program_SPIRV_get_size(linked)
            return {"words": words(ctypes.string_at(api.glslang_program_SPIRV_get_ptr(linked), size))}
        finally:
            api.glslang_program_delete(linked)
            api.glslang_shader_delete(shader)


def with_includes(request: Json) -> Json:
    """The text after the preprocessor, so that a Case holds all of it."""
    command = program("glslangValidator")
    if not command:
        return {"unable": "#include needs the command glslangValidator"}
    flags = ["--stdin", "-S", request["stage"], "-E", "--target-env", "vulkan1.1", f"-I{request['includes']}"]
    done = run(command, *flags, stdin=request["text"].encode())
    if done.returncode:
        return {"rejected": text(done.stderr + done.stdout)}
    lines = text(done.stdout).split("\n")
    return {"text": "\n".join(line for line in lines if not line.startswith(("#line", "#extension GL_GOOGLE_")))}


def start() -> tuple[str, Callable[[Json], Json]]:
    name, answer = compiler()
    return name, lambda request: with_includes(request) if "includes" in request else answer(request)


def compiler() -> tuple[str, Callable[[Json], Json]]:
    try:
        glslang = Library()
        return f"glslang {glslang.version()}", glslang.compile
    except Missing:
        # Debian has the command, but no shared library.
        command = program("glslangValidator")
        if not command:
            raise

    def compile_by_command(request: Json) -> Json:
        name = "in." + request["stage"]
        # Under OpenGL's rules it writes nothing.
        open("out.spv", "wb").close()
        target = ["--target-env", "vulkan1.1", "-o", "out.spv"] if request["vulkan"] else ["-l"]
        return compile_file([command, *target, name], request["text"], name)

    return "glslang " + text(run(command, "--version").stdout).split("\n")[0].split(":")[-1], compile_by_command


serve(start)
