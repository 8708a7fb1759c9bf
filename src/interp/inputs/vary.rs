//! Makes other inputs from some that have been run, by changing the numbers that the run read.

use super::{
    Inputs,
    bytes::{get, put},
};
use crate::{
    interp::{
        cell::{Class, Number},
        interface::Place,
        program::Program,
        seating::is_of_subgroups,
        team::is_subgroup_op,
        trace::{Compared, Seen, Trace},
    },
    ir::OpClass,
};
use rand_pcg::{Pcg32, rand_core::Rng};
use spirv::{BuiltIn, Op};

/// A number in the inputs: its place, its first byte and its type.
type Site = (Place, u32, Number);

/// Where new integers come from.
#[derive(Clone, Copy)]
enum Integers {
    Kept,
    Small,
    SmallSigned,
    Extreme,
    Random,
}

/// Where new floats come from.
#[derive(Clone, Copy)]
enum Floats {
    Kept,
    /// Anywhere from one number to another.
    Between(f64, f64),
    /// Small multiples of a quarter, whose sums and products are exact.
    Quarters,
    Extreme,
}

const EXTREME_FLOATS: [f64; 10] = [0.0, 1.0, 0.5, 2.5, 1e-4, 255.0, 1e4, 16_777_216.0, 3e9, 1e30];

/// The interpreter and the Vulkan runner can draw any pixel below this, on both axes.
const FRAME_SIDE: u32 = 256;

pub struct Variation<'a, 'm> {
    pub program: &'a Program<'m>,
    pub inputs: Inputs,
    /// The run of those inputs.
    pub trace: &'a Trace,
    /// What each step has given in any run so far, if that is known.
    pub seen: &'a [Seen],
    pub is_free: &'a dyn Fn(Place, u32) -> bool,
    pub rng: &'a mut Pcg32,
}

impl Variation<'_, '_> {
    pub fn make(mut self) -> Inputs {
        let sites = self.sites();
        if self.trace.comparisons.is_empty() || self.below(5) < 3 {
            self.scatter(&sites);
            self.vary_builtins();
            self.vary_slopes();
        } else {
            (0..=self.below(2)).for_each(|_| self.close_gap(&sites));
        }
        self.inputs
    }

    fn below(&mut self, limit: usize) -> usize {
        self.rng.next_u32() as usize % limit
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * f64::from(self.rng.next_u32()) / f64::from(u32::MAX)
    }

    fn sites(&self) -> Vec<Site> {
        let read = self.trace.reads.0.iter().map(|(&(place, byte), &number)| (place, byte, number));
        let ports = self.program.globals.interface.ports.iter();
        let ports =
            ports.filter(|port| !port.is_output && matches!(port.place, Place::Location(_)));
        let all = read.chain(ports.map(|port| (port.place, 4 * port.word, port.number)));
        all.filter(|&(place, byte, number)| {
            number != Number::ADDRESS && (self.is_free)(place, byte)
        })
        .collect()
    }

    fn get(&self, (place, byte, number): Site) -> Option<u64> {
        get(self.inputs.words(place)?, byte as usize, number)
    }

    fn set(&mut self, (place, byte, number): Site, bits: u64) {
        if let Some(words) = self.inputs.places.get_mut(&place) {
            put(words, byte as usize, number, bits);
        }
    }

    /// Gives some of the numbers new values of one theme.
    fn scatter(&mut self, sites: &[Site]) {
        use {Floats::Between, Integers::*};
        let integers = self.pick(&[Kept, Kept, Small, SmallSigned, SmallSigned, Extreme, Random]);
        let spans =
            [Between(0.05, 1.0), Between(-1.0, 1.0), Between(-1.0, 1.0), Between(-8.0, 8.0)];
        let span = self.pick(&spans);
        let floats =
            self.pick(&[span, span, span, Floats::Kept, Floats::Quarters, Floats::Extreme]);
        // Few numbers change if most changes would take the shader out of bounds.
        let shares = [0, 1].map(|_| self.pick(&[1, 1, 2, 8]).min(sites.len().max(1)));
        for &site @ (_, _, number) in sites {
            let is_float = number.class == Class::Float;
            let bits =
                if is_float { self.float(floats, number) } else { self.integer(integers, number) };
            if let Some(bits) = bits
                && self.below(shares[usize::from(is_float)]) == 0
            {
                self.set(site, bits);
            }
        }
    }

    fn integer(&mut self, theme: Integers, number: Number) -> Option<u64> {
        let (width, top) = (u64::from(number.width), 1u64 << (number.width - 1));
        Some(match theme {
            Integers::Kept => return None,
            Integers::Small => self.below(4) as u64,
            Integers::SmallSigned => (self.below(25) as u64).wrapping_sub(12),
            Integers::Extreme => self.pick(&[
                0,
                1,
                u64::MAX,
                top,
                top - 1,
                top + 1,
                width - 1,
                255,
                256,
                1 << (width / 2),
            ]),
            Integers::Random => self.rng.next_u64(),
        })
    }

