//! Compares what a pipeline sees of two modules, apart from the results of a run.
//!
//! Only a change that a pipeline could observe counts. A compiler may drop what is not used, and
//! add a built-in input, a PointSize or a Flat that Vulkan requires.

mod modes;
mod non_uniform;
mod ports;
mod resources;
mod usage;

use super::Rejection;
use crate::{
    interp::{EntryName, NoVerdict, Port, Program, Qualifiers, pair_entry_points},
    ir::EntryPoint,
};
use usage::Usage;

/// A change. Its kind has nothing particular to one module, and its detail says where it is.
struct Change {
    kind: String,
    detail: String,
}

impl Change {
    fn new(kind: impl ToString, detail: impl ToString) -> Change {
        Change { kind: kind.to_string(), detail: detail.to_string() }
    }
}

impl From<NoVerdict> for Rejection {
    fn from(stop: NoVerdict) -> Rejection {
        Rejection::Unsupported(stop.kind())
    }
}

fn failure(Change { kind, detail }: Change) -> Rejection {
    let message = format!("the compiler's output has another interface: {kind}: {detail}");
    Rejection::Error { kind, message }
}

/// Fails with the first change from a source to a compiler's output.
pub fn compare(source: &Program<'_>, output: &Program<'_>) -> Result<(), Rejection> {
    let interfaces = [source.interface()?, output.interface()?];
    resources::compare(interfaces).map_err(failure)?;
    non_uniform::compare([source.module, output.module]).map_err(failure)?;
    let pairs = pair_entry_points(source.module, output.module);
    if pairs.is_empty() {
        return Err(Rejection::Unsupported("no entry point has a partner".into()));
    }
    pairs.into_iter().try_for_each(|entries| compare_entry_points([source, output], entries))
}

/// Compares how the inputs and outputs of a source's entry point are qualified with what a text says.
pub fn compare_qualifiers(
    source: &Program<'_>,
    entry: EntryPoint<'_>,
    in_text: impl Fn(&Port) -> Option<Qualifiers>,
) -> Result<(), Rejection> {
    ports::compare_qualifiers(&Usage::of(entry, source.interface()?), in_text).map_err(failure)
}

/// [`compare`] for one entry point, without the resources.
pub fn compare_entry_points(
    [source, output]: [&Program<'_>; 2],
    entries: [EntryPoint<'_>; 2],
) -> Result<(), Rejection> {
    let interfaces = [source.interface()?, output.interface()?];
    let usages = [0, 1].map(|side| Usage::of(entries[side], interfaces[side]));
    let sizes = [source.workgroup_size(entries[0]).ok(), output.workgroup_size(entries[1]).ok()];
    let compared = ports::compare(&usages).and_then(|()| modes::compare(&usages, sizes));
    let name = EntryName::from(entries[0]);
    compared
        .map_err(|it| failure(Change::new(it.kind, format_args!("{}, in the {name}", it.detail))))
}
