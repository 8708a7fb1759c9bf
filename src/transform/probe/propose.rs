//! Chooses a host and a setting, and keeps the parts that the interpreter can judge.

use super::{
    builder::{Part, Setting, Write, build},
    control, images,
    link::{first_free_location, handover, host_entry, may_compute_with, variables},
    memory, operations, stage,
    types::{BOOL, FLOAT, INT, Shape, UINT},
};
use crate::{
    analysis::Analyses,
    interp::{self, Binding, Inputs, PROBE_BINDINGS, PROBE_LOCATIONS},
    ir::{EntryPoint, Module},
    transform::prelude::*,
    verify::verify,
};
use spirv::{BuiltIn, ExecutionMode, ExecutionModel};
use std::ops::Range;

/// Each kind of part, with its weight and whether it is convergent.
const KINDS: &[(Write, usize, bool)] = &[
    (operations::write, 32, false),
    (operations::write_sweep, 15, false),
    (operations::write_specialised, 3, false),
    (memory::write, 15, false),
    (memory::write_atomics, 4, false),
    (control::write, 7, false),
    (images::write, 11, false),
    (stage::write_input, 4, false),
    (images::write_implicit, 6, true),
    (stage::write_derivative, 3, true),
    (stage::write_subgroup, 3, true),
];

/// Those of a probe that is handed a live value. It may be called in a loop, so they are short.
const LIVE_KINDS: &[(Write, usize, bool)] = &[(operations::write_live, 1, false)];

/// The percentage of probes that look for a live value.
const LIVE_PERCENT: usize = 30;

/// A probe takes no more parts once they come to so many words, counted one by one.
const MAX_WORDS: usize = 2400;
const MAX_PARTS: u32 = 8;

/// The most instructions that a part may run.
const MAX_STEPS: usize = 3000;

pub fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
    let cx = p.cx();
    let is_modelled = |entry: &EntryPoint<'_>| {
        use ExecutionModel::*;
        matches!(entry.model(), Some(GLCompute | Fragment | Vertex))
            && host_entry(cx, entry.inst().id_at(1)).is_ok()
    };
    let host = p.pick(cx.module.entry_points().filter(is_modelled)).ok().filter(|_| p.chance(88));
    let live = host.filter(|_| p.chance(LIVE_PERCENT)).and_then(|host| any_live(p, host).ok());
    let mut setting = setting(p, host);
    if let Some((shape, _)) = live {
        // The host may not reach the call, which would leave an output of the probe unwritten.
        (setting.live, setting.outputs) = (Some(shape), 0..0);
    }
    let kinds = if live.is_some() { LIVE_KINDS } else { KINDS };
    let (mut parts, mut size, wanted) = (Vec::new(), 0, p.between(1, MAX_PARTS) as usize);
    let mut first_alone = None;
    for _ in 0..3 * wanted {
        let lots = kinds.iter().flat_map(|kind| std::iter::repeat_n(kind, kind.1));
        let &(write, _, is_convergent) = p.pick(lots)?;
        let part = Part { write, is_convergent, seed: p.bits() };
        if let Some(words) = judged(&setting, &[part]) {
            size += words.len();
            parts.push(part);
            first_alone.get_or_insert(words);
        }
        if parts.len() == wanted || size >= MAX_WORDS {
            break;
        }
    }
    // Together they may need more room than there is.
    let word = (2..=parts.len()).rev().find_map(|count| judged(&setting, &parts[..count]));
    let word = word.or(first_alone).or_refuse("no part of a probe was defined")?;
    let (host_id, bound) = (host.map_or(0, |it| it.inst().id_at(1).get()), word[3]);
    let (fresh_id, live) = ((0..bound).map(|_| p.fresh()).collect(), live.map(|(_, live)| live));
    p.apply(AddProbe { word, fresh_id, host_id, live })
}

