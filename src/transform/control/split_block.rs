//! Cuts a block in two. The second half is dead if the block was.

use crate::transform::prelude::*;

impl Transformation for SplitBlock {
    const ROLE: Role = Role::new(Family::Control, 4);
    type Site = (BlockRef, InstRef);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let first = cx.inst(self.instruction_to_split_before)?;
        Ok((splittable(cx, first)?.handle(), first.handle()))
    }

    fn apply(&self, (block, first): Self::Site, edit: &mut Edit<'_>) {
        let label = edit.block(block).id();
        // A phi that moves has one predecessor, which is now the first half.
        let from = edit.inst(first).id_at(1);
        let second = edit.split_block(block, first, self.fresh_id);
        edit.rename_predecessor(second, from, label);
        edit.inherit_dead(self.fresh_id, label);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let first = p.find_inst(|inst| splittable(p.cx(), inst).map(|_| inst.handle()))?;
        p.split_before(first).map(drop)
    }
}

/// The block of `first`, if it may be cut there.
pub(in crate::transform) fn splittable<'m>(
    cx: Context<'m>,
    first: Inst<'m>,
) -> Result<Block<'m>, Refusal> {
    let block = first.block().or_refuse("the instruction is in no block")?;
    require(!block.is_loop_header(), "the back edge would miss the loop's merge instruction")?;
    if first.op() == Op::Phi {
        require(first.incoming().len() == 1, "a phi with several predecessors must stay")?;
    } else {
        cx.point_before(first)?;
    }
    cx.may_cut_before(first)?;
    Ok(block)
}

impl Proposer<'_> {
    /// Makes an instruction the first of a new block, and returns that block's label.
    pub(in crate::transform) fn split_before(&mut self, first: InstRef) -> Result<Id, Refusal> {
        let instruction_to_split_before = self.describe(first);
        self.define(|fresh_id| SplitBlock { instruction_to_split_before, fresh_id })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        %v = OpVariable %ptr_int Function
        OpSelectionMerge %join None
        OpBranchConditional %true %join %then
        %then = OpLabel
        %one = OpPhi %int %int_1 %entry
        %a = OpIAdd %int %one %one
        OpBranch %join
        %join = OpLabel
        %phi = OpPhi %int %int_0 %entry %a %then
        OpBranch %loop
        %loop = OpLabel
        %b = OpIAdd %int %phi %phi
        OpLoopMerge %exit %loop None
        OpBranchConditional %false %loop %exit
        %exit = OpLabel
        OpReturn";

    fn split(t: &Fixture, before: Option<InstructionDescriptor>) -> SplitBlock {
        SplitBlock { instruction_to_split_before: before, fresh_id: t.id("rest") }
    }

    #[test]
    fn phis_on_both_sides_follow_and_dead_is_inherited() {
        let mut t = Fixture::new("", BODY).knowing("dead then");
        t.apply(split(&t, t.at("one")));
        t.assert_has(
            "%then = OpLabel
             OpBranch %rest
             %rest = OpLabel
             %one = OpPhi %int %int_1 %then
             %a = OpIAdd %int %one %one
             OpBranch %join
             %join = OpLabel
             %phi = OpPhi %int %int_0 %entry %a %rest",
        );
        assert!(t.facts().is_dead(t.id("rest")));
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        t.refuses(split(&t, t.at("v")), "before a phi or a variable");
        t.refuses(
            split(&t, t.after("entry", Op::BranchConditional)),
            "between a merge instruction",
        );
        t.refuses(split(&t, t.at("phi")), "several predecessors");
        t.refuses(split(&t, t.at("b")), "back edge");
        t.refuses(
            split(&t, t.after("exit", Op::Kill)),
            "not followed by the described instruction",
        );
    }

    #[test]
    fn a_sampled_image_stays_with_its_user() {
        let globals = "
            OpDecorate %texture DescriptorSet 0
            OpDecorate %texture Binding 1
            OpDecorate %filter DescriptorSet 0
            OpDecorate %filter Binding 2
            %vec4 = OpTypeVector %float 4
            %uv = OpConstantNull %vec2
            %Image = OpTypeImage %float 2D 0 0 0 1 Unknown
            %Sampler = OpTypeSampler
            %Both = OpTypeSampledImage %Image
            %ptr_Image = OpTypePointer UniformConstant %Image
            %ptr_Sampler = OpTypePointer UniformConstant %Sampler
            %texture = OpVariable %ptr_Image UniformConstant
            %filter = OpVariable %ptr_Sampler UniformConstant";
        let body = "
            %image = OpLoad %Image %texture
            %sampler = OpLoad %Sampler %filter
            %both = OpSampledImage %Both %image %sampler
            %texel = OpImageSampleExplicitLod %vec4 %both %uv Lod %float_0
            OpReturn";
        let mut t = Fixture::new(globals, body);
        t.refuses(split(&t, t.at("texel")), "OpSampledImage would leave");
        t.apply(split(&t, t.at("both")));
    }
}