    fn float(&mut self, theme: Floats, number: Number) -> Option<u64> {
        let value = match theme {
            Floats::Kept => return None,
            Floats::Between(low, high) => self.between(low, high),
            Floats::Quarters => (self.below(25) as f64 - 12.0) / 4.0,
            Floats::Extreme if number.preserves_specials && self.below(3) == 0 => {
                self.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0])
            }
            Floats::Extreme => {
                let largest = if number.width == 16 { 65504.0 } else { f64::MAX };
                self.pick(&EXTREME_FLOATS).min(largest) * self.pick(&[1.0, -1.0]) + 0.0
            }
        };
        Some(number.encode(value))
    }

    /// Moves a number so that one side of a comparison lands on the other side, or next to it.
    fn close_gap(&mut self, sites: &[Site]) {
        let has_both =
            |it: &&Compared| self.seen.get(it.step).is_some_and(|seen| seen.contains(Seen::PATH));
        let one_sided: Vec<_> =
            self.trace.comparisons.iter().filter(|it| !has_both(it)).copied().collect();
        let all = &self.trace.comparisons;
        let Compared { number, bits, .. } =
            self.pick(if one_sided.is_empty() { all } else { &one_sided });
        let is_float = number.class == Class::Float;
        let alike: Vec<_> = sites
            .iter()
            .copied()
            .filter(|site| (site.2.class == Class::Float) == is_float)
            .collect();
        // A number that is compared as it is read is the likeliest to matter.
        let holds = |site: &Site, side: usize| {
            site.2.width == number.width && self.get(*site) == Some(bits[side])
        };
        let both = |site: &Site| [(*site, 0), (*site, 1)];
        let mut moves: Vec<_> =
            alike.iter().flat_map(both).filter(|(site, side)| holds(site, *side)).collect();
        if moves.is_empty() || self.below(4) == 0 {
            moves = alike.iter().flat_map(both).collect();
        }
        if moves.is_empty() {
            return;
        }
        let ((site, side), nudge) = (self.pick(&moves), self.pick(&[-1, 0, 1]));
        let (old, own) = (self.get(site).unwrap_or(0), site.2);
        let new = if is_float {
            let (from, to) = (number.decode(bits[side]), number.decode(bits[1 - side]));
            let beside = to + f64::from(nudge) * (to.abs() + 1.0) / 32.0;
            let moved = own.encode(own.decode(old) + beside - from);
            if own.decode(moved).is_finite() { moved } else { old }
        } else {
            let gap = number.signed(bits[1 - side]).wrapping_sub(number.signed(bits[side]));
            old.wrapping_add_signed(gap.wrapping_add(nudge.into()))
        };
        self.set(site, new);
    }

    fn vary_builtins(&mut self) {
        let Program { globals, steps, .. } = self.program;
        let inputs = globals.interface.ports.iter().filter(|port| !port.is_output);
        let reads = |test: &dyn Fn(BuiltIn) -> bool| {
            inputs
                .clone()
                .any(|port| matches!(port.place, Place::BuiltIn(builtin) if test(builtin)))
        };
        let has = |test: fn(Op) -> bool| steps.iter().any(|step| step.meets && test(step.op));
        let has_subgroups = has(is_subgroup_op) || reads(&is_of_subgroups);
        let centre = |at: usize| (at as f32 + 0.5).to_bits();
        let pixel = [0; 2].map(|_| {
            let side = self.pick(&[4, 16, FRAME_SIDE as usize]);
            centre(self.below(side))
        });
        let depth = (self.between(0.05, 0.95) as f32).to_bits();
        let choices = [
            (
                BuiltIn::FragCoord,
                has(Op::takes_derivatives),
                vec![pixel[0], pixel[1], depth, 1f32.to_bits()],
            ),
            (BuiltIn::FrontFacing, false, vec![self.below(2) as u32]),
            (BuiltIn::VertexIndex, false, vec![self.below(8) as u32]),
            (BuiltIn::InstanceIndex, false, vec![self.below(4) as u32]),
            // In subgroups of one, only a barrier for the whole workgroup orders anything.
            (
                BuiltIn::SubgroupSize,
                has_subgroups || has(|op| op == Op::ControlBarrier),
                vec![if has_subgroups { self.pick(&[1, 4, 8, 16, 64]) } else { 1 }],
            ),
        ];
        for (builtin, matters, words) in choices {
            let place = Place::BuiltIn(builtin);
            if (matters || reads(&|read| read == builtin))
                && (self.is_free)(place, 0)
                && self.below(4) > 0
            {
                self.inputs.places.insert(place, words);
            }
        }
    }

    /// Lets the interpolated inputs change across the quad, by up to a few texels of an image.
    fn vary_slopes(&mut self) {
        let Program { globals, steps, .. } = self.program;
        if !steps.iter().any(|step| step.meets && step.op.takes_derivatives()) {
            return;
        }
        let steepest = self.pick(&[0.02, 0.1, 0.3]);
        for port in
            globals.interface.ports.iter().filter(|port| !port.is_output && port.is_interpolated())
        {
            if let Place::Location(location) = port.place
                && (self.is_free)(port.place, 4 * port.word)
            {
                let slopes = [0; 2].map(|_| port.number.encode(self.between(-steepest, steepest)));
                for (words, bits) in
                    self.inputs.slopes.entry(location).or_default().iter_mut().zip(slopes)
                {
                    put(words, 4 * port.word as usize, port.number, bits);
                }
            }
        }
    }
}
