//! Equations, and the synonyms that follow from them in wrapping integer arithmetic.

use super::{
    Datum, Facts,
    synonyms::{Classes, Node, are_comparable},
};
use crate::ir::{Id, Module};
use smallvec::SmallVec;
use spirv::Op;

/// The right-hand side of an equation, as it was recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Equation {
    /// `IAdd`, `ISub`, `SNegate`, `LogicalNot`, `ConvertSToF`, `ConvertUToF` or `Bitcast`.
    pub op: Op,
    /// The operands.
    pub operands: SmallVec<[Id; 2]>,
}

/// What a class equals, in terms of other classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Sum(Node, Node),
    Difference(Node, Node),
    /// Arithmetic or logical, as the type has it. Either undoes itself.
    Negation(Node),
}

/// What a term simplifies to.
enum Simpler {
    Is(Node),
    Negates(Node),
}

impl Classes {
    /// Looks one level into the operands for something that cancels.
    fn simplify(&self, term: Term) -> Vec<Simpler> {
        use {Simpler::*, Term::*};
        let same = |a, b| self.leader(a) == self.leader(b);
        let mut found = Vec::new();
        let mut through = |operand, rule: &dyn Fn(Term) -> Option<Simpler>| {
            let terms = self.class(operand).terms.iter();
            let commuted = terms.flat_map(|&term| match term {
                Sum(a, b) => [Some(term), Some(Sum(b, a))],
                _ => [Some(term), None],
            });
            found.extend(commuted.flatten().filter_map(rule));
        };
        match term {
            Sum(x, y) => {
                for (difference, added) in [(x, y), (y, x)] {
                    through(difference, &|inner| match inner {
                        Difference(a, b) if same(b, added) => Some(Is(a)), // (a - b) + b
                        _ => None,
                    });
                }
            }
            Difference(x, y) => {
                through(x, &|inner| match inner {
                    Sum(a, b) if same(b, y) => Some(Is(a)), // (a + b) - b
                    Difference(a, b) if same(a, y) => Some(Negates(b)), // (a - b) - a
                    _ => None,
                });
                through(y, &|inner| match inner {
                    Sum(a, b) if same(a, x) => Some(Negates(b)), // a - (a + b)
                    Difference(a, b) if same(a, x) => Some(Is(b)), // a - (a - b)
                    _ => None,
                });
            }
            Negation(x) => through(x, &|inner| match inner {
                Negation(a) => Some(Is(a)),
                _ => None,
            }),
        }
        found
    }

    fn add_term(&mut self, module: &Module, node: Node, term: Term) {
        let mut pending = vec![term];
        while let Some(term) = pending.pop() {
            if self.class(node).terms.contains(&term) {
                continue;
            }
            self.class_mut(node).terms.push(term);
            for simpler in self.simplify(term) {
                match simpler {
                    Simpler::Is(other) => {
                        self.unite(module, self.datum(node).clone(), self.datum(other).clone())
                    }
                    Simpler::Negates(other) => pending.push(Term::Negation(other)),
                }
            }
        }
    }
}

impl Facts {
    /// Records that `id` is `op` applied to `operands`, and says whether it did. It does not if an
    /// id is irrelevant, or the opcode or the types do not fit.
    pub fn add_equation(&mut self, module: &Module, id: Id, op: Op, operands: &[Id]) -> bool {
        let type_of = |id| module.def(id).filter(|_| self.may_relate(module, id))?.ty();
        let types: Option<SmallVec<[_; 2]>> = operands.iter().map(|&id| type_of(id)).collect();
        let (Some(ty), Some(types)) = (type_of(id), types) else { return false };
        let alike = ty.scalar().is_int() && types.iter().all(|other| other.equals_up_to_sign(ty));
        let fits = match (op, &types[..]) {
            (Op::IAdd | Op::ISub, [_, _]) | (Op::SNegate, [_]) => alike,
            (Op::LogicalNot, &[from]) => from == ty && ty.scalar().is_bool(),
            (Op::Bitcast, &[from]) => ty.width().is_some() && are_comparable(from, ty),
            (Op::ConvertSToF | Op::ConvertUToF, [from]) => {
                from.scalar().is_int() && ty.scalar().is_float() && from.lanes() == ty.lanes()
            }
            _ => false,
        };
        if !fits {
            return false;
        }
        self.equations.entry(id).or_default().push(Equation { op, operands: operands.into() });

        let classes = &mut self.classes;
        let [node, x, y] = [id, operands[0], operands[operands.len() - 1]]
            .map(|id| classes.node(&Datum::whole(id)));
        match op {
            Op::IAdd => classes.add_term(module, node, Term::Sum(x, y)),
            Op::ISub => classes.add_term(module, node, Term::Difference(x, y)),
            Op::SNegate | Op::LogicalNot => classes.add_term(module, node, Term::Negation(x)),
            Op::Bitcast => classes.unite(module, Datum::whole(id), Datum::whole(operands[0])),
            _ => {
                if let Some((a, b)) = classes.add_conversion(x, (op, ty.id(), node)) {
                    classes.unite(module, a, b);
                }
            }
        }
        true
    }

    /// The equations that have this id on the left.
    pub fn equations(&self, id: Id) -> &[Equation] {
        self.equations.get(&id).map_or(&[], |equations| equations)
    }
}
