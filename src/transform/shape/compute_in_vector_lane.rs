//! Does a scalar operation in one lane of a vector operation.
//!
//! The other lanes repeat it, or work on constants for which it is defined.

use super::{
    componentwise::Componentwise,
    parts::{entries, steady_constant, vector_of},
    rewrite::{Outlet, Rewrite, straight_line},
};
use crate::{format::proto::transformation_add_synonym::SynonymType, transform::prelude::*};
use std::ops::RangeInclusive;

impl Transformation for ComputeInVectorLane {
    const ROLE: Role = Role::new(Family::Shape, 10);
    straight_line!();

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let connective = require(p.chance(12), "there are others").and_then(|()| connective(p));
        let id = connective.or_else(|_| p.find_componentwise(false))?;
        let scalar = Componentwise::of(p.cx(), id)?;
        let (point, result) = (scalar.inst.handle(), scalar.ty.id());
        let operands =
            scalar.operands().enumerate().map(|(n, (_, ty))| (ty.id(), scalar.domain(n)));
        let operands: Vec<_> = operands.collect();

        let (lane_count, is_padded) = (p.between(2, 4), p.chance(65));
        let mut message = Self { instruction_id: id.get(), lane_count, ..Self::default() };
        p.vector_type(result, lane_count)?;
        for (ty, domain) in operands {
            let ty = p.vector_type(ty, lane_count)?;
            if is_padded {
                message.padding_ids.push(padding(p, ty, domain)?.get());
            }
        }
        let lane = p.between(0, lane_count - 1);
        match p.below(4) {
            0 => message.dynamic_lane = Some(p.subscript(lane, p.chance(70), point)?),
            1 => {
                p.vector_type(result, 2)?;
                (message.lane, message.by_shuffle) = (lane, true);
            }
            _ => message.lane = lane,
        }
        p.apply(message)
    }
}

impl ComputeInVectorLane {
    fn write<'m>(&self, cx: Context<'m>, code: &mut Expansion<'_>) -> Result<Outlet<'m>, Refusal> {
        let scalar = Componentwise::of(cx, self.instruction_id)?;
        require(scalar.ty.is_scalar(), "the operation is on vectors already")?;
        require((2..=4).contains(&self.lane_count), "a vector has 2 to 4 lanes")?;
        require(self.lane < self.lane_count, "the lane is out of bounds")?;
        let paddings = [0, scalar.operands().count()];
        require(paddings.contains(&self.padding_ids.len()), "the number of paddings is wrong")?;
        let wide = vector_of(scalar.ty, self.lane_count)?;
        let dynamic = self.dynamic_lane.map(|lane| lane.write(cx, (wide, scalar.inst), code));
        let dynamic = dynamic.transpose()?.map(|(index, _)| index.id);

        let mut vectors = Vec::new();
        for (n, (operand, ty)) in scalar.operands().enumerate() {
            let ty = vector_of(ty, self.lane_count)?;
            let Some(&padding) = self.padding_ids.get(n) else {
                let copies = vec![operand; self.lane_count as usize];
                vectors.push(code.emit(Op::CompositeConstruct, ty, &copies));
                continue;
            };
            let padding = steady_constant(cx, padding)?.of_type(ty)?;
            let is_safe = scalar.domain(n).is_none_or(|domain| keeps_to(padding.def, domain));
            let padding = padding.such_that(is_safe, "could make a lane undefined")?.id();
            vectors.push(match dynamic {
                Some(lane) => code.emit(Op::VectorInsertDynamic, ty, &[padding, operand, lane]),
                None => code.insert_at(ty, operand, padding, &[self.lane]),
            });
        }

        let result = scalar.repeat(wide, &vectors, code);
        match dynamic {
            Some(lane) => code.emit(Op::VectorExtractDynamic, scalar.ty, &[result, lane]),
            None if self.by_shuffle => {
                let lanes = [(self.lane + 1) % self.lane_count, self.lane_count + self.lane];
                let pair = code.shuffle(vector_of(scalar.ty, 2)?, [result; 2], &lanes);
                code.extract(scalar.ty, pair, 1)
            }
            None => code.extract(scalar.ty, result, self.lane),
        };
        Ok(Outlet::Instead(scalar.inst))
    }
}

/// Makes live code use a new `and` or `or`. Front ends mostly turn those into branches.
fn connective(p: &mut Proposer<'_>) -> Result<Id, Refusal> {
    let (value, point) = p.find_live_operand(|value, point| {
        Ok((value.such_that(value.ty.is_bool(), "is no boolean")?.id(), point.handle()))
    })?;
    let kind = p.one_of([SynonymType::LogicalAnd, SynonymType::LogicalOr]);
    let synonym = p.synonym_of(value, kind, point)?;
    p.put_to_use(synonym).map(|()| synonym)
}

fn keeps_to(constant: Inst<'_>, domain: RangeInclusive<i32>) -> bool {
    let fits = |lane: Scalar<'_>| domain.clone().any(|n| Scalar::from_number(lane.ty(), n) == lane);
    entries(constant).is_some_and(|lanes| lanes.into_iter().all(fits))
}

fn padding(
    p: &mut Proposer<'_>,
    ty: Id,
    domain: Option<RangeInclusive<i32>>,
) -> Result<Id, Refusal> {
    let Some(domain) = domain else { return p.constant_or_null(ty) };
    let vector = p.cx().ty(ty)?;
    let lane = |_| Ok(Scalar::from_number(vector.scalar(), p.pick(domain.clone())?).bits());
    let lanes = (0..vector.lanes()).map(lane).collect::<Result<Vec<_>, _>>()?;
    p.constant_with_lanes(ty, lanes)
}
