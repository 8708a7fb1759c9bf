//! Judges whether two runs agree.

use super::{
    cell::Taint,
    entries::{Pairing, Unpaired},
    outputs::{Outputs, Region, Stage, Word},
};
use std::{collections::BTreeSet, fmt};

/// How two runs' outputs relate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// Every word that the expected run defines has the same bits in the actual one.
    Equal,
    /// They differ only where Vulkan allows it or the interpreter cannot tell; this says where.
    Unsure(String),
    /// They differ where they must not.
    Different(Difference),
}

/// The first place where two runs disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    place: String,
    expected: String,
    actual: String,
}

impl Difference {
    fn new(place: String, expected: impl ToString, actual: impl ToString) -> Difference {
        Difference { place, expected: expected.to_string(), actual: actual.to_string() }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: expected {}, actual {}", self.place, self.expected, self.actual)
    }
}

/// Compares by entry point, binding, location and built-in. A word that `expected` leaves undefined
/// or unwritten may be anything, and a buffer that one side lacks is unchanged there.
pub fn compare(expected: &Outputs, actual: &Outputs) -> Comparison {
    let Pairing { pairs, unpaired } = Pairing::of(&expected.stages, &actual.stages);
    let mut verdict = Comparison::Equal;
    for Unpaired { kind, names: [wanted, found] } in unpaired {
        let list = |names: &[&str]| match names {
            [] => "none".into(),
            _ => format!("`{}`", names.join("`, `")),
        };
        let place = format!("the {kind} entry points that have no partner");
        let difference = Difference::new(place, list(&wanted), list(&found));
        if wanted.len() != found.len() {
            return Comparison::Different(difference);
        }
        verdict = Comparison::Unsure(format!("{difference}, which could pair in several ways"));
    }
    for [wanted, found] in pairs {
        let Some((mut difference, is_certain)) = worst_difference(wanted, found) else { continue };
        difference.place = expected.locate(wanted, difference.place);
        if is_certain {
            return Comparison::Different(difference);
        } else if verdict == Comparison::Equal {
            verdict = Comparison::Unsure(format!("{difference}, which hinges on an inexact value"));
        }
    }
    verdict
}

/// The first certain difference, or else the first that is not, and which of the two it is.
fn worst_difference(expected: &Stage, actual: &Stage) -> Option<(Difference, bool)> {
    if expected.discarded != actual.discarded {
        let fate = |stage: &Stage| match stage.discarded {
            Some(true) => "a discarded fragment",
            Some(false) => "a kept fragment",
            None => "no fragment",
        };
        let difference = Difference::new("the stage".into(), fate(expected), fate(actual));
        return Some((difference, !is_excused(expected.steering, actual.steering)));
    }
    let mut doubtful = None;
    for place in expected.regions.keys().chain(actual.regions.keys()).collect::<BTreeSet<_>>() {
        let (left, right) = (expected.regions.get(place), actual.regions.get(place));
        let len = left.or(right).map_or(0, |region| region.words.len());
        for index in 0..len {
            let (wanted, found) = (word(left, right, index), word(right, left, index));
            let steering = [expected.steering, actual.steering];
            let Some(is_certain) = differs(wanted, found, steering) else { continue };
            let difference = || Difference::new(format!("word {index} of {place}"), wanted, found);
            if is_certain {
                return Some((difference(), true));
            }
            doubtful.get_or_insert_with(|| (difference(), false));
        }
    }
    doubtful
}

/// A word of one side's region, which that side may lack.
fn word(own: Option<&Region>, other: Option<&Region>, index: usize) -> Word {
    let found = match own {
        Some(own) => own.words.get(index).copied(),
        None => other.and_then(|other| other.before.get(index)).copied().map(Word::exact),
    };
    found.unwrap_or(Word::UNWRITTEN)
}

/// Whether a difference is certain, if there is one.
fn differs(expected: Word, actual: Word, steering: [Taint; 2]) -> Option<bool> {
    /// The sign bits of one float, or of two halves.
    const SIGNS: u32 = 0x8000_8000;
    let may_be_signs = (expected.taint | actual.taint).contains(Taint::ZERO_SIGN);
    let is_excused = is_excused(expected.taint | steering[0], actual.taint | steering[1]);
    match (expected.defined(), actual.defined()) {
        (None, _) => expected.taint.is_inexact().then_some(false),
        (Some(_), None) => Some(!is_excused && !actual.taint.is_inexact()),
        (Some(a), Some(b)) if a == b => None,
        (Some(a), Some(b)) if may_be_signs && (a ^ b) & !SIGNS == 0 => Some(false),
        _ => Some(!is_excused),
    }
}

/// Whether two results that depend on this much may differ. A result that owes nothing to floats
/// has one right value, so it is no excuse that the other side brought in rounding of its own.
fn is_excused(expected: Taint, actual: Taint) -> bool {
    expected.is_inexact() || (expected.contains(Taint::FLOAT) && actual.is_inexact())
}
