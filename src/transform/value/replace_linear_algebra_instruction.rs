//! Spells out a transpose, a dot or outer product, or a matrix or vector product, in scalars.
//!
//! Vulkan gives these products the precision of their sums of products, in any order, so rounding
//! changes no more than it may between two devices.

use crate::transform::expansion::Recomputation;
use crate::transform::prelude::*;

impl Transformation for ReplaceLinearAlgebraInstruction {
    const ROLE: Role = Role::new(Family::Value, 4);
    type Site = (Recomputation, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        self.fresh_ids.clone()
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let inst = cx.inst(self.instruction_descriptor)?;
        let (code, last) = expand(cx, inst, &self.fresh_ids)?;
        Ok((Recomputation { original: inst.handle(), code: code.finish()? }, last))
    }

    fn apply(&self, (site, last): Self::Site, edit: &mut Edit<'_>) {
        edit.replace(site.original, last);
        site.insert(edit);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (instruction_descriptor, (code, _)) = p.find_by_opcode(
            |op| is_linear_algebra(op.op()),
            |inst| expand(p.cx(), inst, &[]).map(|code| (inst.describe(), code)),
        )?;
        let fresh_ids = code.draw_ids(p);
        p.apply(ReplaceLinearAlgebraInstruction { fresh_ids, instruction_descriptor })
    }
}

fn is_linear_algebra(op: Op) -> bool {
    op == Op::Transpose || op.between(Op::VectorTimesScalar, Op::Dot)
}

/// The code that goes before an instruction, and what takes its place.
fn expand<'a>(
    cx: Context<'_>,
    inst: Inst<'_>,
    ids: &'a [u32],
) -> Result<(Expansion<'a>, Instruction), Refusal> {
    require(is_linear_algebra(inst.op()), "the instruction is no linear algebra")?;
    cx.keeps_no_decoration(inst)?;
    let is_twin = |other: &Datum| {
        other.id != inst.id() && cx.def(other.id).is_ok_and(|def| is_linear_algebra(def.op()))
    };
    cx.strictly(
        || !cx.facts.synonyms(&Datum::whole(inst)).any(is_twin),
        "a synonym would keep the old rounding",
    )?;
    let result = cx.value(inst)?.plain()?.ty;
    let a = Term::of(cx.value(inst.id_at(0))?.plain()?);
    let b = cx.value(inst.id_at(1)).map_or(a, Term::of);
    let mut writer = Writer { code: Expansion::new(ids), float: a.part_type().scalar() };
    writer.write(inst.op(), a, b, result);
    let mut last = writer.code.pop().or_refuse("the operands have no parts")?;
    last.set_id(inst);
    Ok((writer.code, last))
}

/// A scalar, a vector or a matrix, which may not exist yet.
#[derive(Clone, Copy)]
struct Term<'m> {
    id: Id,
    ty: Type<'m>,
}

impl<'m> Term<'m> {
    fn of(value: Value<'m>) -> Self {
        Term { id: value.id(), ty: value.ty }
    }

    fn part_type(self) -> Type<'m> {
        self.ty.element().unwrap_or(self.ty)
    }

    fn len(self) -> u32 {
        self.ty.part_count().unwrap_or(0)
    }
}

struct Writer<'a, 'm> {
    code: Expansion<'a>,
    float: Type<'m>,
}

