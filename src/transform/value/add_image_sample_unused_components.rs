//! Widens the coordinate of a sample with components that the image ignores.

use crate::transform::prelude::*;

const COORDINATE: usize = 1;

impl Transformation for AddImageSampleUnusedComponents {
    const ROLE: Role = Role::new(Family::Value, 2);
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
        let (sample, old, scalar, lanes) = p.find_by_opcode(OpClass::is_image_read, |inst| {
            let old = coordinate(p.cx(), inst)?;
            Ok((inst.handle(), old.id(), old.ty.scalar().id(), old.ty.lanes()))
        })?;
        let ty = p.vector_type(scalar, p.between(lanes + 1, 4))?;
        let parts = [vec![old], p.fillers_up_to(ty, lanes, sample)?].concat();
        let coordinate_with_unused_components_id = p.construct(ty, &parts, sample)?.get();
        let instruction_descriptor = p.describe(sample);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "
            OpDecorate %texture DescriptorSet 0
            OpDecorate %texture Binding 1
            %vec4 = OpTypeVector %float 4
            %uv = OpConstantNull %vec2
            %Image = OpTypeImage %float 2D 0 0 0 1 Unknown
            %Both = OpTypeSampledImage %Image
            %ptr_Both = OpTypePointer UniformConstant %Both
            %texture = OpVariable %ptr_Both UniformConstant";
        let body = "
            %both = OpLoad %Both %texture
            %wide = OpCompositeConstruct %vec4 %uv %float_0 %float_1
            %shifted = OpCompositeConstruct %vec4 %float_0 %uv %float_1
            %texel = OpImageSampleExplicitLod %vec4 %both %uv Lod %float_0
            %late = OpCompositeConstruct %vec4 %uv %uv
            OpReturn";
        Fixture::new(globals, body)
    }

    fn widen(t: &Fixture, sample: &str, with: &str) -> AddImageSampleUnusedComponents {
        AddImageSampleUnusedComponents {
            coordinate_with_unused_components_id: t.id(with),
            instruction_descriptor: t.at(sample),
        }
    }

    #[test]
    fn the_coordinate_grows_up_to_four_components() {
        let mut t = fixture();
        t.apply(widen(&t, "texel", "wide"));
        t.assert_has("%texel = OpImageSampleExplicitLod %vec4 %both %wide Lod %float_0");
        t.refuses(widen(&t, "texel", "wide"), "four components already");
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(widen(&t, "late", "wide"), "samples no image");
        t.refuses(widen(&t, "texel", "shifted"), "starts with the coordinate");
        t.refuses(widen(&t, "texel", "late"), "not available");
    }
}
