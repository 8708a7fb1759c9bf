//! Which variants get the checks that take a child process, and every set of inputs.

use crate::{check::Pace, ir::Module};
use rustc_hash::{FxBuildHasher, FxHashSet};
use spirv::Op;
use std::hash::BuildHasher;

/// One mutant in so many takes the slow lane though it has nothing new. A thorough judgement costs
/// about five quick ones, so that is about a tenth of the time.
const SHARE: u64 = 32;

/// How the last variant of a Case is judged, and who gets the helpers. The variants in between are
/// judged quickly.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Lane {
    /// Thoroughly and with every helper, as the seed is, so that an artifact shows whatever it once showed.
    #[default]
    Slow,
    /// Thoroughly if it has a construct that the slow lane has not seen, or if its turn has come.
    /// The helpers take turns of their own, at every step.
    ByTurns,
}

/// What the slow lane has seen.
#[derive(Default)]
pub struct Turns {
    constructs: FxHashSet<u64>,
    waiting: u64,
}

impl Turns {
    pub fn pace(&mut self, lane: Lane, module: &Module) -> Pace {
        let known = self.constructs.len();
        self.constructs.extend(module.insts().map(|inst| {
            let detail = match inst.op() {
                Op::ExtInst | Op::Decorate | Op::ExecutionMode => inst.word(1),
                Op::MemberDecorate => inst.word(2),
                Op::Variable | Op::Capability => inst.word(0),
                _ => 0,
            };
            let ty = inst.ty().map(|ty| ty.pointee().unwrap_or(ty));
            let ty = ty.map(|ty| (ty.def().op(), ty.scalar().def().op(), ty.scalar().width()));
            FxBuildHasher.hash_one((inst.op(), detail, ty))
        }));
        self.waiting += 1;
        if lane == Lane::ByTurns && self.constructs.len() == known && self.waiting < SHARE {
            return Pace::Quick;
        }
        self.waiting = 0;
        Pace::Thorough
    }
}

#[cfg(test)]
#[test]
fn a_mutant_is_slow_for_a_new_construct_or_when_its_turn_comes() {
    use crate::testing::{Names, shader};
    let module = |body: &str| Names::default().assemble(&shader("", &format!("{body}\nOpReturn")));
    let (plain, mut turns) = (module(""), Turns::default());
    let paces = (0..=2 * SHARE).map(|_| turns.pace(Lane::ByTurns, &plain));
    assert_eq!(paces.filter(|&pace| pace == Pace::Thorough).count(), 3);
    let with_not = module("%not = OpNot %int %int_1");
    assert_eq!(turns.pace(Lane::ByTurns, &with_not), Pace::Thorough);
    assert_eq!(turns.pace(Lane::ByTurns, &with_not), Pace::Quick);
    assert_eq!(turns.pace(Lane::Slow, &with_not), Pace::Thorough);
}
