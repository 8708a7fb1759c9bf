//! Checks the inputs that were given, and adds the rest so that the shader runs if it can.

use super::{
    Inputs, InputsError,
    bytes::{contradiction, locate, put},
    explore::{Explorer, Merit},
    made_up::{Integers, Recipe},
};
use crate::{
    facts::Facts,
    interp::{globals::Globals, interface::Place, program::Program},
    ir::Module,
};
use std::collections::BTreeSet;

/// What is tried in turn when the plain recipe leaves a shader undefined or too slow.
const OTHER_RECIPES: [Recipe; 6] = [
    Recipe { integers: Integers::All(1), ..Recipe::PLAIN },
    Recipe { integers: Integers::All(0), ..Recipe::PLAIN },
    Recipe { integers: Integers::Addresses, ..Recipe::PLAIN },
    Recipe { elements: 4096, ..Recipe::PLAIN },
    Recipe { integers: Integers::All(1), elements: 65_536 },
    Recipe { integers: Integers::All(1), elements: 4 },
];

impl Inputs {
    /// Checks these inputs against a module and its facts, and adds what they lack.
    pub fn complete(mut self, module: &Module, facts: &Facts) -> Result<Inputs, InputsError> {
        let globals = Globals::new(module, &self);
        self.check_lengths(module, &globals)?;
        self.clear_for_probes(&globals);
        let filled = |recipe| self.filled(recipe, module, &globals, facts);
        let plain = filled(Recipe::PLAIN);
        if let Some(detail) = contradiction(&globals, &plain, facts) {
            return Err(InputsError::ContradictFact(detail));
        }
        let program = (plain != self).then(|| Program::new(module, &plain).ok()).flatten();
        let Some(program) = program else { return Ok(plain) };

        let known = facts.uniforms().iter();
        let known = known.filter_map(|it| locate(&globals, it.variable, &it.element.index));
        let known: BTreeSet<_> = known.map(|(place, byte, _)| (place, byte as u32)).collect();
        let is_free = |place: Place, byte: u32| {
            !self.places.contains_key(&place) && !known.contains(&(place, byte))
        };
        let mut explorer = Explorer::new(&program, plain, 0);
        let mut others = OTHER_RECIPES.into_iter();
        while explorer.best().merit < Merit::Defined && explorer.may_go_on() {
            match others.next() {
                Some(recipe) => explorer.add(filled(recipe)),
                None => explorer.vary_best(&is_free),
            }
        }
        Ok(explorer.into_best())
    }

    /// Whether they hold all that a module reads, and agree with its facts.
    pub fn is_complete(&self, module: &Module, facts: &Facts) -> bool {
        let globals = Globals::new(module, self);
        self.check_lengths(module, &globals).is_ok()
            && contradiction(&globals, self, facts).is_none()
            && Recipe::PLAIN.make_up(module, self).is_empty()
    }

    fn filled(&self, recipe: Recipe, module: &Module, globals: &Globals, facts: &Facts) -> Inputs {
        let mut made = recipe.make_up(module, self);
        for known in facts.uniforms() {
            if let Some((place, byte, number)) =
                locate(globals, known.variable, &known.element.index)
                && let Some(words) = made.get_mut(&place)
            {
                put(words, byte, number, known.bits);
            }
        }
        let mut filled = self.clone();
        filled.places.append(&mut made);
        filled
    }

    fn check_lengths(&self, module: &Module, globals: &Globals) -> Result<(), InputsError> {
        let check = |place: &dyn ToString, words: Option<&[u32]>, needed| match words {
            Some(words) if words.len() < needed => {
                Err(InputsError::TooShort { place: place.to_string(), given: words.len(), needed })
            }
            _ => Ok(()),
        };
        for constant in module.globals() {
            let needed = constant.ty().and_then(|ty| ty.width()).unwrap_or(1).div_ceil(32) as usize;
            let id = constant.id();
            let name = format_args!("specialisation constant {id}");
            check(&name, self.specialisation(constant), needed)?;
        }
        let given = |place| self.places.get(&place).map(Vec::as_slice);
        for buffer in &globals.interface.buffers {
            check(&buffer.place, given(buffer.place), buffer.words)?;
        }
        // From the back, so that the error has the whole length.
        for port in globals.interface.ports.iter().rev().filter(|port| !port.is_output) {
            check(&port.place, given(port.place), port.word as usize + port.number.words())?;
        }
        Ok(())
    }
}
