//! Checks recorded facts against a run.
//!
//! When a value is defined, it is compared with one synonym: the nearest that is available there.
//! That one was compared in its turn, so all the synonyms that are available together are linked,
//! and the work is linear in their number.

use super::{
    cell::{Cell, Taint},
    inputs::{Inputs, contradiction},
    limits::Fuel,
    ops::{Modifiers, Operation, Value},
    program::Program,
    shape::Slot,
    verdict::FalseFact,
};
use crate::{
    analysis::Analyses,
    facts::{Datum, Facts},
    ir::{Id, IdMap},
};
use smallvec::SmallVec;
use spirv::Op;

/// How many earlier members of a class are tried in the search for an available one.
const LOOK_BACK: usize = 32;

enum Check {
    Dead,
    Synonym([(Datum, Slot); 2]),
    Equation { id: Id, result: Slot, op: Op, operands: SmallVec<[Slot; 2]> },
}

pub struct FactChecks {
    /// By the step that they follow.
    checks: Vec<Vec<Check>>,
    /// Checks have fuel of their own, so that they never cost a run its verdict.
    fuel: Fuel,
    scratch: Vec<Cell>,
    /// The first fact that failed. The run goes on, since a race may yet excuse it.
    pub broken: Option<FalseFact>,
}

impl FactChecks {
    /// Plans the checks, and does those that need no run.
    pub fn new(
        program: &Program<'_>,
        analyses: &Analyses,
        inputs: &Inputs,
        facts: &Facts,
    ) -> Result<FactChecks, FalseFact> {
        if let Some(detail) = contradiction(&program.globals, inputs, facts) {
            return Err(FalseFact { kind: "a known uniform is false", detail });
        }
        let mut planner =
            Planner { program, analyses, steps: IdMap::default(), checks: Vec::new() };
        for (index, step) in program.steps.iter().enumerate() {
            let is_dead = step.op == Op::Label && facts.is_dead(step.inst);
            planner.checks.push(if is_dead { vec![Check::Dead] } else { Vec::new() });
            if facts.data_of(step.inst.id()).len() > 0 {
                planner.steps.insert(step.inst.id(), index);
            }
        }
        for datum in facts.related_data() {
            if facts.synonyms(datum).next() == Some(datum) {
                planner.class(facts.synonyms(datum))?;
            }
            for equation in facts.equations(datum.id).iter().filter(|_| datum.path.is_empty()) {
                planner.equation(datum.id, equation.op, &equation.operands);
            }
        }
        Ok(FactChecks {
            checks: planner.checks,
            fuel: Fuel::FULL,
            scratch: Vec::new(),
            broken: None,
        })
    }

    /// Does the checks for a step that has just run.
    pub fn after(&mut self, program: &Program<'_>, step: u32, cells: &[Cell]) {
        let (checks, fuel) = (&self.checks[step as usize], &mut self.fuel);
        let inst = program.steps[step as usize].inst;
        for check in checks {
            let cost = if let Check::Synonym([(_, slot), _]) = check { slot.len } else { 0 };
            if self.broken.is_some() || fuel.step(cost as usize).is_err() {
                return;
            }
            self.broken = match check {
                Check::Dead => Some(FalseFact {
                    kind: "a dead block is entered",
                    detail: format!("block {} runs", inst.id()),
                }),
                Check::Synonym(pair) => check_synonyms(pair, cells).err(),
                &Check::Equation { id, result, op, operands: ref args } => {
                    let (inst, shapes) = (inst.get(), &program.globals.shapes);
                    let modifiers = Modifiers::empty();
                    let operation =
                        Operation { op, glsl: None, modifiers, inst, args, result, cells, shapes };
                    self.scratch.clear();
                    let computed = operation.evaluate(&mut self.scratch).map(|()| &self.scratch);
                    let held = Value::new(result, cells).cells;
                    computed.ok().and_then(|computed| mismatch(held, computed)).map(
                        |(held, due)| {
                            let detail =
                                format!("{id} is {held:#x}, but its Op{op:?} gives {due:#x}");
                            FalseFact { kind: "an equation is false", detail }
                        },
                    )
                }
            };
        }
    }
}

