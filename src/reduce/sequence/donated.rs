//! Reduces the functions that `add_function` brings, which no removal of transformations can.

use super::{Shrinker, replay};
use crate::{
    format::proto::{AddFunction, Kind},
    ir::Id,
    reduce::module::Reducer,
    transform::{Shader, encode_instruction},
};

impl Shrinker<'_> {
    /// Says whether any became smaller.
    pub(super) fn reduce_donated_functions(&mut self) -> bool {
        let size = |shrinker: &Self| {
            shrinker
                .best
                .iter()
                .filter_map(AddFunction::of)
                .map(|add| add.instruction.len())
                .sum::<usize>()
        };
        let before = size(self);
        for index in (0..self.best.len()).rev() {
            self.reduce_donated(index);
        }
        size(self) < before
    }

    fn reduce_donated(&mut self, index: usize) -> Option<()> {
        let add = AddFunction::of(self.best.get(index)?)?.clone();
        let id = Id::from(add.instruction.first()?.result_id);
        // The message holds the function as it is before it is made livesafe.
        let mut candidate = self.best.clone();
        candidate[index] = AddFunction { is_livesafe: false, ..add.clone() }.into();
        let start = replay(self.original, &candidate[..=index], self.rules).1.ok()?;

        let budget = self.budget;
        let mut test = |shader: &Shader| {
            shader.module().find_function(id).is_some_and(|function| {
                let instruction =
                    function.all_insts().map(|inst| encode_instruction(&inst)).collect();
                candidate[index] = AddFunction { instruction, ..add.clone() }.into();
                self.reaching_last(&candidate).is_some() && self.offer(&candidate)
            })
        };
        Reducer::new(start, budget, &mut test).function(id);
        Some(())
    }
}
