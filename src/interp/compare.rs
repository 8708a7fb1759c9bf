//! Judges whether two runs agree.
//!
//! Only the expected side can excuse a difference. What the interpreter makes of the actual side
//! is one result that Vulkan permits for it, so if the source rules that out, the compiler is
//! wrong. Where both sides have a range, they differ only if the ranges are disjoint.

use super::{
    cell::{Number, Taint},
    entries::{Pairing, Unpaired},
    float::Range,
    interface::Place,
    outputs::{Outputs, Stage},
    region::{Loose, Region, Word},
    tally::Tally,
};
use std::{collections::BTreeSet, fmt};

/// How two runs' outputs relate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// Every word that the expected run defines has its bits in the actual one, or lies in its range.
    Equal,
    /// They differ only where the interpreter cannot tell what Vulkan permits; this says where.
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

/// Compares by entry point, binding, location and built-in, and counts what that could judge. A
/// word that `expected` leaves undefined or unwritten may be anything, and a buffer that one side
/// lacks is unchanged there.
pub fn compare(expected: &Outputs, actual: &Outputs) -> (Comparison, Tally) {
    let mut tally = Tally::default();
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
            return (Comparison::Different(difference), tally);
        }
        verdict = Comparison::Unsure(format!("{difference}, which could pair in several ways"));
    }
    for [wanted, found] in pairs {
        let worst = worst_difference(wanted, found, &mut tally);
        let Some((mut difference, is_certain)) = worst else { continue };
        difference.place = expected.locate(wanted, difference.place);
        if is_certain {
            return (Comparison::Different(difference), tally);
        } else if verdict == Comparison::Equal {
            verdict = Comparison::Unsure(format!("{difference}, which hinges on an inexact value"));
        }
    }
    (verdict, tally)
}

impl Outputs {
    /// How much of them a comparison could judge.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        self.stages.iter().for_each(|stage| _ = worst_difference(stage, stage, &mut tally));
        tally
    }
}

/// The first certain difference, or else the first that is not, and which of the two it is.
fn worst_difference(
    expected: &Stage,
    actual: &Stage,
    tally: &mut Tally,
) -> Option<(Difference, bool)> {
    let is_steered = expected.steering.is_inexact();
    if expected.discarded == Some(true) {
        *(if is_steered { &mut tally.steered } else { &mut tally.compared }) += 1;
    }
    let has_no_location = || {
        !expected.regions.iter().any(|(place, region)| {
            matches!(place, Place::Location(_))
                && region.words.iter().any(|word| word.defined().is_some())
        })
    };
    if expected.discarded != actual.discarded && !(actual.is_fate_guessed && has_no_location()) {
        let fate = |stage: &Stage| match stage.discarded {
            Some(true) => "a discarded fragment",
            Some(false) => "a kept fragment",
            None => "no fragment",
        };
        let difference = Difference::new("the stage".into(), fate(expected), fate(actual));
        return Some((difference, !is_steered));
    }
    let mut doubtful = None;
    for place in expected.regions.keys().chain(actual.regions.keys()).collect::<BTreeSet<_>>() {
        let (left, right) = (expected.regions.get(place), actual.regions.get(place));
        let (wanted, found) = (Side { own: left, other: right }, Side { own: right, other: left });
        for index in 0..left.or(right).map_or(0, |region| region.words.len()) {
            let (word, other) = (wanted.word(index), found.word(index));
            let is_known = !word.taint.is_inexact() && !other.taint.contains(Taint::UNKNOWN);
            let count = if word.taint.is_undefined() && !word.taint.is_inexact() {
                &mut tally.undefined
            } else if is_steered {
                &mut tally.steered
            } else if is_known {
                &mut tally.compared
            } else {
                &mut tally.unbounded
            };
            *count += u64::from(word.is_stored);
            let Some((wanted, found)) = mismatch(wanted, found, index) else { continue };
            let difference = || Difference::new(format!("word {index} of {place}"), wanted, found);
            if is_known && !is_steered {
                return Some((difference(), true));
            }
            doubtful.get_or_insert_with(|| (difference(), false));
        }
    }
    doubtful
}

