//! Derivatives, and the slopes that an implicit level of detail comes from.
//!
//! The lanes of a quad are its top row and then its bottom row. A coarse derivative is taken in the
//! top row or the left column, and one that is neither coarse nor fine may be either.

use super::Party;
use crate::{
    interp::{
        Leeway,
        float::Real,
        machine::{Invocation, Machine, State},
        ops::Operation,
        program::Decoded,
        verdict::Fault,
    },
    ir::OpClass,
};
use smallvec::SmallVec;
use spirv::Op;

/// How a coordinate changes along x and along y.
pub type Slopes = [SmallVec<[Real; 3]>; 2];

/// Which rows or columns of a quad a difference may be taken in.
#[derive(Clone, Copy)]
enum Rows {
    First,
    Own,
    Either,
}

/// A value in each lane of a quad.
struct Quad {
    lanes: [Real; 4],
    own: usize,
}

impl Quad {
    fn difference(&self, axis: usize, rows: Rows) -> Real {
        let (along, across) = (1 << axis, 2 >> axis);
        let from = |start: usize| self.lanes[start + along] - self.lanes[start];
        match rows {
            Rows::First => from(0),
            Rows::Own => from(self.own & across),
            Rows::Either => from(0).or(from(across)),
        }
    }
}

impl<'a> Party<'a> {
    /// The member in a lane of another's quad, if it is here.
    pub(super) fn in_quad(self, member: usize, lane: usize) -> Option<&'a Invocation> {
        let index = if self.is_flat { member } else { member & !3 | lane };
        self.members.get(index).filter(|_| self.has(index))
    }

    /// Whether a member that is absent here would be absent in every implementation.
    pub(super) fn is_accounted_for(self) -> bool {
        self.members.len() >= 4 && self.members.iter().all(|it| it.state != State::Lost)
    }
}

impl Machine<'_, '_, '_> {
    /// Leaves one member's result of a step that takes derivatives in `self.value`.
    pub(super) fn derive(
        &mut self,
        step: &Decoded<'_>,
        party: Party<'_>,
        member: usize,
    ) -> Result<(), Fault> {
        let [Some(a), Some(b), Some(c), Some(d)] = [0, 1, 2, 3].map(|it| party.in_quad(member, it))
        else {
            self.lacks_partner(step, party.is_accounted_for());
            return Ok(());
        };
        let operations = [a, b, c, d].map(|it| self.operation(step, &it.cells));
        let own = party.members[member].seat.lane as usize % 4;
        let coarse = if self.leeway == Leeway::Any { Rows::Either } else { Rows::First };
        let quad = |of: &dyn Fn(&Operation<'_>) -> Real| Quad {
            lanes: operations.each_ref().map(of),
            own,
        };

        if !step.op.between(Op::DPdx, Op::FwidthCoarse) {
            let mut slopes = Slopes::default();
            for axis in 0..operations[own].arg(1).cells.len().min(3) {
                let quad = quad(&|o| self.projected(o, axis));
                (0..2).for_each(|along| slopes[along].push(quad.difference(along, coarse)));
            }
            return self.image(step, &operations[own], Some(&slopes));
        }
        // The opcodes are x, y and width: plain, then fine, then coarse.
        let number = step.op as usize - Op::DPdx as usize;
        let rows = [Rows::Either, Rows::Own, coarse][number / 3];
        for lane in 0..step.result.len as usize {
            let quad = quad(&|o| o.arg(0).real(lane));
            let result = match number % 3 {
                2 => quad.difference(0, rows).abs() + quad.difference(1, rows).abs(),
                axis => quad.difference(axis, rows),
            };
            self.value.push(result.cell());
        }
        Ok(())
    }
}
