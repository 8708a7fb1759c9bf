//! A switch as a list of cases that can be edited, and written back in a valid order.

use super::{
    divert_switch_value::divert,
    extent::{extent, reshapable},
    selector::{never_is, possible_values},
};
use crate::transform::prelude::*;

/// The most literals of a switch that is rewritten. It keeps searches among them cheap.
const MAX_LITERALS: usize = 256;

/// Proposals add no literal to a switch that has this many.
pub const ENOUGH_LITERALS: usize = 12;

/// The operands of an `OpSwitch`.
pub struct Cases<'m> {
    pub selector: Id,
    pub ty: Type<'m>,
    pub default: Id,
    pub listed: Vec<(u64, Id)>,
    /// Each case that falls through, and the case that it falls into.
    pub falls: Vec<(Id, Id)>,
}

impl<'m> Cases<'m> {
    /// Only a default.
    pub fn new(selector: Id, ty: Type<'m>, default: Id) -> Self {
        Cases { selector, ty, default, listed: Vec::new(), falls: Vec::new() }
    }

    /// Whether a value has a literal.
    pub fn lists(&self, value: u64) -> bool {
        self.listed.iter().any(|&(literal, _)| literal == value)
    }

    /// Where a value leads.
    pub fn target(&self, value: u64) -> Id {
        self.listed.iter().find(|case| case.0 == value).map_or(self.default, |case| case.1)
    }

    /// The literals of a target.
    pub fn literals(&self, target: Id) -> impl Iterator<Item = u64> + '_ {
        self.listed.iter().filter(move |case| case.1 == target).map(|case| case.0)
    }

    /// Lists one more literal.
    pub fn add(&mut self, literal: u64, target: Id) -> Result<(), Refusal> {
        let fits = Scalar::from_bits(self.ty, literal).bits() == literal;
        require(fits, "a literal is wider than the selector")?;
        require(self.listed.len() < MAX_LITERALS, "the switch has too many literals")?;
        require(!self.lists(literal), "a literal is listed already")?;
        self.listed.push((literal, target));
        Ok(())
    }

    /// Lists a literal that is never taken.
    pub fn add_spare(&mut self, cx: Context<'_>, literal: u64, target: Id) -> Result<(), Refusal> {
        self.add(literal, target)?;
        require(never_is(cx, self.selector, literal), "the selector may have that value")
    }

    /// The instruction. A run of fall-throughs is listed whole, where it is first named.
    pub fn instruction(&self) -> Instruction {
        let before = |case: &Id| self.falls.iter().find(|fall| fall.1 == *case).map(|fall| fall.0);
        let after = |case: &Id| self.falls.iter().find(|fall| fall.0 == *case).map(|fall| fall.1);
        let mut ordered: Vec<(u64, Id)> = Vec::new();
        for &(literal, target) in &self.listed {
            if before(&target).or(after(&target)).is_none() {
                ordered.push((literal, target));
            } else if !ordered.contains(&(literal, target)) {
                let first = std::iter::successors(Some(target), before).last();
                for case in std::iter::successors(first, after) {
                    ordered.extend(self.literals(case).map(|literal| (literal, case)));
                }
            }
        }
        let start = Instruction::new(Op::Switch).ids([self.selector, self.default]);
        ordered.into_iter().fold(start, |switch, (literal, target)| {
            switch.long_literal(Scalar::from_bits(self.ty, literal).words()).ids([target])
        })
    }
}

/// A switch without convergent instructions.
pub struct Switch<'m> {
    pub header: Block<'m>,
    pub merge: Block<'m>,
    /// The header and all inside.
    pub blocks: Vec<Block<'m>>,
    pub cases: Cases<'m>,
}

