//! Finding a site. Each search visits candidates in scattered order and stops at the first that
//! its test accepts, so it costs little when many would do. A kind that needs a rare instruction
//! asks for it by opcode.

use super::{
    Proposer,
    choices::{Test, first_accepted},
};
use crate::transform::prelude::*;
use smallvec::SmallVec;

/// How often in a hundred a search tries the shader's own live code before the rest.
const LIVE_FIRST: usize = 80;
/// How many instructions of one opcode a search over several tries.
const TRIES_PER_OPCODE: usize = 16;

const OTHER_ROUND: &str = "it is for another round";

/// The code that one round of a search looks at.
#[derive(Clone, Copy)]
enum Round {
    /// What results depend on.
    Live,
    /// Dead blocks and livesafe functions.
    Rest,
    Any,
}

impl Round {
    fn takes(self, cx: Context<'_>, block: Block<'_>) -> bool {
        let is_live = || !cx.facts.is_dead(block) && !cx.facts.is_livesafe(block.function());
        match self {
            Round::Live => is_live(),
            Round::Rest => !is_live(),
            Round::Any => true,
        }
    }
}

impl Proposer<'_> {
    /// Searches for a site. If there is none, and now and then anyway, makes one and searches again.
    pub(in crate::transform) fn find_or_make<T>(
        &mut self,
        find: impl Fn(&Self) -> Result<T, Refusal>,
        make: impl FnOnce(&mut Self) -> Result<(), Refusal>,
    ) -> Result<T, Refusal> {
        let searches_first = self.chance(85);
        if searches_first && let Ok(found) = find(self) {
            return Ok(found);
        }
        match make(self) {
            Err(refusal) if searches_first => Err(refusal),
            _ => find(self),
        }
    }

    /// Searches the functions that have a body and that we fully understand.
    pub(in crate::transform) fn find_function<'s, T>(
        &'s self,
        mut accept: impl FnMut(Function<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let cx = self.cx();
        self.find(cx.module.functions(), |function| accept(cx.function(function)?))
    }

    /// Searches the blocks, mostly starting with those that results depend on.
    pub(in crate::transform) fn find_block<'s, T>(
        &'s self,
        accept: impl FnMut(Block<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        first_accepted(accept, |test| self.in_rounds(|round| self.search_blocks(round, test)))
    }

    /// Searches the blocks that are known never to run.
    pub(in crate::transform) fn find_dead_block<'s, T>(
        &'s self,
        mut accept: impl FnMut(Block<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let cx = self.cx();
        self.find(cx.facts.dead_labels().iter(), |&label| accept(cx.block(label)?))
    }

    /// [`Proposer::find_block`], over those that have an instruction with a core opcode.
    pub(in crate::transform) fn find_block_with<'s, T>(
        &'s self,
        op: Op,
        mut accept: impl FnMut(Block<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.find_op(op, |inst| accept(inst.block().or_refuse("it is in no block")?))
    }

    /// Searches the instructions in blocks.
    pub(in crate::transform) fn find_inst<'s, T>(
        &'s self,
        accept: impl FnMut(Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        first_accepted(accept, |test| self.search_insts(test))
    }

    /// [`Proposer::find_inst`], over those with a core opcode.
    pub(in crate::transform) fn find_op<'s, T>(
        &'s self,
        op: Op,
        accept: impl FnMut(Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        first_accepted(accept, |test| self.search_op(op, test))
    }

    /// [`Proposer::find_inst`], over those with a wanted opcode. Compilers treat each opcode in
    /// code of its own, so each gets the same chance, however rare it is.
    pub(in crate::transform) fn find_by_opcode<'s, T>(
        &'s self,
        wanted: impl Fn(Opcode) -> bool,
        accept: impl FnMut(Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        first_accepted(accept, |test| self.search_opcodes(&wanted, test))
    }

    /// Searches the places in reachable blocks where ordinary code may be inserted.
    pub(in crate::transform) fn find_point<'s, T>(
        &'s self,
        mut accept: impl FnMut(Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let cx = self.cx();
        self.find_inst(|inst| {
            require(inst.block().is_some_and(|block| cx.is_reachable(block)), "it is unreachable")?;
            accept(cx.point_before(inst)?)
        })
    }

    /// Searches the operands that are [`Context::replaceable`]. The test also gets the value, and
    /// the place for code that computes its replacement.
    pub(in crate::transform) fn find_operand<'s, T>(
        &'s self,
        mut accept: impl FnMut(Use<'s>, Value<'s>, Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let accept = |(operand, value, point)| accept(operand, value, point);
        first_accepted(accept, |test| self.search_operands(test))
    }

    /// [`Proposer::find_operand`], over those that a result can depend on and whose value may have a
    /// synonym. Compute one before the given place, then call [`Proposer::put_to_use`].
    pub(in crate::transform) fn find_live_operand<'s, T>(
        &'s self,
        mut accept: impl FnMut(Value<'s>, Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.find_operand(|operand, value, point| {
            require(self.cx().is_live(operand), "nothing depends on it")?;
            accept(value.fit_for_synonym()?, point)
        })
    }

    /// Searches the values that are available just before `point`, mostly starting with the
    /// function's own.
    pub(in crate::transform) fn find_value<'s, T>(
        &'s self,
        point: Inst<'s>,
        accept: impl FnMut(Value<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        first_accepted(accept, |test| self.search_values(point, test))
    }

    /// Searches the declared types.
    pub(in crate::transform) fn find_type<'s, T>(
        &'s self,
        mut accept: impl FnMut(Type<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.find(self.cx().module.globals(), |def| {
            accept(def.as_type().or_refuse("it is no type")?)
        })
    }
}

