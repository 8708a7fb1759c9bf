// Metal's language and standard library, as far as shader translators use them, for a C++ compiler.
//
// It accepts somewhat more than Apple's compiler does, so that an error is seldom its own fault. Where Metal gives a
// function an undefined result, this gives an unlikely number, since the source may compute such a value and not use it.
// Vectors work lane by lane on scalars, so the sanitizers see every overflow.
#pragma once

#include "runner.h"
#include "vectors.h"
#include "matrices.h"
#include "numbers.h"
#include "invocations.h"
#include "textures.h"
#include "stage.h"

#define device
#define thread
#define threadgroup
#define constant const
#define kernel
#define vertex
#define fragment
#define is_function_constant_defined(name) false
#define while(...) while (morph_lap(), (__VA_ARGS__))
#define for(...) for (__VA_ARGS__) if (morph_lap(), false) {} else