impl<'m> Switch<'m> {
    /// The switch that a block heads.
    pub fn at(cx: Context<'m>, label: impl Into<Id>) -> Result<Self, Refusal> {
        let header = reshapable(cx, label)?;
        let inst = header.terminator();
        let merge = header.merge_block().filter(|_| inst.op() == Op::Switch);
        let merge = merge.ok_or(Refusal::of(header, "heads no switch"))?;
        let selector = cx.value(inst.id_at(0))?.plain()?;
        let mut cases = Cases::new(selector.id(), selector.ty, inst.id_at(1));
        for (literal, target) in inst.cases() {
            cases.add(Scalar::from_bits(selector.ty, literal).bits(), target)?;
        }

        let flow = cx.flow(header.function());
        let starts: Vec<_> = header.successors().into_iter().filter(|&to| to != merge).collect();
        for &to in &starts {
            for from in to.predecessors() {
                let source = starts.iter().find(|&&case| flow.structurally_dominates(case, from));
                let Some(source) = source.filter(|&&case| case != to) else { continue };
                let fall = (source.id(), to.id());
                if !cases.falls.contains(&fall) {
                    // Only an unreachable edge can make fall-throughs fork or meet.
                    let forks = cases.falls.iter().any(|old| old.0 == fall.0 || old.1 == fall.1);
                    require(!forks, "the fall-throughs form no simple runs")?;
                    cases.falls.push(fall);
                }
            }
        }
        let blocks = extent(cx, header, merge);
        cx.solitary(&blocks)?;
        Ok(Switch { header, merge, blocks, cases })
    }
}

/// Searches the switches. It makes one if none will do, and now and then even if one would.
pub fn find_switch<T>(
    p: &mut Proposer<'_>,
    accept: impl for<'m> Fn(&'m Proposer<'_>, Switch<'m>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let find = |p: &Proposer<'_>| {
        p.find_block_with(Op::Switch, |header| accept(p, Switch::at(p.cx(), header)?))
    };
    p.find_or_make(find, |p| match p.chance(40) {
        true => ReplaceConditionalWithSwitch::propose(p),
        false => WrapRegionInSwitch::propose(p),
    })
}

/// Up to `count` distinct values, at least one, that have no literal.
pub fn unlisted_values(
    p: &Proposer<'_>,
    cases: &Cases<'_>,
    count: usize,
) -> Result<Vec<u64>, Refusal> {
    let mut values = Vec::new();
    for value in (0..4 * count + 4).map(|_| p.any_scalar(cases.ty).bits()) {
        if values.len() < count && !cases.lists(value) && !values.contains(&value) {
            values.push(value);
        }
    }
    (!values.is_empty()).then_some(values).or_refuse("no value is free")
}

/// Like [`unlisted_values`], but values that the selector never has, or is made not to have.
pub fn spare_values(p: &mut Proposer<'_>, header: Id, count: usize) -> Result<Vec<u64>, Refusal> {
    let cases = Switch::at(p.cx(), header)?.cases;
    let mut values = unlisted_values(p, &cases, count + 1)?;
    if let Some(possible) = possible_values(p.cx(), cases.selector) {
        values.retain(|value| !possible.contains(value));
        values.truncate(count);
    } else if let Some(to) = values.pop() {
        values.iter().try_for_each(|&from| divert(p, header, from, to))?;
    }
    (!values.is_empty()).then_some(values).or_refuse("no value is spare")
}

/// A switch on 1 or 2, in which `%a` falls into `%b`.
#[cfg(test)]
pub const SWITCH: &str = "
    %out = OpAccessChain %ptr_word %data %int_0 %int_0
    %x = OpLoad %int %out
    %low = OpSLessThan %bool %x %int_2
    %key = OpSelect %int %low %int_1 %int_2
    OpSelectionMerge %end None
    OpSwitch %key %other 1 %a 5 %b 6 %c 7 %c
    %a = OpLabel
    OpBranch %a2
    %a2 = OpLabel
    OpBranch %b
    %b = OpLabel
    OpBranch %end
    %c = OpLabel
    %y = OpIAdd %int %x %x
    OpBranch %c2
    %c2 = OpLabel
    OpStore %out %y
    OpBranch %end
    %other = OpLabel
    OpBranch %end
    %end = OpLabel
    %result = OpPhi %int %int_0 %b %y %c2 %int_3 %other
    OpReturn";
