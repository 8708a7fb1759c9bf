//! Where the invocations of an entry point sit, and what their stage inputs hold there.

use super::{
    Leeway,
    cell::{Cell, Number, Taint},
    float::Real,
    inputs::Inputs,
    interface::{Place, Port},
    limits::MAX_INVOCATIONS,
    machine::{Invocation, Seat},
    memory::{Agent, Who},
    program::Program,
    team::{Formation, is_subgroup_op},
    verdict::Fault,
};
use crate::ir::EntryPoint;
use spirv::{BuiltIn, ExecutionMode, ExecutionModel, Op};

/// Vulkan asks the arithmetic of rasterisation to be right to about one part in 10^5.
const INTERPOLATION_ERROR: f64 = 1.0 / 65536.0;

/// A primitive's corners, and the origin of its plane, may be so many pixels away.
const PRIMITIVE_SIDE: f64 = 256.0;

/// The invocations of one entry point. A group is a workgroup, a quad, or one vertex.
pub struct Seating<'a> {
    inputs: &'a Inputs,
    leeway: Leeway,
    is_fragment: bool,
    /// Whether each four invocations of a workgroup are a square, and not a row.
    has_square_quads: bool,
    groups: [u32; 3],
    size: [u32; 3],
    /// Where in its quad the first pixel of the frame is.
    corner: [u32; 2],
    subgroup_size: u32,
    pub formation: Formation,
}

/// Whether the fragments of a quad could do different things.
pub fn tells_pixels_apart(program: &Program<'_>, inputs: &Inputs) -> bool {
    use BuiltIn::*;
    let differs = |port: &Port| match port.place {
        _ if port.is_output => false,
        Place::BuiltIn(FragCoord | HelperInvocation | PointCoord | SampleMask) => true,
        Place::BuiltIn(builtin) => is_of_subgroups(builtin),
        place => inputs.slopes(place).is_some(),
    };
    let asks = |op| op == Op::IsHelperInvocationEXT || is_subgroup_op(op);
    program.globals.interface.ports.iter().any(differs)
        || program.steps.iter().any(|it| asks(it.op))
}

/// Whether a built-in depends on how a device makes subgroups.
pub fn is_of_subgroups(builtin: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(builtin, SubgroupSize | SubgroupLocalInvocationId | SubgroupId | NumSubgroups)
        || (SubgroupEqMask as u32..=SubgroupLtMask as u32).contains(&(builtin as u32))
}

/// Whether a built-in's value follows from an invocation's seat, whatever the inputs say.
pub fn is_computed(builtin: BuiltIn) -> bool {
    use BuiltIn::*;
    is_of_subgroups(builtin)
        || matches!(builtin, NumWorkgroups | WorkgroupSize | WorkgroupId)
        || matches!(builtin, LocalInvocationId | LocalInvocationIndex | GlobalInvocationId)
}

fn volume([x, y, z]: [u32; 3]) -> u32 {
    x * y * z
}

fn split(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}

impl<'a> Seating<'a> {
    pub fn new(
        program: &Program<'_>,
        entry: EntryPoint<'_>,
        inputs: &'a Inputs,
        leeway: Leeway,
    ) -> Result<Self, Fault> {
        let is_fragment = entry.model() == Some(ExecutionModel::Fragment);
        let (frame, corner) = (inputs.frame(), inputs.pixel().map(|at| at % 2));
        let is_flat = is_fragment
            && frame == [1, 1]
            && (program.ranks.is_empty() || !tells_pixels_apart(program, inputs));
        let (groups, size) = match entry.model() {
            Some(ExecutionModel::GLCompute) => {
                (inputs.groups(), program.globals.workgroup_size(entry)?)
            }
            _ if is_fragment && !is_flat => {
                let [x, y] = [0, 1].map(|axis| (corner[axis] + frame[axis]).div_ceil(2));
                ([x, y, 1], [2, 2, 1])
            }
            _ => ([1; 3], [1; 3]),
        };
        // A zero must not hide a factor that overflows elsewhere.
        let total =
            groups.iter().chain(&size).fold(1u64, |n, &by| n.saturating_mul(by.max(1).into()));
        if total > MAX_INVOCATIONS {
            return Err(Fault::TooLarge("the number of invocations"));
        }
        let has_square_quads = entry.mode(ExecutionMode::DerivativeGroupQuadsKHR).is_some()
            && size[..2].iter().all(|side| side % 2 == 0);
        let needs_quads = is_fragment
            || has_square_quads
            || entry.mode(ExecutionMode::DerivativeGroupLinearKHR).is_some();
        let subgroup_size = inputs.subgroup_size()?.max(if needs_quads { 4 } else { 1 });
        let formation = Formation { subgroup_size: subgroup_size as usize, is_flat };
        Ok(Seating {
            inputs,
            leeway,
            is_fragment,
            has_square_quads,
            groups,
            size,
            corner,
            subgroup_size,
            formation,
        })
    }

    pub fn groups(&self) -> u32 {
        volume(self.groups)
    }

    /// Whether more than one invocation can store.
    pub fn is_shared(&self) -> bool {
        match self.is_fragment {
            true => self.inputs.frame() != [1, 1],
            false => self.groups() * volume(self.size) > 1,
        }
    }

    /// The fresh invocations of a group.
    pub fn members(&self, group: u32) -> impl Iterator<Item = Invocation> {
        let first = group * volume(self.size);
        (0..volume(self.size)).map(move |number| {
            let seat = self.seat(group, number);
            let subgroup = first + number / self.subgroup_size;
            let who = Who { group, subgroup, invocation: first + number };
            Invocation::new(seat, Agent::new(who, seat.is_helper))
        })
    }

