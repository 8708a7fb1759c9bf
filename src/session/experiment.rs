//! Says whether a listed cause is behind a finding, by taking it away.
//!
//! A module's traits only make an entry suspect. Its construct is then taken out of the module, and
//! the module is compiled again. If the failure goes, it is known. If it outlives the constructs of
//! all suspects, it is new. Dropping the guilty step would prove nothing, as that removes a new bug
//! too. Where a construct cannot be taken out, the module is reduced instead: what is left of it is
//! what the failure needs.

use crate::{
    case::{Options, Source},
    check::{CheckId, Compiler, Exhibit, Finding, Job, Outcome, Signature},
    excise::excise,
    interp::{self, Inputs, Outputs},
    known::KnownList,
    panics::catch_panic,
    reduce::{Budget, Reducer, Standard},
    transform::Shader,
};

/// A remedy can bring in another entry's construct, so this bounds the removals for one finding.
const MAX_REMOVALS: usize = 24;

/// A reduction does about as much work as compiling this many words, in a number of calls within
/// these bounds. No clock limits it, so that every process comes to the same answer.
const REDUCTION_WORDS: usize = 600_000;
const REDUCTION_CALLS: (usize, usize) = (4, 600);

/// Running so many instructions of a module and of its output takes as long as compiling a word.
const STEPS_PER_WORD: usize = 20;

/// The stages whose helpers take as long as many words, and how many words that counts as.
const SLOW_STAGES: [&str; 2] = ["hlsl-valid", "msl-valid"];
const WORDS_PER_SLOW_STAGE: usize = 12_000;

/// What is behind a finding.
pub enum Attribution {
    /// No listed cause. It comes with a module that still fails, and has no suspect's construct.
    New(Box<Shader>),
    /// These entries, the likeliest first, could be neither cleared nor shown guilty.
    Suspected(Vec<String>),
    /// The entry of this name.
    Known(String),
}

/// One failure, and the means to look for it in any module.
#[derive(Clone, Copy)]
pub struct Experiment<'a> {
    pub(super) compiler: &'a dyn Compiler,
    pub(super) known: &'a KnownList,
    pub(super) signature: &'a Signature,
    /// The checks that lead to it. No other is run.
    pub(super) path: &'a [CheckId],
    pub(super) inputs: &'a Inputs,
    pub(super) options: &'a Options,
    /// The file that was compiled in place of the module. Nothing can be taken out of that.
    pub(super) source: Option<&'a Source>,
    /// See [`Job`]. It is set only for a hasty verdict, whose new findings are all judged again.
    pub(super) is_hasty: bool,
}

