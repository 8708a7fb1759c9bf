//! `spirv-morph shrink`.

use super::{
    options::{KnownArgs, SUBJECT, SubjectArgs, ValidatorArgs},
    replay::SequenceArgs,
};
use crate::{
    failure::{Failure, Status, say},
    files::{Output, Sources},
    interp::Inputs,
    jobs::stop_on_signals,
    reduce::{Standard, Variant, reduce},
    session::{Session, Tolerance},
    transform::Shader,
    triage::{ShrinkJob, Symptom, UserTest},
};
use std::{ffi::OsString, path::PathBuf};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stored: SequenceArgs,
    /// The shrunk variant. OUT.transformations and OUT.transformations_json go beside it
    #[arg(short, long, value_name = "OUT.spv")]
    output: PathBuf,
    /// Then reduce the module itself, to this file and SMALL.inputs.json
    #[arg(long, value_name = "SMALL.spv")]
    reduce: Option<PathBuf>,
    /// Hold on to the finding whose signature has this text [default: the first that the original lacks]
    #[arg(long, value_name = "TEXT", conflicts_with = "test")]
    signature: Option<String>,
    /// What the shader runs on [default: NAME.inputs.json beside it, or made up]
    #[arg(long, value_name = "FILE", conflicts_with = "learn")]
    inputs: Option<PathBuf>,
    /// Stop after this many tests [default: no limit]
    #[arg(long, value_name = "N")]
    max_tests: Option<usize>,
    /// A command that gets a module's path last, and exits with 0 if it is interesting. No shell
    /// runs it [default: the oracles]
    #[arg(last = true, value_name = "TEST", conflicts_with = SUBJECT)]
    test: Vec<OsString>,
    #[command(flatten)]
    known: KnownArgs,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl Args {
    pub fn run(self) -> Status {
        let mut sources = Sources::validating(self.validator.options());
        let (original, companions, sequence) = self.stored.read(&mut sources)?;
        let given = self.inputs.as_deref().or(self.stored.learn.as_deref());
        let inputs = sources.inputs(&original, &self.stored.input, given)?;
        ShrinkJob::rehearse(&self.output, &sources)?;
        if let Some(path) = &self.reduce {
            let both = Output::default().with(path, []).beside("inputs.json", []);
            both.with(&self.output, []).rehearse(&sources)?;
        }
        let stop = stop_on_signals()?;
        let job = ShrinkJob::new(&original, sequence, self.stored.rules(), self.max_tests, &stop)?;
        let with_reduced = |(output, variant): (Output, Variant),
                            inputs: &Inputs,
                            test: &dyn Fn(&Shader, &Inputs) -> bool| {
            let output = if variant.is_ok() {
                output.beside_companions(&companions, &sources)
            } else {
                output
            };
            let Some((path, variant)) = self.reduce.as_ref().zip(variant.ok()) else {
                return output;
            };
            let small = reduce(&variant, inputs, &job.budget, test);
            let count = |shader: &Shader| shader.module().insts().count();
            say(format_args!(
                "{}: {} of {} instructions",
                path.display(),
                count(&small.shader),
                count(&variant)
            ));
            output
                .with(path, small.shader.module().to_bytes())
                .with(path.with_extension("inputs.json"), small.inputs.to_json())
        };

        if !self.test.is_empty() {
            let test = UserTest::new(self.test.clone(), None, stop.clone())?;
            let shrunk = job.with_command(&test, &self.output)?;
            let standard =
                shrunk.1.as_ref().map(|variant| Standard::of(variant, &inputs)).unwrap_or_default();
            // The command does not see the inputs, so it is not asked about them.
            let output = with_reduced(shrunk, &inputs, &|shader, given| {
                standard.run(shader, given).is_some() && (*given != inputs || test.accepts(shader))
            });
            test.health()?;
            return output.write(&sources);
        }

        let compiler = self.subject.open(stop.clone())?;
        let session = Session::new(compiler, self.known.list(&self.subject)?, Tolerance::None);
        let (finding, path) = job.finding(&session, &inputs, self.signature.as_deref())?;
        say(format_args!("signature: {}", finding.signature));
        let is_ours = finding.is_ours();
        if is_ours && self.reduce.is_some() {
            return Err(Failure::Input(
                "--reduce: this fault is ours, so it lies in the sequence and not in one module"
                    .into(),
            ));
        }
        let inputs = finding.inputs(&inputs);
        let symptom = Symptom::new(&session, (&finding, &path), (&original, &job.variant), &inputs);
        let shrunk = job.shrink(
            &mut |variant| symptom.in_variant(variant, &inputs).is_some(),
            is_ours,
            &self.output,
        );
        let output = with_reduced(shrunk, &inputs, &|shader, inputs| {
            symptom.in_module(shader, inputs).is_some()
        });
        session.health()?;
        output.write(&sources)
    }
}