/// The walks behind those searches.
impl Proposer<'_> {
    fn in_rounds(
        &self,
        mut search: impl FnMut(Round) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        match self.chance(LIVE_FIRST) {
            true => search(Round::Live).or_else(|_| search(Round::Rest)),
            false => search(Round::Any),
        }
    }

    fn search_blocks<'s>(&'s self, round: Round, test: Test<'_, Block<'s>>) -> Result<(), Refusal> {
        let cx = self.cx();
        self.find_function(|function| {
            require(
                !(matches!(round, Round::Live) && cx.facts.is_livesafe(function)),
                OTHER_ROUND,
            )?;
            self.find(0..function.blocks().len(), |position| {
                let block = function.block_at(position).filter(|&block| round.takes(cx, block));
                test(block.or_refuse(OTHER_ROUND)?)
            })
        })
    }

    fn search_insts<'s>(&'s self, test: Test<'_, Inst<'s>>) -> Result<(), Refusal> {
        // Tiny blocks would otherwise get most of the attention.
        let mut passed_over = SmallVec::<[Block<'s>; 3]>::new();
        let fair = self.find_block(|block| {
            if passed_over.len() < 3 && !self.chance(10 * block.insts().len()) {
                passed_over.push(block);
                return Err(Refusal::new(OTHER_ROUND));
            }
            self.find(block.insts(), &mut *test)
        });
        fair.or_else(|_| {
            self.find(passed_over.iter(), |block| self.find(block.insts(), &mut *test))
        })
    }

    fn search_op<'s>(&'s self, op: Op, test: Test<'_, Inst<'s>>) -> Result<(), Refusal> {
        let insts = self.cx().module.insts_of(op);
        self.in_rounds(|round| self.find(insts.clone(), |inst| test(self.in_round(round, inst)?)))
    }

    fn search_opcodes<'s>(
        &'s self,
        wanted: &dyn Fn(Opcode) -> bool,
        test: Test<'_, Inst<'s>>,
    ) -> Result<(), Refusal> {
        self.in_rounds(|round| {
            self.find(self.cx().module.insts_by_opcode(), |(opcode, insts)| {
                require(insts.len() > 0 && wanted(opcode), "it has another opcode")?;
                let some = self.scatter(insts.len()).take(TRIES_PER_OPCODE);
                let mut some = some.filter_map(|n| insts.clone().nth(n));
                let is_accepted = |inst| {
                    self.look()
                        && Opcode::of(inst) == opcode
                        && self.in_round(round, inst).and_then(&mut *test).is_ok()
                };
                require(some.any(is_accepted), "none of them will do")
            })
        })
    }

    fn in_round<'s>(&'s self, round: Round, inst: Inst<'s>) -> Result<Inst<'s>, Refusal> {
        let takes =
            |block: Block<'_>| round.takes(self.cx(), block) && !block.function().is_opaque();
        inst.block().is_some_and(takes).then_some(inst).or_refuse(OTHER_ROUND)
    }

    fn search_operands<'s>(
        &'s self,
        test: Test<'_, (Use<'s>, Value<'s>, Inst<'s>)>,
    ) -> Result<(), Refusal> {
        let cx = self.cx();
        self.find_inst(|inst| {
            self.find(0..inst.operands.len(), |slot| {
                let operand = inst.id_at(slot).some().map(|_| inst.operand(slot));
                let operand = operand.or_refuse("it is a literal")?;
                test((operand, cx.replaceable(operand)?, insertion_point(cx, operand)?))
            })
        })
    }

    fn search_values<'s>(
        &'s self,
        point: Inst<'s>,
        test: Test<'_, Value<'s>>,
    ) -> Result<(), Refusal> {
        const NEAREST: usize = 128;
        let cx = self.cx();
        let function = point.function().or_refuse("the place is outside any function")?;
        let mut try_value = |def: Inst<'s>| {
            require(def.type_id() != Id::NONE, "it is a type")?;
            let is_for_all = !cx.is_workgroup_size(def) || cx.entry_points().nth(1).is_none();
            require(is_for_all, "another stage may not use it")?;
            test(cx.value(def)?)
        };
        let mut among = |local: bool| match local {
            true => {
                let mut locals = SmallVec::<[InstRef; NEAREST]>::new();
                let nearest = cx.flow(function).local_values(point).take(NEAREST);
                nearest.for_each(|def| locals.push(def.handle()));
                self.find(locals.iter(), |&def| try_value(cx.module.inst(def)))
            }
            false => self.find(cx.module.globals(), &mut try_value),
        };
        let local_first = self.chance(75);
        among(local_first).or_else(|_| among(!local_first))
    }
}

/// The last place where the value for an operand can be computed.
pub fn insertion_point<'m>(cx: Context<'m>, operand: Use<'m>) -> Result<Inst<'m>, Refusal> {
    let point = operand.point().or_refuse("the operand is outside any block")?;
    let block =
        point.block().filter(|&block| cx.is_reachable(block)).or_refuse("it is unreachable")?;
    cx.point_before(if point.op().is_terminator() { block.end() } else { point })
}