/// A value that the host computes, its type, and a place where it can be handed over.
fn any_live(p: &Proposer<'_>, host: EntryPoint<'_>) -> Result<(Shape, LiveValue), Refusal> {
    require(host.model() != Some(ExecutionModel::Vertex), "a vertex stores to outputs only")?;
    p.find_live_operand(|value, point| {
        let scalar = value.ty.scalar();
        let shape = match scalar.width() {
            _ if scalar.is_bool() => BOOL,
            Some(32) if scalar.is_float() => FLOAT,
            Some(32) if scalar.is_signed() => INT,
            Some(32) if scalar.is_int() => UINT,
            _ => return Err(Refusal::of(value.id(), "is no boolean or 32-bit number")),
        };
        let lanes = value.ty.lanes();
        require(value.ty.leaves() == lanes && value.def.block().is_some(), "it is not computed")?;
        let live = LiveValue { value_id: value.id().get(), insert_before: point.describe() };
        handover(p.cx(), &live, host).map(|_| (shape.times(lanes), live))
    })
}

/// The words of a probe, if its run is defined and all but a few of its results can be compared.
fn judged(setting: &Setting, parts: &[Part]) -> Option<Vec<u32>> {
    let words = build(setting, parts)?;
    let module = Module::from_words(&words).ok()?;
    debug_assert_eq!(
        verify(&module, &Analyses::default(), Default::default()),
        Ok(()),
        "{module:?}"
    );
    let outputs = interp::run_within(&module, &Inputs::default(), MAX_STEPS * parts.len()).ok()?;
    let tally = outputs.tally();
    (tally.compared > tally.unbounded
        && tally.undefined == 0
        && outputs.undefined().is_none()
        && !outputs.is_unsure())
    .then_some(words)
}

/// The longest run of the numbers that are kept for probes in which none is taken.
fn free(taken: impl Iterator<Item = u32>) -> Range<u32> {
    let mut edges = Vec::from_iter(taken.filter(|number| PROBE_BINDINGS.contains(number)));
    edges.extend([PROBE_BINDINGS.start - 1, PROBE_BINDINGS.end]);
    edges.sort_unstable();
    edges.windows(2).map(|pair| pair[0] + 1..pair[1]).max_by_key(Range::len).unwrap_or_default()
}

fn setting(p: &Proposer<'_>, host: Option<EntryPoint<'_>>) -> Setting {
    use ExecutionModel::*;
    let module = p.cx().module;
    let model = host.and_then(EntryPoint::model).unwrap_or(p.one_of([GLCompute, Fragment, Vertex]));
    let first_free = |class| host.map_or(0, |host| first_free_location(host, class));
    let is_resized =
        |def| module.decoration(def, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32);
    let width = match host {
        _ if module.globals().any(is_resized) => 1,
        Some(host) => host.mode(ExecutionMode::LocalSize).map_or(1, |mode| mode.word(2)),
        None => stage::LANES,
    };
    let other_width = |widths: &[(u32, Capability)]| match p.pick(widths) {
        Ok(&(width, needs)) if p.chance(9) && may_compute_with(p.cx(), needs) => width,
        _ => 32,
    };
    let bindings = variables(module).filter_map(|(variable, _)| Binding::of(variable).ok());
    Setting {
        version: module.version(),
        model,
        own_name: host.is_none().then(|| format!("probe{}", module.entry_points().count())),
        width,
        features: Features::all().iter().filter(|&feature| p.may_use(feature)).collect(),
        int_width: other_width(&[
            (64, Capability::Int64),
            (64, Capability::Int64),
            (16, Capability::Int16),
            (8, Capability::Int8),
        ]),
        float_width: other_width(&[
            (16, Capability::Float16),
            (16, Capability::Float16),
            (64, Capability::Float64),
        ]),
        is_unusual: p.chance(8),
        has_names: p.chance(35),
        bindings: free(bindings.map(|at| at.binding)),
        spec_ids: free(module.globals().filter_map(|it| module.decoration(it, Decoration::SpecId))),
        inputs: first_free(StorageClass::Input).max(PROBE_LOCATIONS.start)..PROBE_LOCATIONS.end,
        // Every device has this many output locations.
        outputs: first_free(StorageClass::Output)..if model == Vertex { 15 } else { 4 },
        may_push: variables(module).all(|(_, class)| class != StorageClass::PushConstant),
        live: None,
    }
}
