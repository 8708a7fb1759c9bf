//! Reorders the pairs of a phi.

use crate::transform::prelude::*;

impl Transformation for PermutePhiOperands {
    const ROLE: Role = Role::new(Family::Control, 4);
    type Site = (InstRef, Instruction);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let phi = cx.phi(self.result_id)?;
        let pairs: Vec<_> = phi.incoming().collect();
        require(
            is_permutation(&self.permutation, pairs.len()),
            "it is no permutation of the pairs",
        )?;
        let permuted = self.permutation.iter().map(|&old| pairs[old as usize]);
        Ok((phi.handle(), Instruction::phi(phi.type_id(), phi, permuted)))
    }

    fn apply(&self, (phi, permuted): Self::Site, edit: &mut Edit<'_>) {
        edit.replace(phi, permuted);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let search = |p: &Proposer<'_>| {
            p.find_op(Op::Phi, |phi| {
                require(phi.incoming().len() > 1, "it has one order only")?;
                Ok((phi.id().get(), phi.incoming().len() as u32))
            })
        };
        let (result_id, count) = p.find_or_make(search, DuplicateRegionWithSelection::propose)?;
        p.apply(PermutePhiOperands { result_id, permutation: p.permutation(count) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn each_place_names_the_pair_that_comes_to_it() {
        let body = "
            OpSelectionMerge %join None
            OpSwitch %int_0 %join 1 %one 2 %two
            %one = OpLabel
            OpBranch %join
            %two = OpLabel
            OpBranch %join
            %join = OpLabel
            %phi = OpPhi %int %int_0 %entry %int_1 %one %int_2 %two
            OpReturn";
        let mut t = Fixture::new("", body);
        let permute = |t: &Fixture, id, order: &[u32]| PermutePhiOperands {
            result_id: t.id(id),
            permutation: order.to_vec(),
        };
        t.refuses(permute(&t, "join", &[]), "is no phi");
        for order in [&[0, 1][..], &[0, 1, 1], &[0, 1, 3], &[0, 1, 2, 3]] {
            t.refuses(permute(&t, "phi", order), "no permutation");
        }
        t.apply(permute(&t, "phi", &[2, 0, 1]));
        t.assert_has("%phi = OpPhi %int %int_2 %two %int_0 %entry %int_1 %one");
    }
}
