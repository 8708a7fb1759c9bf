//! Makes a sequence or a module smaller while a given test holds.

mod budget;
mod inputs;
mod meaning;
mod module;
mod rarity;
mod sequence;

pub use budget::Budget;
pub use meaning::{Meaning, Standard};
pub use module::{Draft, Reducer, is_used, renumbered, users};
pub use rarity::{Rarity, rarity};
pub use sequence::{Shrinker, Variant, replay};

use crate::{execute::Validation, interp::Inputs, known::Traits, transform::Shader};
use rarity::adds_rare_trait;

/// A small module that a test accepts.
pub struct Reduction {
    /// The module.
    pub shader: Shader,
    /// What it runs on.
    pub inputs: Inputs,
    /// What spirv-val says of it.
    pub validation: Validation,
}

/// Reduces a module and then its inputs. Each call of the test is paid from the budget.
pub fn reduce(
    variant: &Shader,
    inputs: &Inputs,
    budget: &Budget<'_>,
    test: &dyn Fn(&Shader, &Inputs) -> bool,
) -> Reduction {
    let traits = |shader: &Shader| Traits::of(shader.module(), shader.analyses());
    // Facts speak of the ids and the meaning that reduction gives up.
    let (start, before) = (variant.clone().with_facts(Default::default()), traits(variant));
    let search = |is_wanted: &dyn Fn(&Shader) -> bool| {
        let mut test = |shader: &Shader| {
            !adds_rare_trait(&traits(shader), &before)
                && budget.spend()
                && test(shader, inputs)
                && is_wanted(shader)
        };
        let reduced = Reducer::new(start.clone(), budget, &mut test).module();
        (Validation::of(reduced.module()), reduced)
    };
    let (mut validation, mut shader) = search(&|_| true);
    let is_rejected = |shader: &Shader| Validation::of(shader.module()).is_rejection();
    // `verify` is not all of spirv-val, so on the rare disagreement spirv-val checks every step.
    if validation.is_rejection() && !is_rejected(variant) {
        (validation, shader) = search(&|shader| !is_rejected(shader));
    }
    let listed = inputs.listing_probes(shader.module());
    let inputs =
        inputs::trim(&shader, &listed, &mut |inputs| budget.spend() && test(&shader, inputs));
    Reduction { shader, inputs, validation }
}
