//! What an entry point's code makes use of.

use crate::{
    interp::{Interface, Port},
    ir::{EntryPoint, Function, Id, IdSet, Inst, OpClass},
};
use spirv::{Op, StorageClass};

pub struct Usage<'m> {
    pub entry: EntryPoint<'m>,
    /// Those that it declares.
    pub ports: Vec<Port>,
    /// The inputs that it reads and the outputs that it writes.
    pub used: Vec<Port>,
    /// The functions that it can reach.
    functions: Vec<Function<'m>>,
}

impl<'m> Usage<'m> {
    pub fn of(entry: EntryPoint<'m>, interface: &Interface) -> Usage<'m> {
        let mut functions = Vec::from_iter(entry.function());
        let mut reached: IdSet = functions.iter().map(|function| function.id()).collect();
        let mut next = 0;
        while let Some(&function) = functions.get(next) {
            let calls = function.insts().filter(|inst| inst.op() == Op::FunctionCall);
            functions.extend(calls.filter_map(Inst::callee).filter(|it| reached.insert(it.id())));
            next += 1;
        }
        let (ports, mut used) = (interface.ports(entry), Vec::new());
        for ports in ports.chunk_by(|a, b| (a.variable, a.member) == (b.variable, b.member)) {
            if is_used(entry, ports[0].variable, ports[0].member, &reached) {
                used.extend(ports);
            }
        }
        Usage { entry, ports, used, functions }
    }

    /// Whether it can discard, or change a buffer or an image.
    pub fn has_effects(&self) -> bool {
        let is_shared = |inst: Inst<'_>| {
            let class = inst.type_at(0).and_then(|pointer| pointer.storage_class());
            use StorageClass::*;
            matches!(class, Some(Uniform | StorageBuffer | PhysicalStorageBuffer | Image))
        };
        self.functions.iter().flat_map(|function| function.insts()).any(|inst| match inst.op() {
            Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation | Op::ImageWrite => {
                true
            }
            Op::Store | Op::CopyMemory => is_shared(inst),
            op => op.is_atomic() && op != Op::AtomicLoad,
        })
    }
}

/// Whether some of the functions do anything with a variable, or with one member of it.
fn is_used(entry: EntryPoint<'_>, variable: Id, member: Option<u32>, functions: &IdSet) -> bool {
    let module = entry.inst().module();
    let users = |id: Id| {
        let users = module.uses(id).map(|operand| operand.user);
        users.filter(|user| {
            !user.is_non_semantic()
                && user.function().is_some_and(|it| functions.contains(&it.id()))
        })
    };
    let is_of_member = |user: &Inst<'_>| {
        let first = user.def_at(1).and_then(Inst::constant_u32);
        !user.op().is_access_chain() || member.zip(first).is_none_or(|(own, first)| own == first)
    };
    let mut pending: Vec<_> = users(variable).filter(is_of_member).collect();
    while let Some(user) = pending.pop() {
        match user.op() {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => {
                pending.extend(users(user.id()))
            }
            Op::Load if users(user.id()).next().is_none() => {}
            _ => return true,
        }
    }
    false
}