/// The first bits that differ for a reason other than an undefined value or a NaN.
fn mismatch(a: &[Cell], b: &[Cell]) -> Option<(u64, u64)> {
    let counts =
        |a: &Cell, b: &Cell| !(a.taint | b.taint).intersects(Taint::UNDEFINED | Taint::NAN);
    a.iter().zip(b).find(|(a, b)| a.bits != b.bits && counts(a, b)).map(|(a, b)| (a.bits, b.bits))
}

fn check_synonyms(
    [(a, at_a), (b, at_b)]: &[(Datum, Slot); 2],
    cells: &[Cell],
) -> Result<(), FalseFact> {
    match mismatch(Value::new(*at_a, cells).cells, Value::new(*at_b, cells).cells) {
        None => Ok(()),
        Some((x, y)) => Err(FalseFact {
            kind: "a synonym is false",
            detail: format!("{a} holds {x:#x}, but its synonym {b} holds {y:#x}"),
        }),
    }
}

struct Planner<'a, 'm> {
    program: &'a Program<'m>,
    analyses: &'a Analyses,
    /// The step that defines each related id.
    steps: IdMap<usize>,
    checks: Vec<Vec<Check>>,
}

impl Planner<'_, '_> {
    fn slot(&self, datum: &Datum) -> Option<Slot> {
        let (whole, shapes) =
            (self.program.globals.slot(datum.id).ok()?, &self.program.globals.shapes);
        let (offset, shape) = shapes.walk(whole.shape, datum.path.iter().copied())?;
        let (len, number) = (shapes[shape].cells, shapes[shape].number);
        Some(Slot { at: whole.at + offset, len, shape, number })
    }

    /// Whether the step `earlier`, or a global if there is none, has a current value at step `here`.
    fn is_available(&self, earlier: Option<usize>, here: usize) -> bool {
        let Some(earlier) = earlier else { return true };
        let [def, point] = [earlier, here].map(|step| self.program.steps[step].inst);
        match point.function() {
            function if function != def.function() || earlier > here => false,
            _ if earlier == here || def.op() == Op::FunctionParameter => true,
            function => function.is_some_and(|f| self.analyses.flow(f).is_available(def, point)),
        }
    }

    fn class<'f>(&mut self, class: impl Iterator<Item = &'f Datum>) -> Result<(), FalseFact> {
        let located =
            |datum: &'f Datum| Some((self.steps.get(&datum.id).copied(), datum, self.slot(datum)?));
        // Globals come first, and a block comes after those that dominate it.
        let mut members: Vec<_> = class.filter_map(located).collect();
        members.sort_by_key(|&(step, ..)| step);
        for (index, &(step, datum, slot)) in members.iter().enumerate().skip(1) {
            let mut candidates = members[..index].iter().rev().take(LOOK_BACK).chain(&members[..1]);
            let partner =
                candidates.find(|other| step.is_none_or(|here| self.is_available(other.0, here)));
            let Some(&(_, other, other_slot)) = partner else { continue };
            let pair = [(datum.clone(), slot), (other.clone(), other_slot)];
            match step {
                Some(step) => self.checks[step].push(Check::Synonym(pair)),
                None => check_synonyms(&pair, &self.program.globals.cells)?,
            }
        }
        Ok(())
    }

    /// Plans a check where the last of an equation's ids is defined, if the others are available there.
    fn equation(&mut self, id: Id, op: Op, operands: &[Id]) -> Option<()> {
        let steps = operands.iter().chain([&id]).map(|id| self.steps.get(id).copied());
        let last = steps.clone().max()??;
        steps.clone().all(|step| self.is_available(step, last)).then_some(())?;
        let slot = |id: &Id| self.program.globals.slot(*id).ok();
        let (result, operands) = (slot(&id)?, operands.iter().map(slot).collect::<Option<_>>()?);
        self.checks[last].push(Check::Equation { id, result, op, operands });
        Some(())
    }
}
