//! Traces a validation error back to an instruction whose result naga read with the wrong type.
//!
//! Such a value upsets whatever uses it first, so its errors come in dozens of kinds. The opcode that
//! made it is one, and names the bug. naga's spans are byte offsets into the module.

use crate::ir::{Id, Inst, Module, Type, TypeKind};
use naga::{ScalarKind, Span, TypeInner, proc::ResolveContext};
use std::collections::BTreeMap;

/// The first of a chain of mistyped results that ends at one of the spans, or in an operand there.
pub fn origin<'m>(
    source: &'m Module,
    module: &naga::Module,
    spans: impl Iterator<Item = Span>,
) -> Option<Inst<'m>> {
    let words = source.to_words();
    let at = |span: Span| {
        let rest = words.get(span.to_range()?.start / 4..)?;
        rest.get(..(*rest.first()? >> 16) as usize)
    };
    let defined_at = |span| {
        let words = at(span)?;
        source.def(*words.get(2)?).filter(|def| def.op() as u32 == words[0] & 0xffff)
    };
    // An instruction's result is the last expression that it makes.
    let mut has_right_type = BTreeMap::new();
    let entry_points = module.entry_points.iter().map(|entry| &entry.function);
    for function in module.functions.iter().map(|(_, function)| function).chain(entry_points) {
        let context =
            ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
        let mut types = Vec::new();
        for (handle, expression) in function.expressions.iter() {
            let span = function.expressions.get_span(handle);
            let Ok(ty) = context.resolve(expression, |past| Ok(&types[past.index()])) else {
                break;
            };
            if let Some((def, declared)) = defined_at(span).and_then(|def| Some((def, def.ty()?))) {
                has_right_type.insert(def.id(), agree(declared, ty.inner_with(&module.types)));
            }
            types.push(ty);
        }
    }
    let is_mistyped = |id: &Id| has_right_type.get(id) == Some(&false);
    let mut named = spans.filter_map(at).flat_map(|words| words.iter().skip(1).map(Id::from));
    let last = source.def(named.find(is_mistyped)?);
    let mistyped_operand = |inst: &Inst<'m>| source.def(inst.operand_ids().find(is_mistyped)?);
    std::iter::successors(last, mistyped_operand).take(has_right_type.len()).last()
}

/// False only if both are numbers, vectors or matrices, and differ.
fn agree(declared: Type<'_>, read: &TypeInner) -> bool {
    let (columns, rows, scalar) = match *read {
        TypeInner::Scalar(scalar) => (1, 1, scalar),
        TypeInner::Vector { size, scalar } => (1, size as u32, scalar),
        TypeInner::Matrix { columns, rows, scalar } => (columns as u32, rows as u32, scalar),
        _ => return true,
    };
    let (count, column) = match declared.kind() {
        TypeKind::Matrix { column, count } => (count, column),
        _ => (1, declared),
    };
    let (kind, width) = match column.scalar().kind() {
        TypeKind::Bool => (ScalarKind::Bool, 8),
        TypeKind::Int { width, signed: true } => (ScalarKind::Sint, width),
        TypeKind::Int { width, signed: false } => (ScalarKind::Uint, width),
        TypeKind::Float { width } => (ScalarKind::Float, width),
        _ => return true,
    };
    (count, column.lanes(), kind, width)
        == (columns, rows, scalar.kind, 8 * u32::from(scalar.width))
}