impl Experiment<'_> {
    fn job<'j>(&'j self, shader: &'j Shader, expected: Option<&'j Outputs>) -> Job<'j> {
        let job = Job::new(shader.module(), self.inputs, expected);
        let Experiment { path, options, source, is_hasty, .. } = *self;
        Job { only: Some(path), options, source, is_hasty, ..job }
    }

    /// What a report shows of the failure in a module.
    pub fn exhibit(&self, shader: &Shader, finding: &Finding) -> Option<Exhibit> {
        let expected = interp::run(shader.module(), self.inputs).ok();
        Exhibit::by(self.compiler, self.job(shader, expected.as_ref()), finding)
    }

    /// What the check that failed comes to on a module. None if it is not reached.
    fn outcome(&self, shader: &Shader, expected: Option<&Outputs>) -> Option<Outcome> {
        let verdict = self.job(shader, expected).run(self.compiler);
        // A check runs once for each entry point.
        let own = verdict.stages.into_iter().filter(|record| Some(&record.id) == self.path.last());
        own.map(|record| record.outcome).max_by_key(|outcome| match outcome {
            Outcome::Failed(found) => 2 + u8::from(found.signature == *self.signature),
            Outcome::NoVerdict(_) => 1,
            Outcome::Pass => 0,
        })
    }

    /// The failure, as a module has it that is as defined as the standard asks.
    pub fn failure_of(&self, shader: &Shader, standard: Standard) -> Option<Finding> {
        let run = standard.run(shader, self.inputs)?;
        let outcome = self.outcome(shader, run.as_ref().ok())?;
        outcome.finding().filter(|finding| finding.signature == *self.signature).cloned()
    }

    /// Takes the suspects' constructs out of a module that has the failure, one after the other.
    pub fn remove_suspects(&self, shader: &Shader) -> Attribution {
        let path = &self.compiler.stages_behind(self.path);
        if let Some(entry) = self.known.by_signature_alone(self.signature, path, self.options) {
            return Attribution::Known(entry.name.clone());
        }
        let (mut module, mut options, mut stuck) =
            (shader.clone(), self.options.clone(), Vec::new());
        if self.source.is_some() {
            let mut suspects =
                self.known.suspects(shader, path, (self.signature, &options)).into_iter();
            let entry = suspects.find(|entry| entry.signatures.contains(self.signature));
            return entry.map_or(Attribution::New(Box::new(module)), |it| {
                Attribution::Known(it.name.clone())
            });
        }
        // The entry whose removal turned the failure into another, or into no verdict. A stage stops
        // at its first error, so the failure may have gone, or may only be hidden now.
        let (mut changed_by, mut is_undecided): (Option<&String>, _) = (None, false);
        for _ in 0..MAX_REMOVALS {
            let suspects = self.known.suspects(&module, path, (self.signature, &options));
            let Some(entry) = suspects.into_iter().find(|it| !stuck.contains(&&it.name)) else {
                break;
            };
            // A remedy that panics is one more that does not work on this module.
            let without = catch_panic(|| excise(&module, self.inputs, entry)).ok().flatten();
            // An entry with no traits is about options alone.
            let without_options = if entry.traits.is_empty() {
                entry.without_needs(&options)
            } else {
                options.clone()
            };
            let outcome = without.as_ref().and_then(|without| {
                let expected = interp::run(without.module(), self.inputs).ok();
                Experiment { options: &without_options, ..*self }
                    .outcome(without, expected.as_ref())
            });
            let is_its_error =
                entry.signatures.contains(self.signature) && !self.signature.is_wrong_result();
            match without.zip(outcome) {
                Some((without, Outcome::Failed(found))) if found.signature == *self.signature => {
                    (module, options, changed_by, is_undecided) =
                        (without, without_options, None, false);
                }
                Some((_, outcome)) if outcome == Outcome::Pass || is_its_error => {
                    return Attribution::Known(changed_by.unwrap_or(&entry.name).clone());
                }
                Some((without, outcome)) => {
                    is_undecided = matches!(outcome, Outcome::NoVerdict(_));
                    (module, options, changed_by) =
                        (without, without_options, changed_by.or(Some(&entry.name)));
                }
                None => stuck.push(&entry.name),
            }
        }
        // Nothing is left that could be shown to a maintainer.
        if let Some(entry) = changed_by.filter(|_| is_undecided) {
            return Attribution::Known(entry.clone());
        }
        let left = self.known.suspects(&module, path, (self.signature, &options)).into_iter();
        let left: Vec<_> = changed_by.into_iter().chain(left.map(|it| &it.name)).cloned().collect();
        match left.is_empty() {
            true => Attribution::New(Box::new(module)),
            false => Attribution::Suspected(left),
        }
    }

    /// [`Experiment::remove_suspects`], and a reduction if that leaves a doubt. A construct that a
    /// reduced module still has is one that the failure needs.
    pub fn settle(&self, shader: &Shader) -> Attribution {
        let first = self.remove_suspects(shader);
        if !matches!(first, Attribution::Suspected(_)) {
            return first;
        }
        // Only a wrong result needs a module that is defined, and that takes a run of each candidate.
        let standard = match self.signature.is_wrong_result() {
            true => Standard::of(shader, self.inputs),
            false => Standard::default(),
        };
        let has_slow_helper = self.path.iter().any(|check| SLOW_STAGES.contains(&&*check.stage));
        let work = shader.module().size()
            + standard.steps / STEPS_PER_WORD
            + if has_slow_helper { WORDS_PER_SLOW_STAGE } else { 0 };
        let calls = (REDUCTION_WORDS / work.max(1)).clamp(REDUCTION_CALLS.0, REDUCTION_CALLS.1);
        let budget = Budget::default().calls(calls);
        let mut test =
            |smaller: &Shader| budget.spend() && self.failure_of(smaller, standard).is_some();
        let start = shader.clone().with_facts(Default::default());
        let reduced = Reducer::new(start, &budget, &mut test).module();
        match self.remove_suspects(&reduced) {
            Attribution::Suspected(names) => {
                // A reduction that was cut short may have kept anything.
                let has_signature = |name: &String| self.known.lists(name, self.signature);
                let guilty = names.iter().find(|name| !budget.is_over() || has_signature(name));
                guilty.cloned().map_or(Attribution::Suspected(names.clone()), Attribution::Known)
            }
            settled => settled,
        }
    }
}
