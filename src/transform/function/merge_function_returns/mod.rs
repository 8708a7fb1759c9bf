//! Leaves a function with one return. Its body goes into a new loop of one trip, and each return
//! becomes a break. The merge block of a loop that is left that way learns from a new phi whether
//! to break out further, and from another with what value.

mod routes;
#[cfg(test)]
mod tests;

use super::{result_type, return_of};
use crate::transform::prelude::*;
use routes::{Hop, Routes};
use std::collections::BTreeMap;

/// The proposer leaves a function alone whose constructs nest this deep.
const DEEP: u32 = 10;

/// A way out, to a loop's merge block or else to the new return.
#[derive(Clone, Copy)]
pub struct Exit {
    from: BlockRef,
    to: Option<Id>,
    /// Whether the function is returning, and what.
    flag: Id,
    value: Id,
}

/// A loop's merge block that returns pass through. Its exit names its two new phis.
pub struct Relay {
    exit: Exit,
    old_predecessors: Vec<Id>,
    /// What its old phis take from a new predecessor.
    placeholders: Vec<Id>,
}

pub struct Site {
    entry: BlockRef,
    returns: Vec<Exit>,
    relays: Vec<Relay>,
    bool_type: Id,
    not_returning: Id,
    result_type: Option<Id>,
    /// The value that stands for the result while the function is not returning.
    filler: Id,
}

