//! Who calls whom.

use super::Graph;
use crate::ir::{FuncRef, Function, Inst, Module, OpClass};
use spirv::ExecutionModel;

/// The calls between the functions of a module, whether or not they can run.
#[derive(Debug, PartialEq, Eq)]
pub struct CallGraph {
    /// Sorted; see [`node`].
    functions: Vec<FuncRef>,
    calls: Graph,
    callers: Graph,
    /// Whether each has a convergent instruction, or calls, directly or not, a function that has one.
    convergent: Vec<bool>,
}

/// A function's place among the sorted handles, which have gaps once a function is removed.
fn node(functions: &[FuncRef], function: FuncRef) -> usize {
    functions.partition_point(|&other| other < function)
}

impl CallGraph {
    pub(super) fn of(module: &Module) -> CallGraph {
        let mut functions: Vec<_> = module.functions().map(Function::handle).collect();
        functions.sort_unstable();
        let mut callers = Graph::with_nodes(functions.len());
        let mut from = Vec::new();
        for callee in module.functions() {
            from.extend(
                callee.unordered_callers().filter_map(Inst::function).map(Function::handle),
            );
            from.sort_unstable();
            from.dedup();
            let callee = node(&functions, callee.handle());
            from.drain(..).for_each(|caller| callers.add_edge(callee, node(&functions, caller)));
        }
        let suspects = module.insts_by_opcode().filter(|(opcode, _)| opcode.may_converge());
        let found = suspects.flat_map(|(_, insts)| insts).filter(|inst| inst.is_convergent());
        let roots = found.filter_map(Inst::function).map(|f| node(&functions, f.handle()));
        let mut convergent = vec![false; functions.len()];
        callers.postorder(roots).into_iter().for_each(|node| convergent[node] = true);
        CallGraph { functions, calls: callers.reversed(), callers, convergent }
    }

    fn search<'m>(&self, graph: &Graph, start: Function<'m>) -> Vec<Function<'m>> {
        let found = graph.postorder([node(&self.functions, start.handle())]).into_iter();
        found.map(|node| start.module().function(self.functions[node])).collect()
    }

    /// The functions that a function calls itself.
    pub fn callees(&self, function: Function<'_>) -> impl Iterator<Item = FuncRef> + use<'_> {
        let callees = self.calls.successors(node(&self.functions, function.handle()));
        callees.map(|node| self.functions[node])
    }

    /// A function and all that it calls, directly or not; callees come first.
    pub fn reached_from<'m>(&self, function: Function<'m>) -> Vec<Function<'m>> {
        self.search(&self.calls, function)
    }

    /// A function and all that call it, directly or not; callers come first.
    pub fn reaching<'m>(&self, function: Function<'m>) -> Vec<Function<'m>> {
        self.search(&self.callers, function)
    }

    /// Whether a function, or one that it calls, has a convergent instruction.
    pub fn is_convergent(&self, function: Function<'_>) -> bool {
        self.convergent[node(&self.functions, function.handle())]
    }

    /// The stage of each entry point that reaches a function; `None` for a stage that is unknown.
    pub fn stages(&self, function: Function<'_>) -> Vec<Option<ExecutionModel>> {
        let reaching = self.reaching(function);
        let entry_points = function.module().entry_points();
        let relevant = entry_points.filter(|e| e.function().is_some_and(|f| reaching.contains(&f)));
        relevant.map(|entry_point| entry_point.model()).collect()
    }
}
