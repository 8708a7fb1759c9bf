//! Widens the coordinate of a sample with components that the image ignores.

use crate::transform::prelude::*;

const COORDINATE: usize = 1;

impl Transformation for AddImageSampleUnusedComponents {
    type Site = OperandRef;

    fn check(&self, cx: Context<'_>) -> Result<OperandRef, Refusal> {
        let sample = cx.inst(self.instruction_descriptor)?;
        let old = coordinate(cx, sample)?;
        let new = cx.value(self.coordinate_with_unused_components_id)?.available_at(sample)?;
        let extends = new.def.op() == Op::CompositeConstruct && new.def.id_at(0) == old.id();
        new.such_that(
            extends && new.ty.is_vector(),
            "is no vector that starts with the coordinate",
        )?;
        cx.keeps_no_decoration(new)?;
        Ok(sample.operand(COORDINATE).handle())
    }

    fn apply(&self, coordinate: OperandRef, edit: &mut Edit<'_>) {
        edit.set_operand(coordinate, self.coordinate_with_unused_components_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (sample, old, scalar, lanes) = p.find_inst(|inst| {
            let old = coordinate(p.cx(), inst)?;
            Ok((inst.handle(), old.id(), old.ty.scalar().id(), old.ty.lanes()))
        })?;
        let ty = p.vector_type(scalar, p.between(lanes + 1, 4))?;
        let parts = [vec![old], p.fillers_up_to(ty, lanes, sample)?].concat();
        let coordinate_with_unused_components_id = p.construct(ty, &parts, sample)?.get();
        let instruction_descriptor = p.cx().module.inst(sample).describe();
        p.apply(Self { coordinate_with_unused_components_id, instruction_descriptor })
    }
}

/// The coordinate of a sample, if it has room for more components.
fn coordinate<'m>(cx: Context<'m>, sample: Inst<'m>) -> Result<Value<'m>, Refusal> {
    let op = sample.op();
    let samples = op.between(Op::ImageSampleImplicitLod, Op::ImageSampleProjDrefExplicitLod)
        || op.between(Op::ImageSparseSampleImplicitLod, Op::ImageSparseSampleDrefExplicitLod);
    require(samples, "the instruction samples no image")?;
    let coordinate = cx.value(sample.id_at(COORDINATE))?;
    coordinate.such_that(coordinate.ty.lanes() < 4, "has four components already")
}
