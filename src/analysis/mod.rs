//! What follows from a module's shape: control flow, dominance, constructs, calls, availability.
//!
//! [`Analyses`] caches these by the revisions that the editor keeps, so nothing ever has to
//! invalidate them.

mod available;
mod calls;
mod constructs;
mod dominance;
mod flow;
mod graph;
#[cfg(test)]
mod tests;

pub use calls::CallGraph;
pub use flow::Flow;
pub use graph::{Dominators, Graph};

use crate::ir::{Block, Function, Module, Revision};
use flow::FlowData;
use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

type Cached<T> = Option<(Revision, Arc<T>)>;

/// The analyses of one module, built on demand. Clone it together with its module.
#[derive(Clone, Default)]
pub struct Analyses {
    flows: RefCell<Vec<Cached<FlowData>>>,
    calls: RefCell<Cached<CallGraph>>,
    builds: Cell<u64>,
}

impl Analyses {
    /// The control flow of a function.
    #[inline]
    pub fn flow<'m>(&self, function: Function<'m>) -> Flow<'m> {
        match self.flows.borrow().get(function.handle().index()) {
            Some(Some((revision, data))) if *revision == function.flow_revision() => {
                return Flow::new(function, data.clone());
            }
            _ => {}
        }
        self.build_flow(function)
    }

    fn build_flow<'m>(&self, function: Function<'m>) -> Flow<'m> {
        let mut flows = self.flows.borrow_mut();
        let index = function.handle().index();
        if flows.len() <= index {
            flows.resize(index + 1, None);
        }
        let data =
            self.refresh(&mut flows[index], function.flow_revision(), || FlowData::of(function));
        Flow::new(function, data)
    }

    /// Who calls whom.
    pub fn calls(&self, module: &Module) -> Arc<CallGraph> {
        self.refresh(&mut self.calls.borrow_mut(), module.call_revision(), || CallGraph::of(module))
    }

    /// How many analyses have been built so far.
    #[cfg(test)]
    pub fn builds(&self) -> u64 {
        self.builds.get()
    }

    fn refresh<T>(
        &self,
        cached: &mut Cached<T>,
        revision: Revision,
        build: impl FnOnce() -> T,
    ) -> Arc<T> {
        match cached {
            Some((built_at, data)) if *built_at == revision => data.clone(),
            _ => {
                self.builds.set(self.builds.get() + 1);
                cached.insert((revision, Arc::new(build()))).1.clone()
            }
        }
    }

    /// Compares every analysis that passes for current with a fresh one.
    pub fn check_current(&self, module: &Module) -> Result<(), String> {
        module.functions().try_for_each(|function| self.check_flow_current(function))?;
        self.check_calls_current(module)
    }

    /// [`Analyses::check_current`] for the control flow of one function.
    pub fn check_flow_current(&self, function: Function<'_>) -> Result<(), String> {
        self.check_cached_flow(function, |cached| *cached == FlowData::of(function))
    }

    /// [`Analyses::check_current`] for the edges that leave one block.
    pub fn check_block_current(&self, block: Block<'_>) -> Result<(), String> {
        self.check_cached_flow(block.function(), |cached| cached.describes(block))
    }

    fn check_cached_flow(
        &self,
        function: Function<'_>,
        is_right: impl FnOnce(&FlowData) -> bool,
    ) -> Result<(), String> {
        match self.flows.borrow().get(function.handle().index()) {
            Some(Some((revision, cached)))
                if *revision == function.flow_revision() && !is_right(cached) =>
            {
                Err(format!("the cached control flow of {} is stale", function.id()))
            }
            _ => Ok(()),
        }
    }

    /// [`Analyses::check_current`] for the call graph.
    pub fn check_calls_current(&self, module: &Module) -> Result<(), String> {
        match &*self.calls.borrow() {
            Some((revision, cached))
                if *revision == module.call_revision() && **cached != CallGraph::of(module) =>
            {
                Err("the cached call graph is stale".into())
            }
            _ => Ok(()),
        }
    }
}
