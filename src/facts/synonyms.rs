//! Classes of data that have the same bits wherever both are available.

use super::{Datum, Facts, equations::Term};
use crate::ir::{Id, IdMap, IdTable, Module, Type};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::Op;

/// Of a synonymous composite's parts, this many leading ones and the last become synonyms too.
const LEADING_PARTS: u32 = 10;

/// The most pairs of parts that one fact relates. Nested arrays would otherwise never end.
const MAX_PAIRS: usize = 4096;

/// A datum that is in some class. Nodes are ordered by age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Node(u32);

#[derive(Clone, Default)]
pub(super) struct Class {
    pub members: SmallVec<[Node; 4]>,
    /// What the members equal.
    pub terms: Vec<Term>,
    /// The conversions to float of the members: at most one for each opcode and result type.
    pub conversions: Vec<(Op, Id, Node)>,
}

/// Each class is known by one of its members, its *leader*. The smaller class always joins the
/// larger, so no datum moves more than log n times.
#[derive(Clone, Default)]
pub(super) struct Classes {
    data: Vec<Datum>,
    wholes: IdTable<Option<Node>>,
    parts: FxHashMap<Datum, Node>,
    by_id: IdMap<SmallVec<[Node; 4]>>,
    leaders: Vec<Node>,
    /// By leader.
    classes: Vec<Class>,
    /// The parts that are new, or have another leader, since the last closure.
    pub unsettled: Vec<Node>,
}

impl Classes {
    pub fn find(&self, datum: &Datum) -> Option<Node> {
        if datum.path.is_empty() {
            *self.wholes.get(datum.id)?
        } else {
            self.parts.get(datum).copied()
        }
    }

    pub fn node(&mut self, datum: &Datum) -> Node {
        let node = Node(self.data.len() as u32);
        let known = match datum.path.is_empty() {
            true => *self.wholes.entry(datum.id).get_or_insert(node),
            false => *self.parts.entry(datum.clone()).or_insert(node),
        };
        if known != node {
            return known;
        }
        self.data.push(datum.clone());
        self.by_id.entry(datum.id).or_default().push(node);
        self.leaders.push(node);
        self.unsettle(node);
        self.classes.push(Class { members: smallvec![node], ..Class::default() });
        node
    }

    fn unsettle(&mut self, node: Node) {
        if !self.datum(node).path.is_empty() && self.unsettled.last() != Some(&node) {
            self.unsettled.push(node);
        }
    }

    pub fn unsettle_all(&mut self) {
        (0..self.data.len() as u32).for_each(|n| self.unsettle(Node(n)));
    }

    pub fn datum(&self, node: Node) -> &Datum {
        &self.data[node.0 as usize]
    }

    pub fn leader(&self, node: Node) -> Node {
        self.leaders[node.0 as usize]
    }

    pub fn class(&self, node: Node) -> &Class {
        &self.classes[self.leader(node).0 as usize]
    }

    pub fn class_mut(&mut self, node: Node) -> &mut Class {
        let leader = self.leader(node);
        &mut self.classes[leader.0 as usize]
    }

    /// Makes two data synonyms, with their parts and their conversions.
    pub fn unite(&mut self, module: &Module, a: Datum, b: Datum) {
        let mut pending: SmallVec<[_; 8]> = smallvec![(a, b)];
        for _ in 0..MAX_PAIRS {
            let Some((a, b)) = pending.pop() else { break };
            let (mut large, mut small) = (self.node(&a), self.node(&b));
            if self.leader(large) == self.leader(small) {
                continue;
            }
            if self.class(large).members.len() < self.class(small).members.len() {
                (large, small) = (small, large);
            }
            let (leader, joining) = (self.leader(large), std::mem::take(self.class_mut(small)));
            for &member in &joining.members {
                self.leaders[member.0 as usize] = leader;
                self.unsettle(member);
            }
            let class = self.class_mut(leader);
            joining.members.iter().for_each(|&member| class.members.push(member));
            class.terms.extend(joining.terms);
            for conversion in joining.conversions {
                pending.extend(self.add_conversion(leader, conversion));
            }

            let ty = a.ty(module).or_else(|| b.ty(module));
            let Some(count) = ty.and_then(Type::part_count) else { continue };
            let indices =
                (0..count.min(LEADING_PARTS)).chain((count > LEADING_PARTS).then(|| count - 1));
            indices.rev().for_each(|index| pending.push((a.part(index), b.part(index))));
        }
    }

    /// Notes a conversion of `operand`. If its class has a like one, returns the two results.
    pub fn add_conversion(&mut self, operand: Node, new: (Op, Id, Node)) -> Option<(Datum, Datum)> {
        let known = &mut self.class_mut(operand).conversions;
        match known.iter().find(|(op, ty, _)| (*op, *ty) == (new.0, new.1)) {
            Some(&(_, _, result)) => Some((self.datum(result).clone(), self.datum(new.2).clone())),
            None => {
                known.push(new);
                None
            }
        }
    }
}

/// Whether values of two types can have the same bits.
pub(super) fn are_comparable(a: Type<'_>, b: Type<'_>) -> bool {
    (a == b && !a.is_void())
        || (a.width().is_some() && (a.width(), a.lanes()) == (b.width(), b.lanes()))
}

impl Facts {
    /// Records a synonym, and says whether it did. It does not if either side is irrelevant or
    /// the types cannot be compared.
    pub fn add_synonym(&mut self, module: &Module, a: Datum, b: Datum) -> bool {
        let fits = self.may_relate(module, a.id)
            && self.may_relate(module, b.id)
            && a.ty(module).zip(b.ty(module)).is_some_and(|(a, b)| are_comparable(a, b));
        if fits {
            self.classes.unite(module, a, b);
        }
        fits
    }

    /// Whether two data are known synonyms.
    pub fn are_synonyms(&self, a: &Datum, b: &Datum) -> bool {
        let leader = |datum| self.classes.find(datum).map(|node| self.classes.leader(node));
        leader(a).is_some_and(|of_a| Some(of_a) == leader(b))
    }

    /// The class of a datum, itself included; empty if it is in none.
    pub fn synonyms(
        &self,
        datum: &Datum,
    ) -> impl ExactSizeIterator<Item = &Datum> + Clone + use<'_> {
        let members =
            self.classes.find(datum).map_or(&[][..], |node| &self.classes.class(node).members);
        members.iter().map(|&member| self.classes.datum(member))
    }

    /// The value itself and those of its parts that are in a synonym or an equation.
    pub fn data_of(&self, id: Id) -> impl ExactSizeIterator<Item = &Datum> + Clone {
        let nodes = self.classes.by_id.get(&id).map_or(&[][..], |nodes| nodes);
        nodes.iter().map(|&node| self.classes.datum(node))
    }

    /// Every datum that is in a synonym or an equation, oldest first.
    pub fn related_data(&self) -> &[Datum] {
        &self.classes.data
    }
}
