//! Moves a local variable into a part of a new Function or Private aggregate.
//!
//! Shaders do not recurse, so a Private variable serves one call at a time. What an earlier call
//! left there shows only where the local would have been undefined.

use super::{
    memory_route::{Host, OWN_CLASSES},
    parts::{MAX_PATH, steady_constant},
};
use crate::transform::prelude::*;

pub struct Site {
    host: Host,
    variable: InstRef,
    /// The first instruction after the function's variables.
    start: InstRef,
    /// The variable and the pointers that derive from it, each with its new type.
    pointers: Vec<(InstRef, Id)>,
}

impl Transformation for NestVariable {
    const ROLE: Role = Role::new(Family::Shape, 6);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.host_fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let (variable, block) = cx.local(self.variable_id)?;
        let pointers = pointers_into(cx, variable)?;
        let host = Host::check(cx, (self.pointer_type_id, 0), OWN_CLASSES, variable)?;
        require((1..=MAX_PATH).contains(&self.index_ids.len()), "the path is empty or too long")?;
        let mut part = cx.ty(host.pointee)?;
        for &constant_id in &self.index_ids {
            let subscript = Subscript { constant_id, source_id: 0 };
            (_, part) = subscript.write(cx, (part, variable), &mut Expansion::new(&[]))?;
        }
        require(pointers[0].1 == part, "the part has another type than the variable")?;
        let last = block.insts().rfind(|inst| inst.op().leads_block());
        let start = last.and_then(Inst::next).or_refuse("the block has no end")?.handle();
        let retype = |(pointer, pointee): (Inst<'_>, _)| {
            Ok((pointer.handle(), host.pointer_to(pointee)?.id()))
        };
        let pointers = pointers.into_iter().map(retype).collect::<Result<_, _>>()?;
        Ok(Site { host, variable: variable.handle(), start, pointers })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let initializer = edit.inst(site.variable).id_at(1).some();
        let chain = Instruction::value(Op::AccessChain, Id::NONE, self.variable_id);
        site.host.declare(self.host_fresh_id, edit);
        edit.move_before(site.variable, site.start);
        edit.replace(site.variable, chain.ids([self.host_fresh_id]).ids(&self.index_ids));
        for (pointer, ty) in site.pointers {
            edit.update(pointer, |pointer| pointer.set_type(ty));
        }
        if let Some(initializer) = initializer {
            edit.insert_before(site.start, Instruction::store(self.variable_id, initializer));
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (variable, point, pointees) = p.find_op(Op::Variable, |variable| {
            let pointers = pointers_into(p.cx(), variable)?;
            let pointees: Vec<_> = pointers.iter().map(|(_, pointee)| pointee.id()).collect();
            Ok((variable.id(), variable.handle(), pointees))
        })?;
        let (whole, path) = p.any_nest(pointees[0], p.between(1, 3))?;
        let class = p.any_own_class(point);
        pointees.into_iter().try_for_each(|pointee| p.pointer_type(class, pointee).map(drop))?;
        let indices =
            path.into_iter().map(|index| Ok(p.subscript(index, false, point)?.constant_id));
        let index_ids = indices.collect::<Result<_, _>>()?;
        let (variable_id, pointer_type_id) = (variable.get(), p.pointer_type(class, whole)?.get());
        p.define(|host_fresh_id| Self { variable_id, host_fresh_id, pointer_type_id, index_ids })
            .map(drop)
    }
}

/// A variable and then all pointers into it, with their pointees, if nothing needs it to be a
/// local variable.
fn pointers_into<'m>(
    cx: Context<'m>,
    variable: Inst<'m>,
) -> Result<Vec<(Inst<'m>, Type<'m>)>, Refusal> {
    require(variable.op() == Op::Variable, "it is no variable")?;
    // Irrelevant memory must always be defined, and the aggregate has no initialiser.
    require(!cx.facts.has_irrelevant_pointee(variable), "its pointee is irrelevant")?;
    variable.def_at(1).map(|first| steady_constant(cx, first)).transpose()?;
    let (mut pending, mut found) = (vec![variable], Vec::new());
    while let Some(pointer) = pending.pop() {
        let (value, pointee) = cx.value(pointer)?.pointer()?;
        value.such_that(cx.decorations(pointer).is_empty(), "has a decoration")?;
        found.push((pointer, pointee));
        for Use { user, slot } in pointer.uses().filter(|u| u.user.op() != Op::Name) {
            let is_reachable = user.block().is_some_and(|block| cx.is_reachable(block));
            value.such_that(is_reachable, "is used outside reachable code")?;
            match (user.op(), slot) {
                (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, 0) => {
                    pending.push(user)
                }
                (Op::Load | Op::Store, 0) | (Op::CopyMemory, 0 | 1) => {}
                _ => return Err(Refusal::of(pointer, "is used for more than loads and stores")),
            }
        }
    }
    Ok(found)
}
