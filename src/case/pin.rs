//! Turns steps, concrete or not, into a Case in which every transformation applies.

use super::{Case, OptionSpec, Options, Plan, Proposal, Step};
use crate::{
    generate::embedded_donors,
    panics::catch_panic,
    transform::{
        Choices, Donor, Entry, Family, Features, FreshIds, Policy, Proposer, Replay, Rules, Shader,
    },
};

/// A variant grows by at most this many words, which keeps a step quick and its nesting shallow.
const MAX_GROWTH: usize = 6000;

/// Each step has its whole module judged. An input gets no more steps once those modules come to
/// this many words, which keeps it quick even with a sanitizer. A large seed still gets a few.
const MAX_WORK: usize = 50_000;
const LEAST_STEPS: usize = 4;

/// The most transformations in a step. Only a donation comes near it.
const MAX_STEP_LENGTH: usize = 120;

/// About how many words a step of a pass adds. Only a probe adds many.
fn likely_growth(pass: &Entry) -> usize {
    if pass.family == Family::Probe { 600 } else { 0 }
}

/// A step on its way into a Case.
#[derive(Clone)]
pub enum Draft {
    Concrete(Step),
    Proposed(Proposal),
}

impl Draft {
    /// None for a pass that this release lacks.
    pub fn entry(&self) -> Option<&'static Entry> {
        match self {
            Draft::Concrete(step) => Entry::named(&step.pass),
            Draft::Proposed(proposal) => Some(proposal.entry()),
        }
    }
}

/// A Case, and what pinning it showed.
pub struct Pinned {
    pub case: Case,
    /// The variant, unless something panicked.
    pub variant: Option<Shader>,
    /// How many proposals were tried, and how many of those found a site.
    pub proposed: u64,
    pub fired: u64,
}

/// Resolves proposals for a compiler.
pub struct Pinner {
    features: Features,
    options: &'static [OptionSpec],
    donors: Vec<Donor>,
}

impl Pinner {
    /// For a compiler that reads these features, and has these options.
    pub fn new(features: Features, options: &'static [OptionSpec]) -> Pinner {
        Pinner { features, options, donors: embedded_donors() }
    }

    /// What may be proposed for a seed of so many words.
    pub fn policy(&self, seed_size: usize) -> Policy<'_> {
        Policy {
            features: self.features,
            donors: &self.donors,
            excluded: &[],
            for_spirv_fuzz: false,
            max_words: seed_size + MAX_GROWTH,
            max_transformations: MAX_STEP_LENGTH,
        }
    }

    /// Runs a proposal on a shader. Returns the step, and whether its pass found a site.
    pub fn resolve(
        &self,
        proposal: Proposal,
        shader: &mut Shader,
        ids: &mut FreshIds,
        seed_size: usize,
    ) -> (Step, bool) {
        let (entry, choices) = (proposal.entry(), Choices::new(proposal.choices));
        let mut proposer = Proposer::new(shader, ids, &choices, self.policy(seed_size));
        let fired = proposer.run(entry);
        (Step { pass: entry.name.to_owned(), transformations: proposer.finish() }, fired)
    }

    /// The options that a number stands for.
    pub fn options(&self, number: u32) -> Options {
        Options::drawn(self.options, number)
    }

    /// The Case that a Plan means in this release.
    pub fn pin_plan(&self, plan: &Plan) -> Pinned {
        let case = Case { options: self.options(plan.options), ..Case::of(plan.seed().clone()) };
        let drafts = plan.steps().iter().copied();
        match plan.seed().load() {
            Ok((seed, _)) => self.pin(case, seed, drafts.map(Draft::Proposed).collect()),
            Err(_) => Pinned { case, variant: None, proposed: 0, fired: 0 },
        }
    }

    /// Adds drafts to a Case with no steps, whose loaded seed is given. Overflow ids are written into the id maps, what is
    /// skipped is left out, and new ids start above all others, so that dropping a step later leaves
    /// the ids of the rest alone. What panics ends the Case, so that running it panics too.
    pub fn pin(&self, case: Case, seed: Shader, drafts: Vec<Draft>) -> Pinned {
        self.pin_within(case, seed, drafts, usize::MAX)
    }

    /// [`Pinner::pin`], without the proposals that would likely take the module beyond so many words.
    pub fn pin_within(
        &self,
        mut case: Case,
        seed: Shader,
        drafts: Vec<Draft>,
        words: usize,
    ) -> Pinned {
        let concrete = drafts.iter().filter_map(|draft| match draft {
            Draft::Concrete(step) => Some(&step.transformations),
            Draft::Proposed(_) => None,
        });
        let seed_size = seed.module().size();
        let mut replay = Replay::new(seed, concrete.flatten(), Rules::Strict);
        let is_growing = drafts.iter().any(|draft| matches!(draft, Draft::Proposed(_)));
        let (mut proposed, mut fired, mut work) = (0, 0, 0);
        for draft in drafts {
            let size = replay.shader.module().size();
            if matches!(&draft, Draft::Proposed(it) if size + likely_growth(it.entry()) > words) {
                continue;
            }
            work += size;
            if is_growing && work > MAX_WORK && case.steps.len() >= LEAST_STEPS {
                break;
            }
            let step = catch_panic(|| match &draft {
                Draft::Concrete(step) => {
                    step.transformations
                        .iter()
                        .for_each(|message| _ = replay.feed(message.clone()));
                    Step {
                        pass: step.pass.clone(),
                        transformations: std::mem::take(&mut replay.applied),
                    }
                }
                Draft::Proposed(proposal) => {
                    let (step, found_site) =
                        self.resolve(*proposal, &mut replay.shader, &mut replay.ids, seed_size);
                    proposed += 1;
                    fired += u64::from(found_site);
                    step
                }
            });
            match (step, draft) {
                (Ok(step), _) => {
                    case.steps.extend((!step.transformations.is_empty()).then_some(step));
                    continue;
                }
                (Err(_), Draft::Concrete(step)) => case.steps.push(step),
                (Err(_), Draft::Proposed(proposal)) => case.unresolved = Some(proposal),
            }
            return Pinned { case, variant: None, proposed, fired };
        }
        Pinned { case, variant: Some(replay.shader), proposed, fired }
    }
}
