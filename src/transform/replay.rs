//! Applies a stored sequence.

use super::{FreshIds, Refusal, Rules, Shader};
use crate::format::proto::Message;
use std::fmt;

/// A transformation whose precondition failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// Its place in the sequence, counted from 1.
    pub number: usize,
    /// Its kind.
    pub name: &'static str,
    /// Why.
    pub refusal: Refusal,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "transformation {} ({}): {}", self.number, self.name, self.refusal)
    }
}

/// A replay in progress. The caller feeds it one message at a time, and may check in between.
pub struct Replay {
    /// The shader so far.
    pub shader: Shader,
    /// The transformations that applied, with any overflow ids: those drawn for gaps in their id maps.
    pub applied: Vec<Message>,
    /// The others.
    pub skipped: Vec<Skipped>,
    /// Ids above everything in the sequence: for overflow, and for steps that are added to it.
    pub ids: FreshIds,
    rules: Rules,
    fed: usize,
}

impl Replay {
    /// Prepares to replay `sequence` or a part of it. Overflow ids depend on all of it.
    pub fn new<'a>(
        shader: Shader,
        sequence: impl IntoIterator<Item = &'a Message>,
        rules: Rules,
    ) -> Replay {
        let ids = FreshIds::overflow(shader.module(), sequence);
        Replay { shader, applied: Vec::new(), skipped: Vec::new(), ids, rules, fed: 0 }
    }

    /// Replays a whole sequence.
    pub fn all(shader: Shader, sequence: &[Message], rules: Rules) -> Replay {
        let mut replay = Replay::new(shader, sequence, rules);
        sequence.iter().for_each(|message| _ = replay.feed(message.clone()));
        replay
    }

    /// Applies or skips the next transformation, and says whether it applied.
    pub fn feed(&mut self, mut message: Message) -> bool {
        let outcome = self.shader.apply(&mut message, self.rules, &mut self.ids);
        self.fed += 1;
        let number = self.fed;
        match outcome {
            Ok(()) => self.applied.push(message),
            Err(refusal) => self.skipped.push(Skipped { number, name: message.name(), refusal }),
        }
        outcome.is_ok()
    }
}
