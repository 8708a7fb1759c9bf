//! A supply of ids that nothing defines.

use super::registry;
use crate::{
    format::proto::Message,
    ir::{Id, Module},
};
use std::cell::Cell;

/// Ids above this leave too little room, so the supply looks for gaps instead.
const CROWDED: u32 = Id::MAX_BOUND - (1 << 20);

/// Hands out ids in rising order.
#[derive(Clone, Debug)]
pub struct FreshIds {
    next: Cell<u32>,
}

impl FreshIds {
    /// Starts above every id in the module and every fresh id in the messages, applied or not, so
    /// that dropping a message leaves the ids of the others alone.
    pub fn above<'a>(module: &Module, messages: impl IntoIterator<Item = &'a Message>) -> FreshIds {
        let named = messages.into_iter().flat_map(registry::fresh_ids).filter(|&id| id < CROWDED);
        let in_module = Some(module.largest_id().get()).filter(|&id| id < CROWDED);
        FreshIds { next: Cell::new(named.chain(in_module).max().unwrap_or(0) + 1) }
    }

    /// [`FreshIds::above`], and not below the header's bound, which is where spirv-fuzz starts
    /// its overflow ids.
    pub fn overflow<'a>(
        module: &Module,
        messages: impl IntoIterator<Item = &'a Message>,
    ) -> FreshIds {
        let ids = FreshIds::above(module, messages);
        if module.bound() < CROWDED {
            ids.next.set(ids.next.get().max(module.bound()));
        }
        ids
    }

    /// The next id. Past SPIR-V's limit it is one that no precondition accepts.
    pub fn draw(&self, module: &Module) -> u32 {
        let id = (self.next.get()..Id::MAX_BOUND).find(|&id| module.is_fresh(id.into()));
        let id = id.unwrap_or(Id::MAX_BOUND);
        self.next.set(id + 1);
        id
    }
}
