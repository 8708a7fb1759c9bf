//! Recomputes `OpAny` or `OpAll` component by component, and records the synonym.

use crate::transform::expansion::Recomputation;
use crate::transform::prelude::*;

impl Transformation for ExpandVectorReduction {
    const ROLE: Role = Role::new(Family::Value, 3);
    type Site = (Recomputation, bool);

    fn fresh_ids(&self) -> Vec<u32> {
        self.fresh_ids.clone()
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (inst, _) = cx.local(self.instruction_result_id)?;
        let code = expand(cx, inst, &self.fresh_ids)?.finish()?;
        Ok((Recomputation { original: inst.handle(), code }, cx.may_have_synonym(inst)))
    }

    fn apply(&self, (site, is_synonym): Self::Site, edit: &mut Edit<'_>) {
        let (new, old) = site.insert(edit);
        if is_synonym {
            edit.record_synonym(new, old);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (id, code) = p.find_by_opcode(
            |op| op.between(Op::Any, Op::All),
            |inst| {
                let code = expand(p.cx(), inst, &[])?;
                require(p.cx().has_live_use(inst), "nothing depends on it")?;
                Ok((inst.id(), code))
            },
        )?;
        let fresh_ids = code.draw_ids(p);
        let synonym = fresh_ids.last().copied().unwrap_or(0);
        p.apply(ExpandVectorReduction { instruction_result_id: id.get(), fresh_ids })?;
        p.put_to_use(synonym)
    }
}

fn expand<'a, 'm>(
    cx: Context<'m>,
    inst: Inst<'m>,
    ids: &'a [u32],
) -> Result<Expansion<'a>, Refusal> {
    let join = match inst.op() {
        Op::Any => Op::LogicalOr,
        Op::All => Op::LogicalAnd,
        _ => return Err(Refusal::of(inst, "is no OpAny or OpAll")),
    };
    cx.may_recompute(inst)?;
    let (vector, mut code) = (cx.value(inst.id_at(0))?, Expansion::new(ids));
    let bool = vector.ty.scalar();
    let lanes: Vec<_> =
        (0..vector.ty.lanes()).map(|n| code.extract(bool, vector.id(), n)).collect();
    code.fold(join, bool, &lanes);
    Ok(code)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "%bvec3 = OpTypeVector %bool 3\n%v = OpConstantNull %bvec3";
        Fixture::new(globals, "%all = OpAll %bool %v\n%not = OpLogicalNot %bool %all\nOpReturn")
    }

    fn expand(t: &Fixture, name: &str, ids: &str) -> ExpandVectorReduction {
        ExpandVectorReduction { instruction_result_id: t.id(name), fresh_ids: t.ids(ids) }
    }

    #[test]
    fn the_lanes_are_joined_one_by_one() {
        let mut t = fixture();
        t.apply(expand(&t, "all", "x y z xy xyz"));
        t.assert_has(
            "%z = OpCompositeExtract %bool %v 2
             %xy = OpLogicalAnd %bool %x %y
             %xyz = OpLogicalAnd %bool %z %xy
             %all = OpAll %bool %v",
        );
        assert!(t.are_synonyms("xyz", "all"));
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(expand(&t, "not", "x"), "no OpAny or OpAll");
        t.refuses(expand(&t, "all", "x y z xy"), "number of fresh ids");
        let mut t = t.knowing("irrelevant v");
        t.apply_leniently(expand(&t, "all", "x y z xy xyz"), "could come to differ");
    }
}
