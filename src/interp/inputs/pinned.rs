//! What probes read. A step can add a probe to any variant, so these words are in every set of
//! inputs without being listed. Stored Cases count on them, so they never change.

use super::Inputs;
use crate::{
    interp::{
        globals::Globals,
        interface::{Binding, Place},
    },
    ir::Module,
};
use std::ops::Range;

/// The bindings that are kept for probes. WebGPU has four sets of 1,000.
pub const PROBE_SET: u32 = 3;
pub const PROBE_BINDINGS: Range<u32> = 700..900;

/// The input locations that have words for probes, unless the inputs give others.
pub const PROBE_LOCATIONS: Range<u32> = 8..16;

/// As floats they are 0.25, -0.5, 0.75 and so on: all different, and exact in sums.
pub static PROBE_WORDS: [u32; 128] = {
    let (mut words, mut index) = ([0; 128], 0);
    while index < words.len() {
        let quarters = (index + 1) as f32;
        words[index] = (if index % 2 == 0 { quarters } else { -quarters } / 4.0).to_bits();
        index += 1;
    }
    words
};

/// The word from which a probe computes its indices, and a bit that takes each out of bounds.
pub const INDEX_WORD: usize = 1;
const STRAY_BIT: u32 = 64;

/// The word from which a probe computes operands of `OpSRem`. Its complement makes them negative.
pub const SIGN_WORD: usize = 2;

impl Binding {
    pub fn is_for_probes(self) -> bool {
        self.set == PROBE_SET && PROBE_BINDINGS.contains(&self.binding)
    }
}

/// The words at a place that the inputs do not list.
pub(super) fn words(place: Place) -> Option<&'static [u32]> {
    match place {
        Place::Buffer(at, _) if at.is_for_probes() => Some(&PROBE_WORDS),
        Place::PushConstants => Some(&PROBE_WORDS),
        Place::Location(at) if PROBE_LOCATIONS.contains(&at) => {
            PROBE_WORDS.get(4 * at as usize..)?.get(..4)
        }
        _ => None,
    }
}

fn places_of(globals: &Globals) -> impl Iterator<Item = Place> {
    let ports = globals.interface.ports.iter().filter(|port| !port.is_output);
    globals.interface.buffers.iter().map(|buffer| buffer.place).chain(ports.map(|port| port.place))
}

impl Inputs {
    /// These inputs, with the words that a module's probes read written out.
    #[must_use]
    pub fn listing_probes(&self, module: &Module) -> Inputs {
        let mut listed = self.clone();
        for place in places_of(&Globals::new(module, self)) {
            if let Some(words) = words(place) {
                listed.places.entry(place).or_insert_with(|| words.to_vec());
            }
        }
        listed
    }

    /// These inputs, changed so that the indices of a module's probes are out of bounds. None if it
    /// has no probe.
    pub fn straying_in_probes(&self, module: &Module) -> Option<Inputs> {
        self.flipped_in_probes(module, INDEX_WORD, STRAY_BIT)
    }

    /// These inputs with maintenance8, changed so that a module's probes take remainders of negative
    /// numbers. None if it has no such probe.
    pub fn with_negative_remainders(&self, module: &Module) -> Option<Inputs> {
        module.insts_of(spirv::Op::SRem).next()?;
        Some(Inputs { maintenance8: true, ..self.flipped_in_probes(module, SIGN_WORD, u32::MAX)? })
    }

    fn flipped_in_probes(&self, module: &Module, word: usize, bits: u32) -> Option<Inputs> {
        let variables = module.globals().filter(|global| global.op() == spirv::Op::Variable);
        let bindings =
            variables.filter_map(|it| Binding::of(it).ok()).filter(|at| at.is_for_probes());
        let mut flipped = None;
        for place in bindings.map(|at| Place::Buffer(at, 0)) {
            let mut words = self.words(place)?.to_vec();
            *words.get_mut(word)? ^= bits;
            flipped.get_or_insert_with(|| self.clone()).set_words(place, words);
        }
        flipped
    }

    /// Drops the push constants and locations that a module does not read, and that a probe would.
    pub(super) fn clear_for_probes(&mut self, globals: &Globals) {
        let used: Vec<_> = places_of(globals).collect();
        self.places.retain(|place, _| {
            matches!(place, Place::Buffer(..)) || words(*place).is_none() || used.contains(place)
        });
    }
}
