//! Compares the execution modes of two entry points.

use super::{Change, Usage};
use crate::{
    interp::Place,
    ir::{EntryPoint, Section},
};
use spirv::{BuiltIn, ExecutionMode, ExecutionMode::*, Op};

/// A mode with its literals.
type Mode = (ExecutionMode, Vec<u32>);

/// The modes of an entry point, but for those whose operands are ids.
fn modes(entry: EntryPoint<'_>) -> Vec<Mode> {
    let all = entry.inst().module().section(Section::ExecutionModes);
    let own = all.filter(|it| it.op() == Op::ExecutionMode && it.id_at(0) == entry.inst().id_at(1));
    own.filter_map(|it| Some((ExecutionMode::from_u32(it.word(1))?, it.words_from(2).collect())))
        .collect()
}

pub fn compare(
    [source, output]: &[Usage<'_>; 2],
    sizes: [Option<[u32; 3]>; 2],
) -> Result<(), Change> {
    if let [Some(before), Some(after)] = sizes
        && before != after
    {
        return Err(Change::new(
            "the workgroup size is changed",
            format_args!("from {before:?} to {after:?}"),
        ));
    }
    let writes = |usage: &Usage<'_>, builtin| {
        usage.used.iter().any(|port| port.is_output && port.place == Place::BuiltIn(builtin))
    };
    let writes_depth = || writes(source, BuiltIn::FragDepth) && writes(output, BuiltIn::FragDepth);
    let is_observed = |mode: ExecutionMode, is_lost: bool| match mode {
        LocalSize | LocalSizeHint => false,
        // The order of the tests and the shader shows only if one can change what the other sees.
        EarlyFragmentTests => {
            source.has_effects() || writes_depth() || writes(source, BuiltIn::SampleMask)
        }
        DepthReplacing => is_lost && writes_depth(),
        // These are promises. To drop one is safe, and to make one is not.
        DepthGreater | DepthLess | DepthUnchanged => !is_lost && writes_depth(),
        // These are demands. To add one only narrows what a device may do.
        DenormPreserve
        | DenormFlushToZero
        | SignedZeroInfNanPreserve
        | RoundingModeRTE
        | RoundingModeRTZ
        | MaximallyReconvergesKHR
        | SubgroupUniformControlFlowKHR => is_lost,
        _ => true,
    };
    let (before, after) = (modes(source.entry), modes(output.entry));
    let lost = before.iter().filter(|mode| !after.contains(mode)).map(|mode| (mode, true));
    let added = after.iter().filter(|mode| !before.contains(mode)).map(|mode| (mode, false));
    match lost.chain(added).find(|&((mode, _), is_lost)| is_observed(*mode, is_lost)) {
        Some(((mode, literals), is_lost)) => {
            let how = if is_lost { "lost" } else { "added" };
            let literals: String = literals.iter().map(|word| format!(" {word}")).collect();
            Err(Change::new(
                format_args!("{mode:?} is {how}"),
                format_args!("the execution mode {mode:?}{literals}"),
            ))
        }
        None => Ok(()),
    }
}
