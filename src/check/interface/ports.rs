//! Compares the stage inputs and outputs of two entry points.

use super::{Change, Usage};
use crate::interp::{Place, Port, Qualifiers};
use spirv::{BuiltIn, ExecutionModel};

/// The port among some that has the place and direction of another.
fn partner<'a>(ports: &'a [Port], of: &Port) -> Option<&'a Port> {
    ports.iter().find(|it| (it.is_output, it.place, it.word) == (of.is_output, of.place, of.word))
}

fn describe(port: &Port) -> String {
    let direction = if port.is_output { "output" } else { "input" };
    format!("component {} of the {direction} at {}", port.word, port.place)
}

pub fn compare([source, output]: &[Usage<'_>; 2]) -> Result<(), Change> {
    let is_fragment = source.entry.model() == Some(ExecutionModel::Fragment);
    if !is_fragment && source.entry.model() != Some(ExecutionModel::Vertex) {
        return Ok(());
    }
    let lost = source.used.iter().find(|it| it.is_output && partner(&output.ports, it).is_none());
    for new in output.used.iter().filter(|port| partner(&source.ports, port).is_none()) {
        match (new.place, lost) {
            (Place::BuiltIn(BuiltIn::PointSize), _) => {}
            (Place::BuiltIn(_), _) if !new.is_output => {}
            (_, _) if !new.is_output => {
                return Err(Change::new("an input is added", describe(new)));
            }
            (_, Some(lost)) => {
                let detail =
                    format_args!("{} is gone, and {} is new", describe(lost), describe(new));
                return Err(Change::new("an output is moved", detail));
            }
            (Place::BuiltIn(_), None) => {
                return Err(Change::new("a built-in output is added", describe(new)));
            }
            // The next stage ignores an output that it does not read.
            (_, None) => {}
        }
    }
    for old in &source.used {
        if let Some(new) = partner(&output.used, old) {
            compare_one(old, new, is_fragment)?;
        }
    }
    Ok(())
}

pub fn compare_qualifiers(
    source: &Usage<'_>,
    in_text: impl Fn(&Port) -> Option<Qualifiers>,
) -> Result<(), Change> {
    let is_fragment = source.entry.model() == Some(ExecutionModel::Fragment);
    source.used.iter().try_for_each(|old| {
        let mut new = *old;
        new.qualifiers = in_text(old).unwrap_or(old.qualifiers);
        compare_one(old, &new, is_fragment)
    })
}

fn compare_one(old: &Port, new: &Port, is_fragment: bool) -> Result<(), Change> {
    let is_builtin = matches!(old.place, Place::BuiltIn(_));
    let [before, after] = [old, new].map(|port| (port.number.class, port.number.width));
    if !is_builtin && before != after {
        let detail = format_args!("{} was {before:?}, and is {after:?}", describe(old));
        return Err(Change::new("a type is changed", detail));
    }
    // Only a fragment's inputs say how to interpolate, and Flat leaves nothing else to say.
    let observed = |port: &Port| match (is_fragment, port.is_output) {
        (true, false) if is_builtin => Qualifiers::empty(),
        (true, false) if port.qualifiers.contains(Qualifiers::FLAT) => Qualifiers::FLAT,
        (true, false) => port.qualifiers - Qualifiers::INVARIANT,
        (false, true) => port.qualifiers & old.qualifiers & Qualifiers::INVARIANT,
        _ => Qualifiers::empty(),
    };
    let (before, after) = (observed(old), observed(new));
    let changed =
        Qualifiers::DECORATIONS.into_iter().find(|&(flag, _)| (before ^ after).contains(flag));
    changed.map_or(Ok(()), |(flag, decoration)| {
        let how = if before.contains(flag) { "lost" } else { "added" };
        Err(Change::new(format_args!("{decoration:?} is {how}"), describe(old)))
    })
}
