//! Grows a corpus file of the `naga` target into about the largest input that the mutator can make,
//! for measuring how long one input can take.
//!
//! `cargo run --release --example largest_input -- SEED.case OUT.case`
//!
//! Each round keeps the mutant whose new steps are largest, of those that pass every check. So the
//! module grows early, and every later step is judged at full size with no check turned off.

use arbitrary::{Arbitrary, Unstructured};
use spirv_morph::{Harness, Input};
use std::{cmp::Reverse, env, error::Error, fs};

const MAX_LEN: usize = 65536;
/// Few mutants of a large input grow, so a round may have none.
const MAX_BARREN_ROUNDS: u32 = 20;
const MUTANTS_PER_ROUND: usize = 40;

/// The mutator's limit, and the bytes that are kept free for each step up to it.
const MAX_STEPS: usize = 48;
const ROOM_PER_STEP: usize = 200;

fn input(bytes: &[u8]) -> arbitrary::Result<Input> {
    Input::arbitrary_take_rest(Unstructured::new(bytes))
}

fn steps(bytes: &[u8]) -> usize {
    input(bytes).map_or(0, |input| format!("{input:?}").matches("\nstep ").count())
}

/// `Case on seed NAME`. Some mutants start on another seed.
fn title(bytes: &[u8]) -> Option<String> {
    format!("{:?}", input(bytes).ok()?).split(',').next().map(str::to_owned)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, from, to] = &env::args_os().collect::<Vec<_>>()[..] else {
        return Err("usage: largest_input SEED.case OUT.case".into());
    };
    let (mut harness, mut best) = (Harness::naga(), fs::read(from)?);
    let start = title(&best);
    let (mut seeds, mut barren) = (0.., 0);
    while barren < MAX_BARREN_ROUNDS {
        let (size, count) = (best.len(), steps(&best));
        let mutate = |seed| {
            let mut data = best.clone();
            data.resize(MAX_LEN, 0);
            let size = harness.mutate(&mut data, size, MAX_LEN, seed);
            data.truncate(size);
            (steps(&data), data)
        };
        let mut mutants: Vec<_> = seeds.by_ref().take(MUTANTS_PER_ROUND).map(mutate).collect();
        mutants.retain(|(steps, data)| {
            *steps > count
                && title(data) == start
                && data.len() + MAX_STEPS.saturating_sub(*steps) * ROOM_PER_STEP <= MAX_LEN
        });
        mutants.sort_by_key(|(steps, data)| {
            Reverse(data.len().saturating_sub(size) / (steps - count))
        });
        let mut mutants = mutants.into_iter().map(|(_, data)| data);
        match mutants.find(|data| input(data).is_ok_and(|input| harness.run(&input))) {
            Some(data) => (best, barren) = (data, 0),
            None => barren += 1,
        }
        fs::write(to, &best)?;
    }
    Ok(())
}
