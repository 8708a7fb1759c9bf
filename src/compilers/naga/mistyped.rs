//! Traces a validation error back to an instruction whose result naga read with the wrong type.
//!
//! Such a value upsets whatever uses it first, so its errors come in dozens of kinds. The opcode that
//! made it is one, and names the bug.

use crate::ir::{Inst, Module, OpClass, Type, TypeKind, Use};
use naga::{Expression, ScalarKind, Span, TypeInner, proc::ResolveContext};
use spirv::Op;
use std::{collections::BTreeMap, iter::successors};

/// The first of a chain of mistyped results that ends at one of the spans, or in an operand there.
pub fn origin<'m>(
    source: &'m Module,
    module: &naga::Module,
    spans: impl Iterator<Item = Span>,
) -> Option<Inst<'m>> {
    let places = Places::of(source, module)?;
    // An instruction's result is the last expression that it makes.
    let mut is_wrong = BTreeMap::new();
    for function in functions(module) {
        let context =
            ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
        let mut types = Vec::new();
        for (handle, expression) in function.expressions.iter() {
            let read = context.resolve(expression, |past| Ok(&types[past.index()])).ok();
            let inst = places.at(function.expressions.get_span(handle));
            if let Some(inst) = inst.filter(|inst| computes(inst.op()) && !is_part(expression)) {
                let both = inst.ty().zip(read.as_ref().map(|read| read.inner_with(&module.types)));
                is_wrong
                    .insert(inst.id(), both.is_some_and(|(declared, read)| !agree(declared, read)));
            }
            let Some(read) = read else { break };
            types.push(read);
        }
    }
    let is_mistyped = |inst: &Inst<'_>| is_wrong.get(&inst.id()) == Some(&true);
    let mistyped_operand = |inst: &Inst<'m>| {
        let sources = |operand: Inst<'m>| {
            successors(Some(operand), |it| it.def_at(0).filter(|_| passes_on(it.op()))).take(64)
        };
        inst.id_operands().filter_map(Use::def).flat_map(sources).find(is_mistyped)
    };
    let last = spans
        .filter_map(|span| places.at(span))
        .find_map(|inst| mistyped_operand(&inst).or(Some(inst).filter(is_mistyped)));
    successors(last, mistyped_operand).take(is_wrong.len()).last()
}

fn functions(module: &naga::Module) -> impl Iterator<Item = &naga::Function> {
    let entry_points = module.entry_points.iter().map(|entry| &entry.function);
    module.functions.iter().map(|(_, function)| function).chain(entry_points)
}

/// Whether naga works out the type of its result, and may get it wrong.
fn computes(op: Op) -> bool {
    op == Op::ExtInst
        || op.between(Op::SNegate, Op::Dot)
        || op.between(Op::ShiftRightLogical, Op::BitCount)
        || op.between(Op::ImageSampleImplicitLod, Op::ImageSampleProjDrefExplicitLod)
        || op.between(Op::ImageQuerySizeLod, Op::ImageQuerySamples)
}

/// Whether a wrong type of its first operand carries over to its result.
fn passes_on(op: Op) -> bool {
    matches!(
        op,
        Op::CopyObject | Op::CompositeExtract | Op::VectorExtractDynamic | Op::VectorShuffle
    )
}

/// naga gives these the span of the value that they take apart, and not of their own instruction.
fn is_part(expression: &Expression) -> bool {
    matches!(expression, Expression::AccessIndex { .. } | Expression::Compose { .. })
}

/// The instructions in blocks, by the word at which naga's spans put them.
struct Places<'m> {
    insts: BTreeMap<usize, Inst<'m>>,
    /// How many words before the functions naga has not counted.
    uncounted: usize,
}

impl<'m> Places<'m> {
    /// None if the spans do not point at instructions.
    fn of(source: &'m Module, module: &naga::Module) -> Option<Places<'m>> {
        let words = source.to_words();
        let starts = successors(Some(5), |&at| Some(at + (*words.get(at)? >> 16).max(1) as usize));
        let is_line = |word: u32| [Op::Line as u32, Op::NoLine as u32].contains(&(word & 0xffff));
        let starts = starts.filter(|&at| words.get(at).is_some_and(|&word| !is_line(word)));
        let insts = starts.zip(source.insts()).filter(|(_, inst)| inst.block().is_some()).collect();
        // naga 31 skips these operands without counting them. A later one may count them.
        let skipped = source.insts().map(|inst| match inst.op() {
            Op::EntryPoint => inst.operand_ids().count().saturating_sub(1),
            Op::ExecutionMode | Op::TypeFunction => inst.word_count().saturating_sub(3),
            _ => 0,
        });
        let mut places = Places { insts, uncounted: 0 };
        let is_arithmetic = |expression: &Expression| {
            matches!(
                expression,
                Expression::Unary { .. } | Expression::Binary { .. } | Expression::Math { .. }
            )
        };
        let spans = functions(module).flat_map(|function| {
            let arithmetic = function.expressions.iter().filter(|(_, it)| is_arithmetic(it));
            arithmetic.map(|(handle, _)| function.expressions.get_span(handle))
        });
        let spans: Vec<_> = spans.filter(Span::is_defined).collect();
        let fits = |&uncounted: &usize| {
            places.uncounted = uncounted;
            spans.iter().all(|&span| places.at(span).is_some())
        };
        [skipped.sum(), 0].into_iter().find(fits).map(|_| places)
    }

    fn at(&self, span: Span) -> Option<Inst<'m>> {
        self.insts.get(&(span.to_range()?.start / 4 + self.uncounted)).copied()
    }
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
