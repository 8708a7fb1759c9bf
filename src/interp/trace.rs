//! What a run has done on its way: the steps, the kinds of their values, and what it compared.

use super::{
    cell::{Cell, Class, Number},
    interface::Place,
    ops::Value,
    program::{Decoded, Program},
};
use crate::ir::IdMap;
use spirv::GlslStd450Op as Glsl;
use std::collections::BTreeMap;

const MAX_TRACED_CELLS: u32 = 256;
const MAX_READS: usize = 4096;
const MAX_COMPARISONS: usize = 1024;

bitflags::bitflags! {
    /// What one step has given.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Seen: u8 {
        const RAN = 1;
        const FALSE = 1 << 1;
        const TRUE = 1 << 2;
        const ZERO = 1 << 3;
        const NEGATIVE = 1 << 4;
        const POSITIVE = 1 << 5;
        const LARGE = 1 << 6;
    }
}

impl Seen {
    /// The flags that tell of the path, and not only of a value.
    pub const PATH: Seen = Seen::RAN.union(Seen::FALSE).union(Seen::TRUE);

    fn of(cell: Cell, number: Number) -> Seen {
        match number.value(cell.bits) {
            _ if number.class == Class::Bool => {
                if cell.bits == 0 {
                    Seen::FALSE
                } else {
                    Seen::TRUE
                }
            }
            _ if matches!(number.class, Class::Other | Class::Address) => Seen::empty(),
            0.0 => Seen::ZERO,
            value if value.abs() > 30_000.0 => Seen::LARGE,
            ..0.0 => Seen::NEGATIVE,
            _ => Seen::POSITIVE,
        }
    }
}

/// The numbers that were read from the inputs, by place and first byte.
#[derive(Clone, Default)]
pub struct Reads(pub BTreeMap<(Place, u32), Number>);

impl Reads {
    pub fn add(&mut self, place: Place, byte: u32, number: Number) {
        if self.0.len() < MAX_READS {
            self.0.insert((place, byte), number);
        }
    }
}

/// Two values that a step has compared.
#[derive(Clone, Copy)]
pub struct Compared {
    pub step: usize,
    pub number: Number,
    pub bits: [u64; 2],
}

#[derive(Default)]
pub struct Trace {
    /// By step. Only those that define an id are followed.
    pub seen: Vec<Seen>,
    /// If wanted, the scalars that each id was first given, unless they are many.
    pub first_values: Option<IdMap<Vec<u64>>>,
    pub reads: Reads,
    /// The first comparison of each step.
    pub comparisons: Vec<Compared>,
}

impl Trace {
    pub fn new(program: &Program<'_>) -> Trace {
        Trace { seen: vec![Seen::empty(); program.steps.len()], ..Trace::default() }
    }

    /// Notes a step that has just run.
    pub fn after(&mut self, program: &Program<'_>, index: u32, cells: &[Cell]) {
        let (index, step) = (index as usize, &program.steps[index as usize]);
        let (result, is_first) = (Value::new(step.result, cells), self.seen[index].is_empty());
        let kinds = result.cells.iter().take(4).map(|&cell| Seen::of(cell, result.number));
        self.seen[index] |= Seen::RAN | kinds.collect();
        if !is_first {
            return;
        }
        if let Some(values) = &mut self.first_values
            && (1..=MAX_TRACED_CELLS).contains(&step.result.len)
        {
            values.insert(step.inst.id(), result.cells.iter().map(|cell| cell.bits).collect());
        }
        let chooses = |op: Glsl| {
            (Glsl::FMin as u32..=Glsl::SClamp as u32).contains(&(op as u32)) || op == Glsl::Step
        };
        if let [first, others @ ..] = program.args(step)
            && (result.number == Number::BOOL && first.number != Number::BOOL
                || step.glsl.is_some_and(chooses))
        {
            for other in others {
                let bits = [first, other].map(|&slot| Value::new(slot, cells).lane(0).bits);
                self.add(Compared { step: index, number: first.number, bits });
            }
        }
    }

    /// Notes the selector of an `OpSwitch`.
    pub fn switch(&mut self, (index, step): (u32, &Decoded<'_>), number: Number, selector: u64) {
        let index = index as usize;
        if std::mem::replace(&mut self.seen[index], Seen::RAN).is_empty() {
            for (case, _) in step.inst.cases() {
                self.add(Compared { step: index, number, bits: [selector, case & number.mask()] });
            }
        }
    }

    fn add(&mut self, compared: Compared) {
        let is_numeric =
            matches!(compared.number.class, Class::Signed | Class::Unsigned | Class::Float);
        if is_numeric && self.comparisons.len() < MAX_COMPARISONS {
            self.comparisons.push(compared);
        }
    }
}
