//! Finding a site. Each search visits candidates in scattered order and stops at the first that
//! its test accepts, so it costs little when many would do.

use super::Proposer;
use crate::transform::prelude::*;
use smallvec::SmallVec;

/// How often in a hundred a search tries the shader's own live code before the rest.
const LIVE_FIRST: usize = 80;

impl Proposer<'_> {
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
        mut accept: impl FnMut(Block<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let facts = self.cx().facts;
        let is_live =
            |block: Block<'_>| !facts.is_dead(block) && !facts.is_livesafe(block.function());
        let mut search = |wanted: Option<bool>| {
            self.find_function(|function| {
                self.find(0..function.blocks().len(), |position| {
                    let block = function
                        .block_at(position)
                        .filter(|&b| wanted.is_none_or(|live| is_live(b) == live));
                    accept(block.or_refuse("it is for another round")?)
                })
            })
        };
        match self.chance(LIVE_FIRST) {
            true => search(Some(true)).or_else(|_| search(Some(false))),
            false => search(None),
        }
    }

    /// Searches the instructions in blocks.
    pub(in crate::transform) fn find_inst<'s, T>(
        &'s self,
        mut accept: impl FnMut(Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        // Tiny blocks would otherwise get most of the attention.
        let mut passed_over = SmallVec::<[Block<'s>; 3]>::new();
        let fair = self.find_block(|block| {
            if passed_over.len() < 3 && !self.chance(10 * block.insts().len()) {
                passed_over.push(block);
                return Err(Refusal::new("it is for another round"));
            }
            self.find(block.insts(), &mut accept)
        });
        fair.or_else(|_| {
            self.find(passed_over.iter(), |block| self.find(block.insts(), &mut accept))
        })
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
        let cx = self.cx();
        self.find_inst(|inst| {
            self.find(0..inst.operands.len(), |slot| {
                let operand = inst.operands[slot]
                    .id()
                    .map(|_| inst.operand(slot))
                    .or_refuse("it is a literal")?;
                let value = cx.replaceable(operand)?;
                accept(operand, value, insertion_point(cx, operand)?)
            })
        })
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
        mut accept: impl FnMut(Value<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        const NEAREST: usize = 200;
        let cx = self.cx();
        let function = point.function().or_refuse("the place is outside any function")?;
        let mut among = |local: bool| match local {
            true => {
                let mut locals = Vec::with_capacity(NEAREST);
                cx.flow(function)
                    .local_values(point)
                    .take(NEAREST)
                    .for_each(|def| locals.push(def.handle()));
                self.find(locals.iter(), |&def| accept(cx.value(cx.module.inst(def))?))
            }
            false => self.find(cx.module.globals(), |def| accept(cx.value(def)?)),
        };
        let local_first = self.chance(75);
        among(local_first).or_else(|_| among(!local_first))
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

    /// Makes live code depend on a new value: points a use of one of its synonyms at it, or at a
    /// part extracted from it. A value that nothing uses tests little.
    pub(in crate::transform) fn put_to_use(&mut self, id: impl Into<Id>) -> Result<(), Refusal> {
        let cx = self.cx();
        let new = cx.value(id)?;
        let (path, operand, point) = self.find(cx.facts.data_of(new.id()), |datum| {
            let ty = datum.ty(cx.module).or_refuse("the part is gone")?;
            self.find(cx.facts.synonyms(datum), |old| {
                require(old.path.is_empty() && old.id != new.id(), "it is no other whole value")?;
                self.find(cx.module.uses(old.id), |operand| {
                    let point = insertion_point(cx, operand)?;
                    new.available_at(point)?;
                    require(cx.is_live(operand), "nothing depends on it")?;
                    cx.replaceable(operand)?.accepts_type(operand, ty)?;
                    Ok((datum.path.to_vec(), operand.handle(), point.handle()))
                })
            })
        })?;

        let mut synonym = new.id();
        if !path.is_empty() {
            let (composite_id, instruction_to_insert_before) =
                (synonym.get(), cx.module.inst(point).describe());
            synonym = self.define(|fresh_id| CompositeExtract {
                instruction_to_insert_before,
                fresh_id,
                composite_id,
                index: path,
            })?;
        }
        let id_use_descriptor = self.cx().module.operand(operand).describe();
        self.apply(ReplaceIdWithSynonym { id_use_descriptor, synonymous_id: synonym.get() })
    }
}

/// The last place where the value for an operand can be computed.
pub fn insertion_point<'m>(cx: Context<'m>, operand: Use<'m>) -> Result<Inst<'m>, Refusal> {
    let point = operand.point().or_refuse("the operand is outside any block")?;
    let block =
        point.block().filter(|&block| cx.is_reachable(block)).or_refuse("it is unreachable")?;
    cx.point_before(if point.op().is_terminator() { block.end() } else { point })
}
