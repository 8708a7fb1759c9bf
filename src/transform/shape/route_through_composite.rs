//! Wraps a value in composites of constants and other values, and takes it out again.

use super::{
    parts::MAX_PATH,
    rewrite::{Detour, Outlet, Rewrite, straight_line},
    wrapping::{Spot, Term, Wrapper, condition, may_select},
};
use crate::{
    format::proto::wrapping::{Construct, Insert, InsertDynamic, Method, Select, Shuffle},
    transform::{memory::place::MAX_LEAVES, prelude::*},
};

/// With [`MAX_PATH`], it keeps a joined extraction within SPIR-V's 255 indices.
const MAX_WRAPPINGS: usize = 255 / MAX_PATH;

impl Transformation for RouteThroughComposite {
    const ROLE: Role = Role::new(Family::Shape, 10);
    straight_line!();

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let start = p.find_detour(|detour| (1..=16).contains(&detour.value.ty.leaves()))?;
        let (mut ty, mut wrappings) = (start.ty, Vec::new());
        for _ in 0..p.one_of([1, 1, 2, 2, 3, 4]) {
            let Ok((method, outer)) = any_wrapping(p, ty, start.point) else { break };
            wrappings.push(Wrapping { method: Some(method) });
            ty = outer;
        }
        let joins_extractions = p.chance(50);
        p.apply(Self {
            operand: start.operand,
            wrappings,
            joins_extractions,
            fresh_ids: Vec::new(),
        })
    }
}

impl RouteThroughComposite {
    fn write<'m>(&self, cx: Context<'m>, code: &mut Expansion<'_>) -> Result<Outlet<'m>, Refusal> {
        let detour = Detour::at(cx, self.operand)?;
        let count = self.wrappings.len();
        require((1..=MAX_WRAPPINGS).contains(&count), "there are no wrappings, or too many")?;
        let mut wrapper = Wrapper { cx, point: detour.point, code };
        let mut term = Term { id: detour.value.id(), ty: detour.value.ty };
        let mut exits = Vec::new();
        for wrapping in &self.wrappings {
            let (outer, spot) = wrapper.wrap(term, wrapping)?;
            require(outer.ty.leaves() <= 4 * MAX_LEAVES, "a composite is too large")?;
            match (exits.last_mut(), spot) {
                (Some((Spot::Path(inner), _)), Spot::Path(path)) if self.joins_extractions => {
                    inner.splice(..0, path);
                }
                (_, spot) => exits.push((spot, term.ty)),
            }
            term = outer;
        }
        let result =
            exits.iter().rfold(term.id, |whole, (spot, ty)| wrapper.take(whole, spot, *ty));
        Ok(Outlet::Through(detour, result))
    }
}

/// A way to wrap a value of some type, and the wrapper's type.
type Proposal = Result<(Method, Id), Refusal>;

fn any_wrapping(p: &mut Proposer<'_>, ty: Id, point: InstRef) -> Proposal {
    let inner = p.cx().ty(ty)?;
    let (scalar, lanes, is_scalar) = (inner.scalar().id(), inner.lanes(), inner.is_scalar());
    match p.below(12) {
        _ if may_select(inner) && !is_scalar && p.chance(40) => select(p, ty, point),
        0..=3 if is_scalar => lengthen(p, scalar, lanes, point),
        1..=3 if (2..4).contains(&lanes) => lengthen(p, scalar, lanes, point),
        4 | 5 if lanes > 1 => shuffle(p, scalar, lanes, point),
        4 if is_scalar => select(p, ty, point),
        5 if is_scalar => {
            let count = p.between(2, 4);
            let vector = p.vector_type(ty, count)?;
            let lane = Some(p.subscript(p.between(0, count - 1), p.chance(70), point)?);
            let background_id = p.any_bystander(vector, point)?;
            Ok((Method::InsertDynamic(InsertDynamic { background_id, lane }), vector))
        }
        6..=8 => {
            let (outer, path) = p.any_nest(ty, p.between(1, 3))?;
            let background_id = p.any_bystander(outer, point)?;
            Ok((Method::Insert(Insert { background_id, path }), outer))
        }
        _ => {
            let (outer, position) = p.any_container(ty)?;
            let mut others: Vec<_> = p.cx().ty(outer)?.parts().map(Type::id).collect();
            others.remove(position as usize);
            construct(p, outer, others, position, point)
        }
    }
}

fn construct(
    p: &mut Proposer<'_>,
    ty: Id,
    others: Vec<Id>,
    position: u32,
    point: InstRef,
) -> Proposal {
    let others = others.into_iter().map(|other| p.any_bystander(other, point));
    let other_ids = others.collect::<Result<_, _>>()?;
    Ok((Method::Construct(Construct { type_id: ty.get(), other_ids, position }), ty))
}

/// A longer vector, whose other lanes come from scalars and vectors.
fn lengthen(p: &mut Proposer<'_>, scalar: Id, lanes: u32, point: InstRef) -> Proposal {
    let total = p.between(lanes + 1, 4).max(p.between(2, 4));
    let (mut missing, mut others) = (total - lanes, Vec::new());
    while missing > 0 {
        let taken = if p.chance(50) { missing } else { p.between(1, missing) };
        others.push(p.vector_type(scalar, taken)?);
        missing -= taken;
    }
    let (ty, position) = (p.vector_type(scalar, total)?, p.between(0, others.len() as u32));
    construct(p, ty, others, position, point)
}

fn shuffle(p: &mut Proposer<'_>, scalar: Id, own: u32, point: InstRef) -> Proposal {
    let (others, total, other_is_first) = (p.between(2, 4), p.between(own, 4), p.chance(50));
    let first = if other_is_first { others } else { 0 };
    let extra = (own..total).map(|_| p.between(0, own + others - 1));
    let mut lanes: Vec<_> = (first..first + own).chain(extra).collect();
    p.shuffle(&mut lanes);
    let other = p.vector_type(scalar, others)?;
    let other_id = p.any_bystander(other, point)?;
    Ok((
        Method::Shuffle(Shuffle { other_id, other_is_first, lanes }),
        p.vector_type(scalar, total)?,
    ))
}

fn select(p: &mut Proposer<'_>, ty: Id, point: InstRef) -> Proposal {
    let here = p.cx().module.inst(point);
    let (condition, other_id) = match p.find_value(here, |value| Ok(condition(value, here)?.id())) {
        Ok(any) if p.chance(25) => (any, 0),
        _ => (p.boolean(p.chance(50), Relevance::Relevant)?, p.any_bystander(ty, point)?),
    };
    Ok((Method::Select(Select { condition_id: condition.get(), other_id }), ty))
}
