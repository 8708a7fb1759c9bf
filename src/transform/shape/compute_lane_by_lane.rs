//! Does a vector operation as one scalar operation for each lane.

use super::{
    componentwise::Componentwise,
    parts::bystander,
    rewrite::{Outlet, Rewrite, straight_line},
};
use crate::transform::prelude::*;

impl Transformation for ComputeLaneByLane {
    const ROLE: Role = Role::new(Family::Shape, 6);
    straight_line!();

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let id = p.find_componentwise(true).or_else(|_| {
            ComputeInVectorLane::propose(p).and_then(|()| p.find_componentwise(true))
        })?;
        let inst = p.cx().def(id)?;
        let (ty, point) = (inst.type_id(), inst.handle());
        let background_id = if p.chance(40) { p.any_bystander(ty, point)? } else { 0 };
        p.apply(Self { instruction_id: id.get(), background_id, fresh_ids: Vec::new() })
    }
}

impl ComputeLaneByLane {
    fn write<'m>(&self, cx: Context<'m>, code: &mut Expansion<'_>) -> Result<Outlet<'m>, Refusal> {
        let vector = Componentwise::of(cx, self.instruction_id)?;
        require(vector.ty.is_vector(), "the operation is on scalars already")?;
        let compute = |lane| {
            // One condition may select between whole vectors.
            let part = |(id, ty): (Id, Type<'_>)| match ty.is_vector() {
                true => code.extract(ty.scalar(), id, lane),
                false => id,
            };
            let operands: Vec<_> = vector.operands().map(part).collect();
            vector.repeat(vector.ty.scalar(), &operands, code)
        };
        let lanes: Vec<_> = (0..vector.ty.lanes()).map(compute).collect();
        if self.background_id == 0 {
            code.emit(Op::CompositeConstruct, vector.ty, &lanes);
        } else {
            let mut whole =
                bystander(cx, self.background_id, vector.inst)?.of_type(vector.ty)?.id();
            for (lane, part) in (0..).zip(lanes) {
                whole = code.insert_at(vector.ty, part, whole, &[lane]);
            }
        }
        Ok(Outlet::Instead(vector.inst))
    }
}
