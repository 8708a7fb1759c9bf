//! The order of the repeated passes.

use super::passes;
use crate::transform::{Choices, Entry};
use std::collections::VecDeque;

/// How passes follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Strategy {
    /// A list of passes with their follow-ups, made once and run over and over.
    Looped,
    /// Half of the time a follow-up of an earlier pass, and otherwise any pass.
    Random,
    /// Any pass each time.
    Simple,
}

/// An endless series of passes, unless none is enabled.
pub struct Schedule<'a> {
    strategy: Strategy,
    enabled: Vec<&'static Entry>,
    /// The loop, or the follow-ups that are waiting.
    queue: VecDeque<&'static Entry>,
    choices: &'a Choices,
}

impl<'a> Schedule<'a> {
    pub fn new(strategy: Strategy, enabled: Vec<&'static Entry>, choices: &'a Choices) -> Self {
        let mut schedule = Schedule { strategy, enabled, queue: VecDeque::new(), choices };
        if strategy == Strategy::Looped {
            for _ in 0..choices.between(6, 20) {
                let Some(entry) = schedule.draw() else { break };
                schedule.queue.push_back(entry);
                schedule.recommend_after(entry);
            }
        }
        schedule
    }

    fn draw(&self) -> Option<&'static Entry> {
        Entry::by_weight(self.enabled.iter().copied(), self.choices.bits() as u32)
    }

    fn recommend_after(&mut self, entry: &Entry) {
        let wanted = passes::follow_ups(entry).filter(|_| self.choices.chance(50));
        self.queue.extend(
            wanted.filter_map(|name| self.enabled.iter().find(|enabled| enabled.name == name)),
        );
    }
}

impl Iterator for Schedule<'_> {
    type Item = &'static Entry;

    fn next(&mut self) -> Option<&'static Entry> {
        match self.strategy {
            Strategy::Simple => self.draw(),
            Strategy::Looped => {
                self.queue.pop_front().inspect(|&entry| self.queue.push_back(entry))
            }
            Strategy::Random => {
                let recommended =
                    if self.choices.chance(50) { self.queue.pop_front() } else { None };
                recommended.or_else(|| self.draw()).inspect(|entry| self.recommend_after(entry))
            }
        }
    }
}
