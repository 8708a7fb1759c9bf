"""Translates one entry point of a module to GLSL, HLSL or MSL with SPIRV-Cross."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import byref, c_char_p, c_size_t, c_uint, c_void_p

from host import Json, library, returning, serve, text

# The numbers are those of spirv_cross_c.h.
GLSL, HLSL, MSL = 0x2000000, 0x4000000, 0x8000000
GLSL_VERSION, GLSL_ES, GLSL_VULKAN_SEMANTICS = GLSL | 8, GLSL | 9, GLSL | 10
HLSL_SHADER_MODEL, HLSL_POINT_SIZE_COMPAT, HLSL_16_BIT_TYPES = HLSL | 13, HLSL | 14, HLSL | 60
MSL_VERSION = MSL | 17
BACKENDS = {
    "glsl": (1, {GLSL_VERSION: 450, GLSL_ES: 0, GLSL_VULKAN_SEMANTICS: 1}),
    "hlsl": (2, {HLSL_SHADER_MODEL: 62, HLSL_POINT_SIZE_COMPAT: 1, HLSL_16_BIT_TYPES: 1}),
    "msl": (3, {MSL_VERSION: 20400}),
}
MODELS = {"vert": 0, "frag": 4, "comp": 5}
TAKE_OWNERSHIP = 1


def start() -> tuple[str, Callable[[Json], Json]]:
    api = library("lib/libspirv-cross-c-shared.so*", "libspirv-cross-c-shared.so.0")
    returning(c_char_p, api.spvc_context_get_last_error_string)

    def translate(request: Json) -> Json:
        backend, settings = BACKENDS[request["language"]]
        module = (c_uint * len(request["words"]))(*request["words"])
        context, parsed, compiler, options, source = c_void_p(), c_void_p(), c_void_p(), c_void_p(), c_char_p()
        api.spvc_context_create(byref(context))
        try:
            has_failed = (
                api.spvc_context_parse_spirv(context, module, c_size_t(len(module)), byref(parsed))
                or api.spvc_context_create_compiler(context, backend, parsed, TAKE_OWNERSHIP, byref(compiler))
                or api.spvc_compiler_set_entry_point(compiler, request["entry"].encode(), MODELS[request["stage"]])
                or api.spvc_compiler_create_compiler_options(compiler, byref(options))
                or any(api.spvc_compiler_options_set_uint(options, *setting) for setting in settings.items())
                or api.spvc_compiler_install_compiler_options(compiler, options)
                or api.spvc_compiler_compile(compiler, byref(source))
            )
            if has_failed:
                return {"rejected": text(api.spvc_context_get_last_error_string(context))}
            return {"text": text(source.value)}
        finally:
            api.spvc_context_destroy(context)

    return "SPIRV-Cross", translate


serve(start)
