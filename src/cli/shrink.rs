//! `spirv-morph shrink`, which spirv-fuzz's `--shrink` shares.

use super::{
    Status,
    failure::{Failure, note, say},
    load::{KnownArgs, Sources, ValidatorArgs},
    output::Output,
    replay::SequenceArgs,
    subject::{SUBJECT, SubjectArgs},
    user_test::UserTest,
};
use crate::{
    format::{self, proto::Message},
    interp::Inputs,
    oracle::{Compiler, Finding, Judge, KnownList, Naga},
    reduce::{Budget, Shrinker, Standard, Symptom, Variant, reduce, replay},
    transform::{Rules, Shader},
};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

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
        let mut sources = Sources::validating(self.validator);
        let (original, sequence) = self.stored.read(&mut sources)?;
        let given = self.inputs.as_deref().or(self.stored.learn.as_deref());
        let inputs = sources.inputs(&original, &self.stored.input, given)?;
        let job = Job::new(&original, sequence, self.stored.rules(), self.max_tests)?;
        let with_reduced = |(output, variant): (Output, Variant),
                            test: &dyn Fn(&Shader, &Inputs) -> bool| {
            let Some((path, variant)) = self.reduce.as_ref().zip(variant.ok()) else {
                return output;
            };
            let small = reduce(&variant, &inputs, &job.budget, test);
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
            let test = UserTest::new(self.test.clone(), None)?;
            let shrunk = job.with_command(&test, &self.output)?;
            let standard =
                shrunk.1.as_ref().map(|variant| Standard::of(variant, &inputs)).unwrap_or_default();
            // The command does not see the inputs, so it is not asked about them.
            let output = with_reduced(shrunk, &|shader, given| {
                standard.run(shader, given).is_some() && (*given != inputs || test.accepts(shader))
            });
            test.health()?;
            return output.write(&sources);
        }

        let (known, outside) = (self.known.list()?, self.subject.open(Default::default())?);
        let compiler = outside.as_deref().map_or(&Naga as &dyn Compiler, |outside| outside);
        let health = || outside.iter().try_for_each(|outside| outside.health());
        let finding = job.finding(&inputs, compiler, &known, self.signature.as_deref());
        health()?;
        let finding = finding?;
        say(format_args!("signature: {}", finding.signature));
        let is_ours = finding.is_ours();
        if is_ours && self.reduce.is_some() {
            return Err(Failure::Input(
                "--reduce: this fault is ours, so it lies in the sequence and not in one module"
                    .into(),
            ));
        }
        let symptom =
            Symptom::new(finding, (&original, &job.variant), &inputs, Some(compiler), &known);
        let shrunk = job.shrink(
            &mut |variant| symptom.in_variant(variant, &inputs).is_some(),
            is_ours,
            &self.output,
        );
        let output =
            with_reduced(shrunk, &|shader, inputs| symptom.in_module(shader, inputs).is_some());
        health()?;
        output.write(&sources)
    }
}

/// A sequence to shrink.
pub struct Job<'a> {
    original: &'a Shader,
    sequence: Vec<Message>,
    variant: Variant,
    rules: Rules,
    budget: Budget<'static>,
}

impl<'a> Job<'a> {
    pub fn new(
        original: &'a Shader,
        sequence: Vec<Message>,
        rules: Rules,
        max_tests: Option<usize>,
    ) -> Result<Self, Failure> {
        let (applied, variant) = replay(original, &sequence, rules);
        if applied.is_empty() {
            return Err(Failure::Input(format!(
                "none of the {} transformation(s) applies, so the variant is the original; is this the shader that the sequence was made for?",
                sequence.len()
            )));
        } else if applied.len() < sequence.len() {
            note(format_args!(
                "note: {} transformation(s) do not apply",
                sequence.len() - applied.len()
            ));
        }
        let budget = Budget::default().calls(max_tests.unwrap_or(usize::MAX));
        Ok(Job { original, sequence, variant, rules, budget })
    }

    /// A finding that the variant has and the original lacks. A compiler's comes before ours, since
    /// a lenient replay may change results, and a new one before a known one.
    fn finding(
        &self,
        inputs: &Inputs,
        compiler: &dyn Compiler,
        known: &KnownList,
        wanted: Option<&str>,
    ) -> Result<Finding, Failure> {
        let (mut judge, before) =
            Judge::start(self.original, inputs.clone(), Some(compiler), known);
        let mut findings = match &self.variant {
            Err(fault) => vec![fault.clone()],
            Ok(variant) => {
                let alone = variant.clone().with_facts(Default::default());
                let theirs = Judge::start(&alone, inputs.clone(), Some(compiler), known).1;
                theirs
                    .findings()
                    .chain(judge.judge(variant, None, known).findings())
                    .cloned()
                    .collect()
            }
        };
        findings
            .retain(|finding| finding.signature.to_string().contains(wanted.unwrap_or_default()));
        findings.sort_by_key(|finding| (finding.is_ours(), finding.known_as.is_some()));
        let is_old = |finding: &&Finding| {
            before.findings().any(|old| {
                (&old.signature, &old.known_as) == (&finding.signature, &finding.known_as)
            })
        };
        findings.iter().find(|finding| !is_old(finding)).cloned().ok_or_else(|| {
            Failure::Input(match (findings.first(), wanted) {
                (Some(old), _) => format!("the original is interesting too ({}), so there is nothing to shrink; `spirv-morph triage` reduces a module", old.signature),
                (None, Some(text)) => format!("the variant is not interesting: no signature has `{text}`"),
                (None, None) => "the variant is not interesting: no check fails on it".into(),
            })
        })
    }

    /// [`Job::shrink`] with a user's command.
    pub fn with_command(&self, test: &UserTest, path: &Path) -> Result<(Output, Variant), Failure> {
        let variant = self.variant.as_ref().map_err(Finding::clone)?;
        if !test.run(variant)? {
            return Err(Failure::Input(
                "the variant is not interesting: the test must exit with 0 on it".into(),
            ));
        } else if test.run(self.original)? {
            return Err(Failure::Input(
                "the original is interesting too: the test must not exit with 0 on it".into(),
            ));
        }
        let shrunk = self.shrink(
            &mut |variant| variant.as_ref().is_ok_and(|shader| test.accepts(shader)),
            false,
            path,
        );
        test.health().map(|()| shrunk)
    }

    /// The shrunk variant, and its files.
    fn shrink(
        &self,
        test: &mut dyn FnMut(&Variant) -> bool,
        sees_facts: bool,
        path: &Path,
    ) -> (Output, Variant) {
        let shrinker = Shrinker::new(self.original, self.rules, &self.budget, test);
        let shrunk = shrinker.seeing_facts(sees_facts).shrink(&self.sequence);
        let (_, variant) = replay(self.original, &shrunk, self.rules);
        let (left, all, tests) = (shrunk.len(), self.sequence.len(), self.budget.spent());
        say(format_args!(
            "{}: {left} of {all} transformations, after {tests} tests",
            path.display()
        ));
        if self.budget.is_over() {
            note("note: the limit on tests was reached, so a shorter sequence may exist");
        }
        let (binary, json) =
            (format::sequence_to_bytes(&shrunk), format::sequence_to_json(&shrunk));
        let output = match &variant {
            Ok(variant) => Output::default()
                .with(path, variant.module().to_bytes())
                .beside("transformations", binary),
            Err(_) => {
                note("note: the sequence gives no valid module, so only the sequence is written");
                Output::default().with(path.with_extension("transformations"), binary)
            }
        };
        (output.beside("transformations_json", json), variant)
    }
}