impl<'m> Writer<'_, 'm> {
    fn write(&mut self, op: Op, a: Term<'m>, b: Term<'m>, result: Type<'m>) -> Id {
        let column = result.element().unwrap_or(result);
        match op {
            Op::Transpose => self.build(result, |w, i| w.build(column, |w, j| w.cell(a, j, i))),
            Op::VectorTimesScalar => self.scale(a, b.id),
            Op::MatrixTimesScalar => self.build(result, |w, i| {
                let column = w.part(a, i);
                w.scale(column, b.id)
            }),
            Op::VectorTimesMatrix => {
                let lanes = self.parts(a);
                self.build(result, |w, i| {
                    let column = w.part(b, i);
                    w.sum(a.len(), |w, j| [lanes[j as usize].id, w.part(column, j).id])
                })
            }
            Op::MatrixTimesVector => {
                let (columns, lanes) = (self.parts(a), self.parts(b));
                self.build(result, |w, i| {
                    w.sum(a.len(), |w, j| [w.part(columns[j as usize], i).id, lanes[j as usize].id])
                })
            }
            Op::MatrixTimesMatrix => self.build(result, |w, i| {
                let right = w.part(b, i);
                w.build(column, |w, j| {
                    w.sum(a.len(), |w, k| [w.cell(a, k, j), w.part(right, k).id])
                })
            }),
            Op::OuterProduct => self.build(result, |w, i| {
                let factor = w.part(b, i).id;
                w.build(column, |w, j| {
                    let lane = w.part(a, j).id;
                    w.multiply([factor, lane])
                })
            }),
            _ => self.sum(a.len(), |w, i| [w.part(a, i).id, w.part(b, i).id]),
        }
    }

    fn part(&mut self, whole: Term<'m>, index: u32) -> Term<'m> {
        let ty = whole.part_type();
        Term { id: self.code.extract(ty, whole.id, index), ty }
    }

    fn parts(&mut self, whole: Term<'m>) -> Vec<Term<'m>> {
        (0..whole.len()).map(|index| self.part(whole, index)).collect()
    }

    fn cell(&mut self, matrix: Term<'m>, column: u32, row: u32) -> Id {
        let column = self.part(matrix, column);
        self.part(column, row).id
    }

    fn multiply(&mut self, factors: [Id; 2]) -> Id {
        self.code.emit(Op::FMul, self.float, &factors)
    }

    fn scale(&mut self, vector: Term<'m>, factor: Id) -> Id {
        self.build(vector.ty, |w, i| {
            let lane = w.part(vector, i).id;
            w.multiply([lane, factor])
        })
    }

    /// The sum of `count` products.
    fn sum(&mut self, count: u32, mut factors: impl FnMut(&mut Self, u32) -> [Id; 2]) -> Id {
        let product = |index| {
            let factors = factors(self, index);
            self.multiply(factors)
        };
        let products: Vec<_> = (0..count).map(product).collect();
        self.code.fold(Op::FAdd, self.float, &products)
    }

    fn build(&mut self, ty: Type<'m>, mut part: impl FnMut(&mut Self, u32) -> Id) -> Id {
        let parts: Vec<_> = (0..ty.part_count().unwrap_or(0)).map(|n| part(self, n)).collect();
        self.code.emit(Op::CompositeConstruct, ty, &parts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "
            OpDecorate %precise NoContraction
            %vec3 = OpTypeVector %float 3
            %mat2x3 = OpTypeMatrix %vec3 2
            %mat3x2 = OpTypeMatrix %vec2 3
            %mat3 = OpTypeMatrix %vec3 3
            %u = OpConstantNull %vec2
            %v = OpConstantNull %vec3
            %m = OpConstantNull %mat2x3";
        let body = "
            %dot = OpDot %float %u %u
            %precise = OpDot %float %u %u
            %transposed = OpTranspose %mat3x2 %m
            %vs = OpVectorTimesScalar %vec3 %v %dot
            %ms = OpMatrixTimesScalar %mat2x3 %m %dot
            %vm = OpVectorTimesMatrix %vec2 %v %m
            %mv = OpMatrixTimesVector %vec3 %m %u
            %mm = OpMatrixTimesMatrix %mat3 %m %transposed
            %outer = OpOuterProduct %mat2x3 %v %u
            %twin = OpDot %float %u %u
            %sum = OpFAdd %float %dot %dot
            OpReturn";
        Fixture::new(globals, body)
    }

    fn replace(t: &Fixture, name: &str, count: u32) -> ReplaceLinearAlgebraInstruction {
        let fresh_ids = (0..count).map(|n| t.id(&format!("{name}{n}"))).collect();
        ReplaceLinearAlgebraInstruction { fresh_ids, instruction_descriptor: t.at(name) }
    }

    #[test]
    fn a_dot_product_keeps_its_id() {
        let mut t = fixture();
        t.apply(replace(&t, "dot", 6));
        t.assert_has(
            "%dot4 = OpCompositeExtract %float %u 1
             %dot5 = OpFMul %float %dot3 %dot4
             %dot = OpFAdd %float %dot2 %dot5",
        );
    }

    #[test]
    fn matrices_need_not_be_square() {
        let mut t = fixture();
        let counts = [
            ("transposed", 15),
            ("vs", 6),
            ("ms", 16),
            ("vm", 21),
            ("mv", 19),
            ("mm", 87),
            ("outer", 16),
        ];
        counts.into_iter().for_each(|(name, count)| t.apply(replace(&t, name, count)));
        t.assert_has(
            "%transposed = OpCompositeConstruct %mat3x2 %transposed4 %transposed9 %transposed14",
        );
        t.assert_has("%mv = OpCompositeConstruct %vec3 %mv8 %mv13 %mv18");
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(replace(&t, "sum", 6), "no linear algebra");
        t.refuses(replace(&t, "dot", 7), "number of fresh ids");
        let mut t = t.knowing("synonym dot twin");
        t.apply_leniently(replace(&t, "precise", 6), "decoration would be lost");
        t.apply_leniently(replace(&t, "dot", 6), "old rounding");
    }
}
