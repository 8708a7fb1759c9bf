//! The instructions of NonSemantic.Shader.DebugInfo.100 that are tied to their function.

use crate::transform::prelude::*;

const DEBUG_DECLARE: u32 = 28;
const DEBUG_FUNCTION_DEFINITION: u32 = 101;

/// Whether it says which source function its own function is.
pub fn names_its_function(inst: Inst<'_>) -> bool {
    inst.is_non_semantic() && inst.word(1) == DEBUG_FUNCTION_DEFINITION
}

/// Whether it declares a parameter as a source variable, which no ordinary value can be.
pub fn declares_parameter(inst: Inst<'_>) -> bool {
    inst.is_non_semantic()
        && inst.word(1) == DEBUG_DECLARE
        && inst.def_at(3).is_some_and(|variable| variable.op() == Op::FunctionParameter)
}