    fn seat(&self, group: u32, number: u32) -> Seat {
        let (lane, subgroup_size) = (number % self.subgroup_size, self.subgroup_size);
        let mut seat = Seat { index: number, lane, subgroup_size, ..Seat::default() };
        let in_quad = [number & 1, number >> 1 & 1];
        if self.formation.is_flat {
            seat.lane = self.corner[0] + 2 * self.corner[1];
        } else if self.is_fragment {
            let (quad, frame) = (split(group, self.groups), self.inputs.frame());
            seat.offset = [0, 1].map(|i| (2 * quad[i] + in_quad[i]) as i32 - self.corner[i] as i32);
            seat.is_helper = (0..2).any(|i| !(0..frame[i] as i32).contains(&seat.offset[i]));
        } else if self.has_square_quads {
            let (quad, across) = (number / 4, self.size[0] / 2);
            let [x, y] = [2 * (quad % across) + in_quad[0], 2 * (quad / across) + in_quad[1]];
            seat.index = x + y * self.size[0];
        }
        seat
    }

    /// What an invocation reads from a stage input.
    pub fn input(&self, port: &Port, it: &Invocation) -> Cell {
        let computed = match port.place {
            Place::BuiltIn(builtin) => self.builtin(builtin, it),
            _ => None,
        };
        let words = computed.as_ref().map(|all| &all[..]).or(self.inputs.words(port.place));
        let mut number = port.number;
        // Interpolation need not preserve anything.
        number.preserves_specials &= !self.is_fragment;
        let read = |words: &[u32]| number.read_words(words.get(port.word as usize..)?);
        let Some(cell) = words.and_then(read) else { return Cell::UNKNOWN };
        match port.place {
            Place::BuiltIn(builtin) if is_of_subgroups(builtin) => {
                cell.tainted(Taint::INEXACT.when(self.leeway == Leeway::Any))
            }
            Place::BuiltIn(BuiltIn::FragCoord) if port.word < 2 => {
                let moved =
                    number.decode(cell.bits) + f64::from(it.seat.offset[port.word as usize]);
                number.cell(number.encode(moved), Taint::empty())
            }
            Place::BuiltIn(BuiltIn::FragCoord) => self.interpolated(cell, number, [0.0; 2], it),
            place if self.is_fragment && port.is_interpolated() => {
                let slope = |words: &Vec<u32>| read(words).map_or(0.0, |it| number.decode(it.bits));
                let slopes = self.inputs.slopes(place).map(|both| both.each_ref().map(slope));
                self.interpolated(cell, number, slopes.unwrap_or_default(), it)
            }
            _ => cell,
        }
    }

    /// A value at the first pixel, moved to an invocation's.
    fn interpolated(&self, first: Cell, number: Number, slopes: [f64; 2], it: &Invocation) -> Cell {
        let change: f64 = (0..2).map(|axis| slopes[axis] * f64::from(it.seat.offset[axis])).sum();
        let cell = match change {
            0.0 => first,
            _ => number.cell(number.encode(number.decode(first.bits) + change), Taint::empty()),
        };
        if self.leeway == Leeway::Shared {
            return cell;
        }
        let real = Real::of(cell, number);
        let largest = real.value.abs() + PRIMITIVE_SIDE * (slopes[0].abs() + slopes[1].abs());
        let range = real.permitted().widened(largest * INTERPOLATION_ERROR);
        real.within(real.value, range).cell()
    }

    /// The words of a built-in that tells invocations apart.
    fn builtin(&self, builtin: BuiltIn, it: &Invocation) -> Option<[u32; 4]> {
        let (Seat { index, lane, is_helper, .. }, who) = (it.seat, it.agent.who);
        let (group, local) = (split(who.group, self.groups), split(index, self.size));
        let first_lanes = |count: u32| u128::MAX.checked_shr(128 - count).unwrap_or(0);
        let lanes = |from: u32, to: u32| {
            Some([0, 32, 64, 96].map(|at| ((first_lanes(to) & !first_lanes(from)) >> at) as u32))
        };
        let [x, y, z] = match builtin {
            BuiltIn::NumWorkgroups => self.groups,
            BuiltIn::WorkgroupSize => self.size,
            BuiltIn::WorkgroupId => group,
            BuiltIn::LocalInvocationId => local,
            BuiltIn::LocalInvocationIndex => [index; 3],
            BuiltIn::GlobalInvocationId => [0, 1, 2].map(|i| group[i] * self.size[i] + local[i]),
            BuiltIn::HelperInvocation if is_helper => [1; 3],
            BuiltIn::SampleMask if is_helper => [0; 3],
            BuiltIn::SubgroupSize => [self.subgroup_size; 3],
            BuiltIn::SubgroupLocalInvocationId => [lane; 3],
            BuiltIn::SubgroupId => [who.subgroup - who.group * volume(self.size); 3],
            BuiltIn::NumSubgroups => [volume(self.size).div_ceil(self.subgroup_size); 3],
            BuiltIn::SubgroupEqMask => return lanes(lane, lane + 1),
            BuiltIn::SubgroupGeMask => return lanes(lane, self.subgroup_size),
            BuiltIn::SubgroupGtMask => return lanes(lane + 1, self.subgroup_size),
            BuiltIn::SubgroupLeMask => return lanes(0, lane + 1),
            BuiltIn::SubgroupLtMask => return lanes(0, lane),
            _ => return None,
        };
        Some([x, y, z, 0])
    }
}
