//! Shrinks a stored sequence, with a user's test or with the checks.

use super::UserTest;
use crate::{
    check::{CheckId, Effort, Finding, Verdict},
    failure::{Failure, Status, say},
    files::{Output, Sources},
    format::{self, proto::Message},
    interp::Inputs,
    reduce::{Budget, Shrinker, Variant, replay},
    session::Session,
    status::note,
    transform::{Rules, Shader},
};
use std::{path::Path, sync::atomic::AtomicBool};

/// A sequence to shrink.
pub struct ShrinkJob<'a> {
    original: &'a Shader,
    sequence: Vec<Message>,
    pub variant: Variant,
    rules: Rules,
    pub budget: Budget<'a>,
}

impl<'a> ShrinkJob<'a> {
    /// Once `stop` is set, the search ends with the best that it has.
    pub fn new(
        original: &'a Shader,
        sequence: Vec<Message>,
        rules: Rules,
        max_tests: Option<usize>,
        stop: &'a AtomicBool,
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
        let budget = Budget::default().calls(max_tests.unwrap_or(usize::MAX)).until(stop);
        Ok(ShrinkJob { original, sequence, variant, rules, budget })
    }

    /// Fails if the files of a shrunk variant cannot be written.
    pub fn rehearse(path: &Path, sources: &Sources) -> Status {
        Output::default().with(path, []).beside_sequence(&[]).rehearse(sources)
    }

    /// A test that was cut short says nothing.
    fn check_not_stopped(&self) -> Status {
        match self.budget.is_stopped() {
            true => Err(Failure::Input("interrupted before the search began".into())),
            false => Ok(()),
        }
    }

    /// A finding that the variant has and the original lacks, with the checks that lead to it. A
    /// compiler's comes before ours, since a lenient replay may change results, and a new one before
    /// a known one.
    pub fn finding(
        &self,
        session: &Session,
        inputs: &Inputs,
        wanted: Option<&str>,
    ) -> Result<(Finding, Vec<CheckId>), Failure> {
        let before = session.start(self.original, inputs.clone()).verdict;
        let (mut findings, mut theirs) = (Vec::new(), Verdict::default());
        match &self.variant {
            Err(fault) => findings.push(fault.clone()),
            Ok(variant) => {
                let alone = variant.clone().with_facts(Default::default());
                theirs = session.start(&alone, inputs.clone()).verdict;
                let engine = Session::engine();
                let ours = engine.judge(
                    &mut engine.start(self.original, inputs.clone()).trail,
                    variant,
                    Effort::THOROUGH,
                );
                findings.extend(theirs.findings().chain(ours.findings()).cloned());
            }
        }
        session.health()?;
        self.check_not_stopped()?;
        findings
            .retain(|finding| finding.signature.to_string().contains(wanted.unwrap_or_default()));
        findings.sort_by_key(|finding| (finding.is_ours(), finding.known_as.is_some()));
        let is_old = |finding: &&Finding| {
            before.findings().any(|old| {
                (&old.signature, &old.known_as) == (&finding.signature, &finding.known_as)
            })
        };
        let new = findings.iter().find(|finding| !is_old(finding));
        new.map(|finding| (finding.clone(), theirs.path_to(finding))).ok_or_else(|| {
            Failure::Input(match (findings.first(), wanted) {
                (Some(old), _) => format!("the original is interesting too ({}), so there is nothing to shrink; `spirv-morph triage` reduces a module", old.signature),
                (None, Some(text)) => format!("the variant is not interesting: no signature has `{text}`"),
                (None, None) => "the variant is not interesting: no check fails on it".into(),
            })
        })
    }

    /// [`ShrinkJob::shrink`] with a user's command.
    pub fn with_command(&self, test: &UserTest, path: &Path) -> Result<(Output, Variant), Failure> {
        let variant = self.variant.as_ref().map_err(Finding::clone)?;
        let is_interesting = test.run(variant)?;
        self.check_not_stopped()?;
        if !is_interesting {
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
    pub fn shrink(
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
        if self.budget.is_stopped() {
            note("note: interrupted; shrink the sequence that is written to go on from here");
        } else if self.budget.is_over() {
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