impl Transformation for MergeFunctionReturns {
    const ROLE: Role = Role::new(Family::Function, 6);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let phis = self.return_merging_info.iter();
        let phis = phis.flat_map(|info| [info.is_returning_id, info.maybe_return_val_id]);
        let optional = phis.chain([self.return_val_id]).filter(|&id| id != 0);
        let labels = [self.outer_header_id, self.unreachable_continue_id, self.outer_return_id];
        optional.chain(labels).collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        let Ok(function) = cx.function(self.function_id) else { return };
        for Hop { from: merge, .. } in Routes::of(cx, function).merges {
            if self.info(merge).is_none() {
                self.return_merging_info.push(ReturnMergingInfo {
                    merge_block_id: merge.id().get(),
                    is_returning_id: fresh(),
                    maybe_return_val_id: result_type(function).map_or(0, |_| fresh()),
                    opphi_to_suitable_id: Vec::new(),
                });
            }
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let function = cx.function(self.function_id)?;
        let entry = function.entry().filter(|entry| entry.terminator().op() == Op::Branch);
        let entry = entry.or_refuse("the entry block does not end in a plain branch")?;
        let returning = cx.boolean(true, Relevance::Relevant)?;
        let not_returning = cx.boolean(false, Relevance::Relevant)?.id();
        let routes = mergeable(cx, function)?;

        let mut filler = Id::NONE;
        if let Some(ty) = result_type(function) {
            require(self.return_val_id != 0, "a fresh id is missing")?;
            if !routes.merges.is_empty() {
                filler = given_or_first(cx, self.any_returnable_val_id.into(), ty.id(), entry)?
                    .available_at(entry.terminator())?
                    .id();
            }
        }
        let returns = routes.returns.iter().map(|hop| Exit {
            from: hop.from.handle(),
            to: hop.to.map(Block::id),
            flag: returning.id(),
            value: hop.from.terminator().id_at(0),
        });
        let relays = routes.merges.iter().map(|&hop| self.relay(cx, hop, &routes, entry));
        Ok(Site {
            entry: entry.handle(),
            returns: returns.collect(),
            relays: relays.collect::<Result<_, _>>()?,
            bool_type: returning.type_id(),
            not_returning,
            result_type: result_type(function).map(Type::id),
            filler,
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let end = Id::from(self.outer_return_id);
        let exits = site.returns.iter().chain(site.relays.iter().map(|relay| &relay.exit));
        let exits: BTreeMap<Id, Exit> =
            exits.map(|&exit| (edit.block(exit.from).id(), exit)).collect();
        let arrivals = |to| exits.iter().filter(move |(_, exit)| exit.to == to);

        for exit in &site.returns {
            edit.set_terminator(exit.from, Instruction::branch(exit.to.unwrap_or(end)));
        }
        for Relay { exit, old_predecessors, placeholders } in &site.relays {
            let arrivals = arrivals(Some(edit.block(exit.from).id()));
            for (&from, _) in arrivals.clone().filter(|(from, _)| !old_predecessors.contains(from))
            {
                edit.add_incoming(exit.from, from, placeholders.iter().copied());
            }
            let phi = |ty: Id, id: Id, returning: fn(&Exit) -> Id, otherwise: Id| {
                let others =
                    old_predecessors.iter().filter(|&old| arrivals.clone().all(|a| a.0 != old));
                let incoming = arrivals.clone().map(|(&from, exit)| (returning(exit), from));
                Instruction::phi(ty, id, incoming.chain(others.map(|&from| (otherwise, from))))
            };
            if let Some(ty) = site.result_type {
                edit.prepend(exit.from, phi(ty, exit.value, |exit| exit.value, site.filler));
            }
            edit.prepend(exit.from, phi(site.bool_type, exit.flag, |e| e.flag, site.not_returning));
            let (out, on) = (exit.to.unwrap_or(end), edit.block(exit.from).terminator().id_at(0));
            if out != on {
                edit.set_terminator(exit.from, Instruction::branch_if(exit.flag, out, on));
            }
        }

        let entry = edit.block(site.entry);
        let (function, branch) = (entry.function().handle(), entry.terminator().handle());
        let header = edit.split_block(site.entry, branch, self.outer_header_id);
        edit.prepend(header, Instruction::loop_merge(end, self.unreachable_continue_id));
        let last = edit.append_block(function, end);
        if let Some(ty) = site.result_type {
            let incoming = arrivals(None).map(|(&from, exit)| (exit.value, from));
            edit.append(last, Instruction::phi(ty, self.return_val_id, incoming));
        }
        edit.append(last, return_of(site.result_type.map(|_| self.return_val_id.into())));
        let latch = edit.append_block(function, self.unreachable_continue_id);
        edit.append(latch, Instruction::branch(self.outer_header_id));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_function(|function| {
                let (flow, routes) = (p.cx().flow(function), Routes::of(p.cx(), function));
                require(routes.returns.len() > 1, "it has one return")?;
                require(function.blocks().all(|block| flow.depth(block) < DEEP), "it is deep")?;
                routes.keep_dominance(p.cx(), function).map(|()| function.id())
            })
        };
        let function = p.find_or_make(find, |p| p.new_dead_exit(Op::Return).map(drop))?;
        p.boolean(true, Relevance::Relevant)?;
        p.boolean(false, Relevance::Relevant)?;
        let result = p.returnable(function)?;
        let return_merging_info = p.prepare_relays(function, result.is_some())?;
        let entry = p.cx().function(function)?.entry().or_refuse("the function has no body")?;
        if entry.end().op() != Op::Branch {
            p.split_before(entry.end().handle())?;
        }
        p.apply(MergeFunctionReturns {
            function_id: function.get(),
            outer_header_id: p.fresh(),
            unreachable_continue_id: p.fresh(),
            outer_return_id: p.fresh(),
            return_val_id: result.map_or(0, |_| p.fresh()),
            any_returnable_val_id: result.unwrap_or_default().get(),
            return_merging_info,
        })
    }
}

impl MergeFunctionReturns {
    fn info(&self, merge: Block<'_>) -> Option<&ReturnMergingInfo> {
        self.return_merging_info.iter().find(|info| info.merge_block_id == merge.id().get())
    }

