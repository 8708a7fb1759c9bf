//! Decides where each value of a function lives.
//!
//! SPIR-V may use a value wherever its definition dominates, and WGSL only inside the braces around
//! it. Pointers and handles are written out at each use, so it is their indices that must be there.

use super::structure::Node;
use crate::ir::{Block, Id, IdMap, IdSet, Inst, OpClass};
use spirv::Op;

#[derive(Default)]
pub struct Scopes {
    /// The values that are used outside their braces, and so are variables of the whole function.
    pub hoisted: IdSet,
    /// The loops whose continuing blocks use a name from their bodies, by their headers.
    pub entangled: IdSet,
    /// Those that cannot be written where they are used: they are used twice, or in another block.
    needs_name: IdSet,
    used: IdSet,
    /// The scopes that are open, each with the loop that it is the continuing block of.
    open: Vec<(usize, Option<Id>)>,
    opened: usize,
    /// How deep each block is, and in which scope.
    homes: IdMap<(usize, usize)>,
}

impl Scopes {
    pub fn of(nodes: &[Node<'_>]) -> Scopes {
        let mut scopes = Scopes::default();
        scopes.inside(None, |scopes| scopes.walk(nodes));
        scopes
    }

    pub fn is_used(&self, id: Id) -> bool {
        self.used.contains(&id)
    }

    pub fn can_nest(&self, id: Id) -> bool {
        self.is_used(id) && !self.needs_name.contains(&id)
    }

    fn inside(&mut self, continuing_of: Option<Id>, walk: impl FnOnce(&mut Scopes)) {
        self.opened += 1;
        self.open.push((self.opened, continuing_of));
        walk(self);
        self.open.pop();
    }

    /// Notes a use of `def`. `near` is the user, if a value from its own block may be nested in it.
    fn note(&mut self, def: Option<Inst<'_>>, near: Option<Inst<'_>>) {
        let mut pending = Vec::from_iter(def.map(|def| (def, near)));
        while let Some((def, near)) = pending.pop() {
            let Some(block) = def.block() else { continue };
            if def.ty().is_some_and(|ty| ty.is_pointer()) {
                // An index may be written in place if nothing comes between it and the access.
                let is_next = near.is_some_and(|user| {
                    def.next() == Some(user) && matches!(user.op(), Op::Load | Op::Store)
                });
                let near = Some(def).filter(|_| is_next && def.op().is_access_chain());
                let operands =
                    def.id_operands().filter_map(|it| it.def()).filter(|_| def.op() != Op::Phi);
                pending.extend(operands.map(|operand| (operand, near)));
                continue;
            }
            if !self.used.insert(def.id()) || near.and_then(Inst::block) != Some(block) {
                self.needs_name.insert(def.id());
            }
            match self.homes.get(&block.id()) {
                Some(&(depth, scope))
                    if self.open.get(depth).is_some_and(|open| open.0 == scope) =>
                {
                    self.entangled.extend(self.open.get(depth + 1).and_then(|inner| inner.1));
                }
                _ => _ = self.hoisted.insert(def.id()),
            }
        }
    }

    fn note_terminator(&mut self, block: Block<'_>) {
        self.note(block.terminator().def_at(0), Some(block.terminator()));
    }

    fn walk(&mut self, nodes: &[Node<'_>]) {
        for node in nodes {
            match node {
                Node::Code(block) => {
                    let home = self.open.last().map_or(0, |open| open.0);
                    self.homes.insert(block.id(), (self.open.len() - 1, home));
                    let is_code = |inst: &Inst<'_>| {
                        !inst.op().is_structural()
                            && !inst.is_non_semantic()
                            && !inst.ty().is_some_and(|ty| ty.is_pointer())
                    };
                    for inst in block.insts().filter(is_code) {
                        inst.id_operands().for_each(|operand| self.note(operand.def(), Some(inst)));
                    }
                }
                Node::Edge(from, to) => {
                    // A value nests only in a lone assignment, as an earlier one could change a phi in it.
                    let is_alone = to.phis().count() == 1 && from.successors().len() == 1;
                    for phi in to.phis() {
                        self.note(
                            phi.incoming_slot(from.id()).and_then(|slot| phi.def_at(slot)),
                            is_alone.then(|| from.terminator()),
                        );
                    }
                }
                Node::End(block) => self.note_terminator(*block),
                Node::If { header, arms } => {
                    self.note_terminator(*header);
                    arms.iter().for_each(|arm| self.inside(None, |scopes| scopes.walk(arm)));
                }
                Node::Switch { header, cases, .. } => {
                    self.note_terminator(*header);
                    cases
                        .iter()
                        .for_each(|case| self.inside(None, |scopes| scopes.walk(&case.body)));
                }
                Node::Loop(it) => self.inside(None, |scopes| {
                    scopes.walk(&it.body);
                    scopes.inside(Some(it.header.id()), |scopes| {
                        scopes.walk(&it.continuing);
                        it.exit.iter().for_each(|&(block, _)| scopes.note_terminator(block));
                    });
                }),
                Node::Break | Node::Continue | Node::Leave(_) => {}
            }
        }
    }
}
