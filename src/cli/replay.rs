//! `spirv-morph replay`.

use super::options::ValidatorArgs;
use crate::{
    check::Finding,
    failure::{Failure, Status},
    files::{Companions, Output, Sources},
    format::{self, proto::Message},
    status::note,
    transform::{Replay, Rules, Shader},
};
use std::path::PathBuf;

/// Beyond this many, skipped transformations are only counted.
const SKIPS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct SequenceArgs {
    /// The original shader. NAME.facts is read if it lies beside it
    #[arg(value_name = "IN.spv")]
    pub input: PathBuf,
    /// The sequence, in binary or JSON
    #[arg(value_name = "SEQ.transformations")]
    pub sequence: PathBuf,
    /// The inputs that `generate --learn` made the sequence for
    #[arg(long, value_name = "INPUTS")]
    pub learn: Option<PathBuf>,
    /// Also skip what spirv-fuzz allows but might change the shader's results
    #[arg(long)]
    strict: bool,
}

impl SequenceArgs {
    pub fn read(
        &self,
        sources: &mut Sources,
    ) -> Result<(Shader, Companions, Vec<Message>), Failure> {
        let (shader, companions) = sources.original(&self.input, self.learn.as_deref())?;
        Ok((shader, companions, sources.sequence(&self.sequence)?))
    }

    pub fn rules(&self) -> Rules {
        if self.strict { Rules::Strict } else { Rules::Lenient }
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stored: SequenceArgs,
    /// The result
    #[arg(short, long, value_name = "OUT.spv")]
    output: PathBuf,
    /// Fail if a transformation does not apply
    #[arg(long)]
    no_skip: bool,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl Args {
    pub fn run(self) -> Status {
        let mut sources = Sources::validating(self.validator.options());
        let ((shader, _, sequence), rules) = (self.stored.read(&mut sources)?, self.stored.rules());
        let replay = replay(shader, &sequence, sequence.len(), rules, Checking::AtTheEnd)?;
        if let Some(skipped) = replay.skipped.first().filter(|_| self.no_skip) {
            let count = replay.skipped.len();
            return Err(Failure::in_file(
                &self.stored.sequence,
                format_args!("{count} skipped; the first is {skipped}"),
            ));
        }
        Output::default().with(&self.output, replay.shader.module().to_bytes()).write(&sources)?;
        summarise(&replay);
        Ok(())
    }
}

/// When a replay verifies the module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checking {
    AtTheEnd,
    EachTransformation,
}

/// Replays the first `count` transformations. An invalid result is a finding that names its cause.
pub fn replay(
    shader: Shader,
    sequence: &[Message],
    count: usize,
    rules: Rules,
    checking: Checking,
) -> Result<Replay, Failure> {
    let mut run = Replay::new(shader.clone(), sequence, rules);
    run.applied.reserve(count.min(sequence.len()));
    for (message, number) in sequence.iter().take(count).zip(1..) {
        if run.feed(message.clone())
            && checking == Checking::EachTransformation
            && let Err(invalid) = run.shader.verify()
        {
            let finding = Finding::invalid_variant(&invalid);
            return Err(Failure::Finding(format!(
                "{finding}guilty transformation: {number} ({})",
                format::describe(message)
            )));
        }
    }
    match checking == Checking::AtTheEnd && run.shader.verify().is_err() {
        true => replay(shader, sequence, count, rules, Checking::EachTransformation),
        false => Ok(run),
    }
}

pub fn summarise(replay: &Replay) {
    let (applied, skipped) = (replay.applied.len(), replay.skipped.len());
    note(format_args!("{applied} applied, {skipped} skipped"));
    replay
        .skipped
        .iter()
        .take(SKIPS_SHOWN)
        .for_each(|skipped| note(format_args!("  skipped {skipped}")));
    if skipped > SKIPS_SHOWN {
        note(format_args!(
            "  and {} more; is this the shader, with the facts, that the sequence was made for?",
            skipped - SKIPS_SHOWN
        ));
    }
}