/// One run's region at a place, which that run may lack.
#[derive(Clone, Copy)]
struct Side<'a> {
    own: Option<&'a Region>,
    other: Option<&'a Region>,
}

/// What a side has where the two differ.
#[derive(Clone, Copy)]
enum Held {
    Word(Word),
    Float { value: f64, number: Number, range: Range },
}

impl Side<'_> {
    fn word(self, index: usize) -> Word {
        let found = match self.own {
            Some(own) => own.words.get(index).copied(),
            None => self.other.and_then(|other| other.before.get(index)).copied().map(Word::exact),
        };
        found.unwrap_or(Word::UNWRITTEN)
    }

    fn floats_in(self, word: usize) -> impl Iterator<Item = Loose> {
        self.own.into_iter().flat_map(move |region| region.floats_in(word).copied())
    }

    /// The value and the range that it has in the place of a float.
    fn read(self, Loose { byte, number, .. }: Loose) -> (f64, Range) {
        let [low, high] = [0, 1].map(|nth| u64::from(self.word(byte / 4 + nth).bits));
        let value = number.decode((high << 32 | low) >> (8 * (byte % 4)));
        let own = self.floats_in(byte / 4).find(|it| (it.byte, it.number) == (byte, number));
        // A NaN or an infinity meets no bounded range.
        (value, own.map_or(Range { low: value, high: value }, |it| it.range))
    }
}

/// What each side has in a word, unless the actual one is within the expected one's leeway.
fn mismatch(expected: Side<'_>, actual: Side<'_>, index: usize) -> Option<(Held, Held)> {
    /// The sign bits of one float, or of two halves.
    const SIGNS: u32 = 0x8000_8000;
    let (wanted, found) = (expected.word(index), actual.word(index));
    let words = Some((Held::Word(wanted), Held::Word(found)));
    match (wanted.defined(), found.defined()) {
        (None, _) if wanted.taint.is_inexact() => return words,
        (None, _) => return None,
        (Some(_), None) => return words,
        (Some(a), Some(b)) if a == b => return None,
        _ => {}
    }
    // Zeros that are packed into an integer have no range, only a sign that is free.
    let signs = if (wanted.taint | found.taint).contains(Taint::ZERO_SIGN) { SIGNS } else { 0 };
    if (wanted.bits ^ found.bits) & !(wanted.loose | found.loose | signs) != 0 {
        return words;
    }
    // A result that owes nothing to floats has one right value, so it is no excuse that the
    // compiler has brought in rounding of its own.
    let is_integer = !wanted.taint.contains(Taint::FLOAT) && wanted.loose == 0;
    expected.floats_in(index).chain(actual.floats_in(index)).find_map(|float| {
        let [(a, ours), (b, theirs)] = [expected, actual].map(|side| side.read(float));
        let is_same = a == b || a.is_nan() && b.is_nan();
        let held = |value, range| Held::Float { value, number: float.number, range };
        (!is_same && (is_integer || !ours.meets(theirs))).then(|| (held(a, ours), held(b, theirs)))
    })
}

/// How one word of a region compares, unless it cannot be judged.
#[cfg(all(test, feature = "vulkan"))]
pub fn judge_word(expected: &Region, actual: &Region, index: usize) -> Option<Result<(), String>> {
    let [wanted, found] = [expected, actual].map(|region| Side { own: Some(region), other: None });
    if wanted.word(index).taint.intersects(Taint::UNKNOWN) {
        return None;
    }
    Some(mismatch(wanted, found, index).map_or(Ok(()), |(a, b)| Err(format!("{a}, not {b}"))))
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, number, Range { low, high }) = match *self {
            Held::Word(word) => return word.fmt(f),
            Held::Float { value, number, range } => (value, number, range),
        };
        match number.width {
            64 => write!(f, "double {value:?}")?,
            32 => write!(f, "{} (float {:?})", (value as f32).to_bits(), value as f32)?,
            _ => write!(f, "half {:?}", value as f32)?,
        }
        if low < high {
            write!(f, " [Vulkan permits {:?} to {:?}]", low as f32, high as f32)?;
        }
        Ok(())
    }
}
