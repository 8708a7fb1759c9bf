//! What a proposer works with: choices, ways to find a site, and ways to get what it needs first.

mod choices;
mod declarations;
mod donor;
mod features;
mod portable;
mod sites;
mod usage;

pub use choices::Choices;
pub use donor::Donor;
pub use features::Features;
pub(super) use sites::insertion_point;

use super::{
    Context, Describe, Entry, FreshIds, Refusal, Rules, Shader,
    refusal::{OrRefuse, require},
};
use crate::{
    format::proto::{InstructionDescriptor, Message},
    ir::{Id, InstRef},
};
use std::ops::Deref;

/// How often a proposer is asked before its pass gives up.
const ATTEMPTS: usize = 6;

/// What may be proposed.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    /// What the compiler under test can read.
    pub features: Features,
    /// Valid modules to take functions from.
    pub donors: &'a [Donor],
    /// The kinds that may not be applied, not even as something that another needs.
    pub excluded: &'a [&'static str],
    /// Leaves out what spirv-fuzz would skip, or replay to another module.
    pub for_spirv_fuzz: bool,
    /// Nothing is applied to a module of this many words or more.
    pub max_words: usize,
    /// The most transformations that one [`Proposer`] applies.
    pub max_transformations: usize,
}

impl Policy<'_> {
    /// Whether a kind may be applied.
    pub fn allows(&self, entry: &Entry) -> bool {
        let is_unreadable = !self.features.contains(entry.needs)
            || self.for_spirv_fuzz && !entry.is_in_spirv_fuzz();
        !is_unreadable && !self.excluded.contains(&entry.name)
    }
}

/// Applies proposals to a shader under strict rules, and records them. It dereferences to its
/// [`Choices`].
pub struct Proposer<'a> {
    shader: &'a mut Shader,
    ids: &'a mut FreshIds,
    choices: &'a Choices,
    policy: Policy<'a>,
    applied: Vec<Message>,
}

impl Deref for Proposer<'_> {
    type Target = Choices;

    fn deref(&self) -> &Choices {
        self.choices
    }
}

impl<'a> Proposer<'a> {
    /// A proposer that has applied nothing yet.
    pub fn new(
        shader: &'a mut Shader,
        ids: &'a mut FreshIds,
        choices: &'a Choices,
        policy: Policy<'a>,
    ) -> Self {
        Proposer { shader, ids, choices, policy, applied: Vec::new() }
    }

    /// Runs the pass of one kind, and says whether a transformation of that kind applied. What a
    /// failed attempt applied on its way stays.
    pub fn run(&mut self, entry: &Entry) -> bool {
        let (start, choices) = (self.applied.len(), self.choices);
        // After half the looks of a whole search, a proposer has most likely seen that there is no site.
        let patience = choices.looks() + choices.fit_searches(self.shader.module().size()) / 2;
        self.policy.allows(entry)
            && (0..ATTEMPTS).take_while(|_| choices.looks() < patience).any(|_| {
                _ = (entry.propose)(self);
                self.applied[start..].iter().any(|message| message.name() == entry.name)
            })
    }

    /// The shader so far.
    pub fn shader(&self) -> &Shader {
        self.shader
    }

    /// The transformations that have applied so far.
    pub fn applied(&self) -> &[Message] {
        &self.applied
    }

    /// Whether a limit of the policy is reached.
    pub fn is_exhausted(&self) -> bool {
        self.applied.len() >= self.policy.max_transformations
            || self.shader.module().size() >= self.policy.max_words
    }

    /// The transformations that applied, in order.
    pub fn finish(self) -> Vec<Message> {
        self.applied
    }

    pub(super) fn cx(&self) -> Context<'_> {
        self.shader.context(Rules::Strict)
    }

    /// Whether the compiler under test reads a feature.
    pub(super) fn may_use(&self, feature: Features) -> bool {
        self.policy.features.contains(feature)
    }

    pub(super) fn donors(&self) -> &'a [Donor] {
        self.policy.donors
    }

    /// How a message names an instruction.
    pub(super) fn describe(&self, inst: InstRef) -> Option<InstructionDescriptor> {
        self.shader.module().inst(inst).describe()
    }

    /// An id for a message to define.
    pub(super) fn fresh(&self) -> u32 {
        self.ids.draw(self.shader.module())
    }

    /// Applies and records a transformation, after filling its id maps.
    pub(super) fn apply(&mut self, message: impl Into<Message>) -> Result<(), Refusal> {
        self.apply_message(message.into())
    }

    /// The body of `apply`. It is not generic, so that it is compiled once and not for every kind.
    fn apply_message(&mut self, mut message: Message) -> Result<(), Refusal> {
        let entry = Entry::for_message(&message).or_refuse("this kind is not implemented")?;
        require(self.policy.allows(entry), "this kind is excluded")?;
        require(!self.is_exhausted(), "the module or the sequence is at its limit")?;
        let is_portable =
            !self.policy.for_spirv_fuzz || portable::replays_alike(&message, self.cx());
        require(is_portable, "spirv-fuzz would not replay it alike")?;
        self.shader.apply_new(&mut message, self.ids)?;
        self.applied.push(message);
        Ok(())
    }

    /// Applies the transformation that `make` builds around a fresh id, and returns that id.
    pub(super) fn define<M: Into<Message>>(
        &mut self,
        make: impl FnOnce(u32) -> M,
    ) -> Result<Id, Refusal> {
        let id = self.fresh();
        self.apply(make(id)).map(|()| id.into())
    }
}
