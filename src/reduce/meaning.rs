//! Keeps a reproducer defined, since a compiler may do anything with one that is not.

use crate::{
    interp::{self, Inputs, NoVerdict, Outputs},
    transform::Shader,
};
use serde::{Deserialize, Serialize};

/// The limits on steps that a module is tried with.
const STEPS: [usize; 5] = [1 << 11, 1 << 13, 1 << 15, 1 << 17, usize::MAX];

/// How far the interpreter vouches for a module, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Meaning {
    /// It is undefined, or may never end.
    #[default]
    Doubtful,
    /// The interpreter cannot say.
    Unknown,
    /// It gives outputs, and nothing undefined is stored to them.
    Defined,
}

impl Meaning {
    fn of(run: &Result<Outputs, NoVerdict>) -> Meaning {
        match run {
            Ok(outputs) if outputs.undefined().is_none() => Meaning::Defined,
            Ok(_)
            | Err(NoVerdict::Undefined(_) | NoVerdict::OutOfFuel(_) | NoVerdict::Endless(_)) => {
                Meaning::Doubtful
            }
            Err(_) => Meaning::Unknown,
        }
    }
}

/// What the smaller forms of a module must live up to. The default asks nothing, and runs nothing.
#[derive(Clone, Copy, Default)]
pub struct Standard {
    pub meaning: Meaning,
    /// The instructions that a candidate may run. Many loop for ever, and would take most of the
    /// time.
    pub steps: usize,
}

impl Standard {
    /// As defined as this shader, and not much slower.
    pub fn of(shader: &Shader, inputs: &Inputs) -> Standard {
        let ends_within = |steps: usize| match interp::run_within(shader.module(), inputs, steps) {
            Err(NoVerdict::OutOfFuel(_)) => None,
            run => {
                // The last limit is no limit, so there the run itself is the measure.
                let taken = run.as_ref().ok().filter(|_| steps == usize::MAX).map(|it| it.steps);
                let steps = taken.unwrap_or(steps).saturating_mul(2);
                Some(Standard { meaning: Meaning::of(&run), steps })
            }
        };
        STEPS.into_iter().find_map(ends_within).unwrap_or_default()
    }

    /// The run of a candidate that meets the standard.
    pub fn run(self, shader: &Shader, inputs: &Inputs) -> Option<Result<Outputs, NoVerdict>> {
        Some(interp::run_within(shader.module(), inputs, self.steps))
            .filter(|run| Meaning::of(run) >= self.meaning)
    }
}