    fn relay<'m>(
        &self,
        cx: Context<'m>,
        Hop { from: merge, to }: Hop<'m>,
        routes: &Routes<'m>,
        entry: Block<'m>,
    ) -> Result<Relay, Refusal> {
        let has_result = result_type(merge.function()).is_some();
        let info = self.info(merge).filter(|info| {
            info.is_returning_id != 0 && (info.maybe_return_val_id != 0 || !has_result)
        });
        let info = info.or_refuse("a fresh id is missing")?;
        let given = info.opphi_to_suitable_id.to_map();
        let placeholders = merge.phis().map(|phi| {
            let id = given.get(&phi.id()).copied().unwrap_or_default();
            let placeholder = given_or_first(cx, id, phi.type_id(), entry)?.defined_at(phi)?;
            // What dominates both the loop and a return in it still does with the new edges.
            let mut arrivals = routes.hops().filter(|hop| hop.to == Some(merge));
            let header = merge.merge_of().unwrap_or(entry);
            arrivals.try_for_each(|hop| placeholder.available_at(hop.from.end()).map(drop))?;
            placeholder.available_at(header.end()).map(Value::id)
        });
        let mut old_predecessors: Vec<_> =
            merge.predecessors().into_iter().map(Block::id).collect();
        old_predecessors.sort_unstable();
        let (flag, value) = (info.is_returning_id.into(), info.maybe_return_val_id.into());
        Ok(Relay {
            exit: Exit { from: merge.handle(), to: to.map(Block::id), flag, value },
            old_predecessors,
            placeholders: placeholders.collect::<Result<_, _>>()?,
        })
    }
}

/// The routes of a function's returns, if they can all be taken.
fn mergeable<'m>(cx: Context<'m>, function: Function<'m>) -> Result<Routes<'m>, Refusal> {
    let (routes, flow) = (Routes::of(cx, function), cx.flow(function));
    if let Some(ty) = result_type(function) {
        cx.plain_type(ty)?;
        require(!routes.returns.is_empty(), "the function never returns")?;
    }
    for Hop { from: merge, .. } in &routes.merges {
        let refuse_unless = |holds: bool, why| holds.then_some(()).ok_or(Refusal::of(*merge, why));
        refuse_unless(merge.start().op() == Op::Branch, "holds more than phis and a plain branch")?;
        refuse_unless(flow.is_reachable(*merge), "is unreachable")?;
        refuse_unless(!flow.is_in_any_continue_construct(*merge), "is in a continue construct")?;
        let has_facts = cx.facts.is_dead(*merge)
            && routes.returns.iter().any(|r| !cx.facts.is_dead(r.from))
            || merge.phis().any(|phi| cx.facts.data_of(phi.id()).len() != 0);
        refuse_unless(!(cx.is_strict() && has_facts), "has facts that a return would falsify")?;
    }
    routes.keep_dominance(cx, function)?;
    Ok(routes)
}

/// The value with this id, or without one, the first of the type among the globals, the parameters
/// and the entry block.
fn given_or_first<'m>(
    cx: Context<'m>,
    id: Id,
    ty: Id,
    entry: Block<'m>,
) -> Result<Value<'m>, Refusal> {
    let mut early = cx.module.globals().chain(entry.function().parameters()).chain(entry.insts());
    let def = cx.module.def(id).or_else(|| early.find(|def| def.type_id() == ty));
    cx.value(def.ok_or(Refusal::of(ty, "has no value to stand in"))?)?.of_type(ty)
}

impl Proposer<'_> {
    /// Leaves only phis in the merge blocks that returns will pass, and finds their placeholders.
    fn prepare_relays(
        &mut self,
        function: Id,
        has_result: bool,
    ) -> Result<Vec<ReturnMergingInfo>, Refusal> {
        let merges = Routes::of(self.cx(), self.cx().function(function)?).merges;
        let mut infos = Vec::new();
        for label in merges.into_iter().map(|hop| hop.from.id()).collect::<Vec<_>>() {
            let merge = self.cx().block(label)?;
            let phis: Vec<_> = merge.phis().map(|phi| (phi.id(), phi.type_id())).collect();
            if merge.start().op() != Op::Branch {
                self.split_before(merge.start().handle())?;
            }
            let placeholders = phis
                .into_iter()
                .map(|(phi, ty)| Ok(UInt32Pair::of(phi, self.number(ty, 0, Relevance::Relevant)?)));
            infos.push(ReturnMergingInfo {
                opphi_to_suitable_id: placeholders.collect::<Result<_, _>>()?,
                merge_block_id: label.get(),
                is_returning_id: self.fresh(),
                maybe_return_val_id: if has_result { self.fresh() } else { 0 },
            });
        }
        Ok(infos)
    }
}
