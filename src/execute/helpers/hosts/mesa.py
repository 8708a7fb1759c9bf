"""Compiles GLSL with Mesa's own compiler, and runs a compute shader that has only buffers on llvmpipe."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_uint, c_void_p

from host import Json, Missing, library, returning, serve, text

# The numbers are those of EGL's and OpenGL's headers.
OPENGL_ES_API, OPENGL_API = 0x30A0, 0x30A2
MAJOR, MINOR, PROFILE, END = 0x3098, 0x30FB, 0x30FD, 0x3038
SHADERS = {"vert": 0x8B31, "frag": 0x8B30, "comp": 0x91B9}
COMPILE_STATUS, LINK_STATUS, VERSION = 0x8B81, 0x8B82, 0x1F02
UNIFORM_BUFFER, STORAGE_BUFFER, DYNAMIC_READ, MAP_READ, ALL_BARRIERS = 0x8A11, 0x90D2, 0x88E9, 1, 0xFFFFFFFF
NAME = 0xFFFFFFFF


class Mesa:
    def __init__(self) -> None:
        os.environ.update(EGL_PLATFORM="surfaceless", LIBGL_ALWAYS_SOFTWARE="1", LP_NUM_THREADS="0")
        self.egl = egl = library("lib/libEGL.so.1", "libEGL.so.1")
        returning(c_void_p, egl.eglGetDisplay, egl.eglCreateContext, egl.eglGetProcAddress)
        self.display = c_void_p(egl.eglGetDisplay(None))
        if not egl.eglInitialize(self.display, None, None):
            raise Missing("EGL has no display without a window")
        self.contexts = {}
        for api, wanted in (OPENGL_ES_API, [MAJOR, 3, MINOR, 2]), (OPENGL_API, [MAJOR, 4, MINOR, 5, PROFILE, 1]):
            egl.eglBindAPI(api)
            attributes = (c_int * (len(wanted) + 1))(*wanted, END)
            self.contexts[api] = c_void_p(egl.eglCreateContext(self.display, None, None, attributes))
            if not self.contexts[api]:
                raise Missing("EGL has no context for OpenGL 4.5 and OpenGL ES 3.2")
        self.use(OPENGL_API)

    def use(self, api: int) -> None:
        self.egl.eglBindAPI(api)
        self.egl.eglMakeCurrent(self.display, None, None, self.contexts[api])

    def gl(self, name: str, *arguments: object) -> int:
        """Calls a function whose arguments and result each fit in a pointer."""
        prototype = ctypes.CFUNCTYPE(c_void_p, *[c_void_p] * len(arguments))
        return prototype(self.egl.eglGetProcAddress(b"gl" + name.encode()))(*arguments) or 0

    def complaint(self, kind: str, name: int, status: int) -> str | None:
        has_passed, log = c_int(), ctypes.create_string_buffer(4096)
        self.gl(f"Get{kind}iv", name, status, byref(has_passed))
        self.gl(f"Get{kind}InfoLog", name, len(log), None, log)
        return None if has_passed else text(log.value)

    def answer(self, request: Json) -> Json:
        gl = self.gl
        self.use(OPENGL_ES_API if request["text"].split("\n")[0].endswith(" es") else OPENGL_API)
        shader, linked = gl("CreateShader", SHADERS[request["stage"]]) & NAME, gl("CreateProgram") & NAME
        try:
            gl("ShaderSource", shader, 1, byref(c_char_p(request["text"].encode())), None)
            gl("CompileShader", shader)
            if (complaint := self.complaint("Shader", shader, COMPILE_STATUS)) is not None:
                return {"rejected": complaint}
            if not request["dispatch"]:
                return {"rows": []}
            gl("AttachShader", linked, shader)
            gl("LinkProgram", linked)
            if self.complaint("Program", linked, LINK_STATUS) is not None:
                return {"unable": "it does not link"}
            gl("UseProgram", linked)
            return {"rows": self.dispatch(request["dispatch"])}
        finally:
            gl("UseProgram", 0)
            gl("DeleteProgram", linked)
            gl("DeleteShader", shader)

    def dispatch(self, dispatch: Json) -> list[list[int]]:
        gl, buffers = self.gl, dispatch["buffers"]
        names = (c_uint * len(buffers))()
        gl("GenBuffers", len(names), names)
        for name, buffer in zip(names, buffers):
            target, contents = STORAGE_BUFFER if buffer["is_storage"] else UNIFORM_BUFFER, buffer["words"]
            gl("BindBufferBase", target, buffer["binding"], name)
            gl("BufferData", target, 4 * len(contents), (c_uint * len(contents))(*contents), DYNAMIC_READ)
        gl("DispatchCompute", *dispatch["groups"])
        gl("MemoryBarrier", ALL_BARRIERS)
        rows = []
        for name, buffer in zip(names, buffers):
            gl("BindBuffer", STORAGE_BUFFER, name)
            address = gl("MapBufferRange", STORAGE_BUFFER, 0, 4 * len(buffer["words"]), MAP_READ)
            rows.append((c_uint * len(buffer["words"])).from_address(address)[:])
            gl("UnmapBuffer", STORAGE_BUFFER)
        gl("DeleteBuffers", len(names), names)
        return rows


def start() -> tuple[str, Callable[[Json], Json]]:
    mesa = Mesa()
    version = text(ctypes.string_at(mesa.gl("GetString", VERSION)))
    return "Mesa " + version.split(" ")[-1], mesa.answer


serve(start)
