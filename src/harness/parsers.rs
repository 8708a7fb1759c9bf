//! The `parsers` target: raw bytes as each kind of file that spirv-morph reads.

use super::abort::abort;
use crate::{
    case::{Input, Seed},
    check::Finding,
    facts::Facts,
    format,
    generate::Generator,
    interp::{self, Inputs},
    ir::Module,
    panics::catch_panic,
    session::token,
    transform::{Replay, Rules, Shader},
};

/// The seed that facts, inputs and sequences are tried on. `scripts/corpus` makes sequences for it.
const SUBJECT: &str = "stack_machine";

thread_local! {
    static LOADED: Option<(Shader, Inputs)> =
        Seed::named(SUBJECT).and_then(|seed| seed.load().ok());
}

/// Reads bytes as a module, as facts, as inputs, as a sequence and as a Case, and uses whatever
/// they turn out to be. If that panics or breaks a module, prints the report and aborts the process.
pub fn parse_anything(bytes: &[u8]) {
    if let Err(finding) = check(bytes) {
        abort(&token(&finding.signature.to_string()), &finding.signature, &finding);
    }
}

pub(super) fn check(bytes: &[u8]) -> Result<(), Box<Finding>> {
    let outcome = catch_panic(|| {
        Input::from_bytes(bytes);
        as_module(bytes)?;
        LOADED.with(|loaded| {
            let (seed, inputs) = loaded
                .as_ref()
                .ok_or_else(|| Finding::ours("parsers", "the seed is missing", SUBJECT))?;
            as_facts_and_inputs(bytes, seed, inputs);
            as_sequence(bytes, seed)
        })
    });
    outcome.unwrap_or_else(|panic| Err(Finding::our_panic("parsers", &panic).into()))
}

fn verify(shader: &Shader) -> Result<(), Box<Finding>> {
    shader.verify().map_err(|invalid| Finding::invalid_variant(&invalid).into())
}

fn as_module(bytes: &[u8]) -> Result<(), Box<Finding>> {
    let Ok(module) = Module::from_bytes(bytes) else { return Ok(()) };
    let Ok(mut shader) = Shader::new(module, Default::default()) else { return Ok(()) };
    if shader.module().to_bytes() != bytes {
        return Err(Finding::ours(
            "parsers",
            "a module is written differently than it was read",
            "the bytes differ",
        )
        .into());
    }
    if let Ok(inputs) = Inputs::default().complete(shader.module(), shader.facts()) {
        _ = interp::run(shader.module(), &inputs);
    }
    let donors = [shader.module().clone().into()];
    let generator =
        Generator { max_transformations: 25, all_passes: true, ..Generator::new(&donors) };
    generator.generate(&mut shader, crc32fast::hash(bytes).into());
    verify(&shader)
}

fn as_facts_and_inputs(bytes: &[u8], seed: &Shader, inputs: &Inputs) {
    let (module, analyses) = (seed.module(), seed.analyses());
    if let Some(facts) =
        format::read_facts(bytes).ok().and_then(|facts| Facts::from_messages(module, &facts).ok())
    {
        _ = interp::run_with_facts(module, analyses, inputs, &facts);
    }
    let given = format::decode_text(bytes).ok().and_then(|text| Inputs::from_json(&text).ok());
    if let Some(inputs) = given.and_then(|given| given.complete(module, seed.facts()).ok()) {
        _ = interp::run(module, &inputs);
    }
}

fn as_sequence(bytes: &[u8], seed: &Shader) -> Result<(), Box<Finding>> {
    let Ok(sequence) = format::read_sequence(bytes) else { return Ok(()) };
    [Rules::Lenient, Rules::Strict]
        .into_iter()
        .try_for_each(|rules| verify(&Replay::all(seed.clone(), &sequence, rules).shader))
}
