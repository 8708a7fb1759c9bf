//! Links a probe into the module.
//!
//! The probe must be valid by itself, and may share nothing with the module but types and built-in
//! inputs. That keeps the module valid and its outputs the same. Whether the probe's own run is defined
//! is its proposer's concern.

use super::recent::valid_probe;
use crate::{
    interp::{Binding, PROBE_BINDINGS},
    ir::{EntryPoint, Module, Section},
    transform::prelude::*,
};
use spirv::{BuiltIn, ExecutionMode};

pub struct Linked {
    /// What each section gains.
    declarations: Vec<(Section, Instruction)>,
    functions: Vec<Vec<Instruction>>,
    call: Option<Call>,
}

struct Call {
    before: InstRef,
    /// The call, after the store of a live value if there is one.
    code: Vec<Instruction>,
    /// The host's `OpEntryPoint`, and what its interface gains.
    entry: InstRef,
    interface: Vec<Id>,
}

impl Transformation for AddProbe {
    const ROLE: Role = Role::new(Family::Probe, 10);
    type Site = Linked;

    fn fresh_ids(&self) -> Vec<u32> {
        self.fresh_id.clone()
    }

    fn check(&self, cx: Context<'_>) -> Result<Linked, Refusal> {
        let probe =
            valid_probe(&self.word, cx.options).or_refuse("the probe is no valid module")?;
        // One for each id below the bound, and the last for the call.
        require(self.fresh_id.len() == probe.bound() as usize, "the number of fresh ids is wrong")?;
        let own = only_entry_point(&probe)?;
        let host = Id::from(self.host_id).some().map(|id| host_entry(cx, id)).transpose()?;
        require_fit(cx, &probe)?;
        require_own_resources(cx, &probe)?;
        match host {
            Some(host) => require_guest(own, host)?,
            None => require(
                cx.entry_points().all(|entry| entry.name() != own.name()),
                "an entry point has the probe's name",
            )?,
        }

        let mut ids = Renumbering { fresh: &self.fresh_id, shared: IdMap::default() };
        ids.share(cx, &probe, host)?;
        let mut declarations = Vec::new();
        for inst in probe.insts() {
            let Some(section) = inst.section() else { continue };
            let is_wanted = match section {
                Section::Capabilities | Section::Extensions => {
                    !cx.section(section).any(|known| known.operands == inst.operands)
                }
                Section::MemoryModel => false,
                Section::EntryPoints | Section::ExecutionModes => host.is_none(),
                Section::Debug | Section::Annotations => !ids.shared.contains_key(&inst.id_at(0)),
                Section::Imports | Section::Globals => !ids.shared.contains_key(&inst.id()),
            };
            declarations.extend(is_wanted.then(|| (section, ids.of_inst(inst))));
        }
        let code = |function: Function<'_>| {
            let insts = function.all_insts().filter(|inst| inst.op() != Op::FunctionEnd);
            insts.map(|inst| ids.of_inst(inst)).collect()
        };
        let mut call = host.map(|host| ids.call(own, host)).transpose()?;
        if let Some(live) = &self.live {
            let (host, call) = host.zip(call.as_mut()).or_refuse("a live value needs a host")?;
            let (value, point) = handover(cx, live, host)?;
            let mut code = probe.functions().flat_map(Function::insts);
            require(!code.any(Inst::is_convergent), "the probe must be called by all")?;
            call.before = point.handle();
            call.code.insert(0, ids.store(&probe, value)?);
        }
        Ok(Linked { declarations, functions: probe.functions().map(code).collect(), call })
    }

    fn apply(&self, linked: Linked, edit: &mut Edit<'_>) {
        // Names must come before any `OpModuleProcessed`.
        let processed = edit.section(Section::Debug).find(|it| it.op() == Op::ModuleProcessed);
        let processed = processed.map(Inst::handle);
        // What is known about a type is worked out when it is added, after its decorations.
        for (section, inst) in linked.declarations {
            match processed {
                Some(anchor) if section == Section::Debug => edit.insert_before(anchor, inst),
                _ => edit.append_to(section, inst),
            };
        }
        linked.functions.into_iter().for_each(|function| _ = edit.add_whole_function(function));
        if let Some(Call { before, code, entry, interface }) = linked.call {
            code.into_iter().for_each(|inst| _ = edit.insert_before(before, inst));
            interface.into_iter().for_each(|id| edit.push_operand(entry, Operand::Id(id)));
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        super::propose::propose(p)
    }
}

fn only_entry_point(probe: &Module) -> Result<EntryPoint<'_>, Refusal> {
    let mut entries = probe.entry_points();
    let first = entries.next().or_refuse("the probe has no entry point")?;
    require(entries.next().is_none(), "the probe has several entry points").map(|()| first)
}

/// The one entry point of a function that may take a call with effects.
pub(super) fn host_entry(cx: Context<'_>, function: Id) -> Result<EntryPoint<'_>, Refusal> {
    require(!cx.function(function)?.claims_purity(), "the host claims to have no effects")?;
    let mut entries = cx.module.entry_points().filter(|it| it.inst().id_at(1) == function);
    let first = entries.next().ok_or(Refusal::of(function, "is no entry point"))?;
    require(entries.next().is_none(), "the host is several entry points").map(|()| first)
}

/// A live value's definition, and the instruction of the host before which it is handed over.
pub(super) fn handover<'m>(
    cx: Context<'m>,
    live: &LiveValue,
    host: EntryPoint<'m>,
) -> Result<(Inst<'m>, Inst<'m>), Refusal> {
    let point = cx.point(live.insert_before)?;
    let function = point.function().filter(|it| it.id() == host.inst().id_at(1));
    let function = function.or_refuse("the place is not in the host")?;
    // Only one invocation enters the probe, and the others need not wait for it.
    cx.strictly(
        || !cx.calls().is_convergent(function),
        "the host's invocations must stay together",
    )?;
    Ok((cx.value(live.value_id)?.available_at(point)?.defined_at(point)?.def, point))
}

/// Refuses what would mean something else in the module, or change what the module's own code means.
fn require_fit(cx: Context<'_>, probe: &Module) -> Result<(), Refusal> {
    let model = |it: &Module| it.section(Section::MemoryModel).next().map(|it| it.get().clone());
    require(probe.version() == cx.version(), "the probe has another version")?;
    require(model(probe) == model(cx.module), "the probe has another memory model")?;
    let is_plain = |inst: Inst<'_>| match inst.section() {
        _ if inst.is_opaque() => false,
        Some(Section::Imports) => inst.string_at(0) == b"GLSL.std.450",
        Some(Section::Debug) => matches!(inst.op(), Op::Name | Op::MemberName),
        Some(Section::Annotations) => matches!(inst.op(), Op::Decorate | Op::MemberDecorate),
        _ => inst.op() != Op::TypeForwardPointer,
    };
    require(probe.insts().all(is_plain), "the probe has an instruction that cannot be linked")?;
    require(
        !cx.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR),
        "the module lays out its workgroup memory",
    )?;
    for capability in [Capability::Int8, Capability::Int16, Capability::Float16] {
        require(
            !probe.has_capability(capability) || may_compute_with(cx, capability),
            "the module has that width for storage",
        )?;
    }
    Ok(())
}

/// Whether the module has a capability or may gain it. It may not if it has that width as a
/// storage-only type, since what is recorded about that type would become untrue.
pub(super) fn may_compute_with(cx: Context<'_>, capability: Capability) -> bool {
    let has_int = |width| [false, true].into_iter().any(|sign| cx.int_type(width, sign).is_some());
    cx.has_capability(capability)
        || !match capability {
            Capability::Int8 => has_int(8),
            Capability::Int16 => has_int(16),
            Capability::Float16 => cx.float_type(16).is_some(),
            _ => false,
        }
}

pub(super) fn variables(module: &Module) -> impl Iterator<Item = (Inst<'_>, StorageClass)> {
    let variables = module.globals().filter(|global| global.op() == Op::Variable);
    variables.filter_map(|variable| Some((variable, variable.ty()?.storage_class()?)))
}

fn require_own_resources(cx: Context<'_>, probe: &Module) -> Result<(), Refusal> {
    use StorageClass::*;
    for (variable, class) in variables(probe) {
        let mut others = variables(cx.module);
        let is_own = match class {
            Private | Workgroup | Input | Output => true,
            PushConstant => others.all(|(_, class)| class != PushConstant),
            _ => Binding::of(variable).is_ok_and(|at| {
                at.is_for_probes() && others.all(|(other, _)| Binding::of(other).ok() != Some(at))
            }),
        };
        require(is_own, "a resource is not the probe's own")?;
    }
    let spec_id = |def: Inst<'_>| def.module().decoration(def, Decoration::SpecId);
    for def in probe.globals() {
        let is_own = |id| {
            PROBE_BINDINGS.contains(&id) && cx.globals().all(|other| spec_id(other) != Some(id))
        };
        require(spec_id(def).is_none_or(is_own), "a SpecId is not the probe's own")?;
        require(
            probe.decoration(def, Decoration::BuiltIn) != Some(BuiltIn::WorkgroupSize as u32),
            "the probe sets the size of every workgroup",
        )?;
    }
    Ok(())
}

/// The first location above all that an entry point has in a storage class.
pub(super) fn first_free_location(entry: EntryPoint<'_>, class: StorageClass) -> u32 {
    let module = entry.inst().module();
    let listed = entry.interface().filter_map(|id| module.def(id));
    let end = |variable: Inst<'_>| {
        let ty = variable.ty().filter(|ty| ty.storage_class() == Some(class))?.pointee()?;
        // Dual-source blending allows no other output.
        if module.has_decoration(variable, Decoration::Index) {
            return Some(u32::MAX);
        }
        let decorations = module.decorations(variable).into_iter().chain(module.decorations(ty));
        let locations = decorations.filter(|it| it.decoration() == Some(Decoration::Location));
        let is_one = ty.scalar().is_scalar() && ty.width() != Some(64);
        Some(locations.map(|it| it.value()).max()?.saturating_add(if is_one {
            1
        } else {
            ty.leaves()
        }))
    };
    listed.filter_map(end).max().unwrap_or(0)
}

/// Refuses a probe that cannot run as a part of its host.
fn require_guest(own: EntryPoint<'_>, host: EntryPoint<'_>) -> Result<(), Refusal> {
    let probe = own.inst().module();
    require(own.model() == host.model(), "the host is another stage")?;
    let usual = [ExecutionMode::LocalSize, ExecutionMode::OriginUpperLeft].map(|it| it as u32);
    require(
        probe.section(Section::ExecutionModes).all(|mode| usual.contains(&mode.word(1))),
        "the probe needs an execution mode",
    )?;
    let ends = [Op::Kill, Op::TerminateInvocation, Op::DemoteToHelperInvocation];
    require(!probe.insts().any(|it| ends.contains(&it.op())), "the probe can end its host")?;
    for (variable, class) in variables(probe) {
        let is_apart = match (class, probe.decoration(variable, Decoration::Location)) {
            (_, Some(location)) => location >= first_free_location(host, class),
            (StorageClass::Input, None) => probe.has_decoration(variable, Decoration::BuiltIn),
            (class, None) => class != StorageClass::Output,
        };
        require(is_apart, "a stage variable may be the host's")?;
    }
    Ok(())
}

/// The id in the module for each id of the probe.
struct Renumbering<'a> {
    fresh: &'a [u32],
    /// What the module has already.
    shared: IdMap<Id>,
}

impl Renumbering<'_> {
    fn of(&self, id: Id) -> Id {
        let fresh = || Some(Id::from(self.fresh.get(id.get().checked_sub(1)? as usize)?));
        self.shared.get(&id).copied().or_else(fresh).unwrap_or(Id::NONE)
    }

    fn of_inst(&self, inst: Inst<'_>) -> Instruction {
        let mut copy = inst.get().clone();
        copy.set_id(self.of(inst.id()));
        copy.set_type(self.of(inst.type_id()));
        copy.map_ids(|id| self.of(id));
        copy
    }

    /// Finds what may be declared only once.
    fn share(
        &mut self,
        cx: Context<'_>,
        probe: &Module,
        host: Option<EntryPoint<'_>>,
    ) -> Result<(), Refusal> {
        for import in probe.section(Section::Imports) {
            self.shared.extend(cx.import(&import.string_at(0)).map(|it| (import.id(), it.id())));
        }
        for def in probe.globals() {
            let builtin = |id| probe.decoration(id, Decoration::BuiltIn);
            let known = match def.op() {
                Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray => None,
                op if op.is_type() => cx.type_like(self.of_inst(def)).map(Type::id),
                Op::Variable if builtin(def.id()).is_some() => {
                    let mut listed = host.into_iter().flat_map(EntryPoint::interface);
                    let twin = listed
                        .find(|&it| cx.decoration(it, Decoration::BuiltIn) == builtin(def.id()));
                    let has_type =
                        |id| cx.def(id).is_ok_and(|it| it.type_id() == self.of(def.type_id()));
                    require(
                        twin.is_none_or(has_type),
                        "the host has a built-in with another type",
                    )?;
                    twin
                }
                _ => None,
            };
            self.shared.extend(known.map(|id| (def.id(), id)));
        }
        Ok(())
    }

    /// Stores a value of the module to the probe's first variable.
    fn store(&self, probe: &Module, value: Inst<'_>) -> Result<Instruction, Refusal> {
        let (variable, class) = variables(probe).next().or_refuse("the probe has no variable")?;
        let held = variable.ty().and_then(Type::pointee).map(|ty| self.of(ty.id()));
        require(
            class == StorageClass::Private && held == Some(value.type_id()),
            "the probe's first variable cannot take the value",
        )?;
        Ok(Instruction::new(Op::Store).ids([self.of(variable.id()), value.id()]))
    }

    fn call(&self, own: EntryPoint<'_>, host: EntryPoint<'_>) -> Result<Call, Refusal> {
        let main = own.function().or_refuse("the probe has no function")?;
        let first = host.function().and_then(Function::entry).or_refuse("the host has no body")?;
        let id = self.fresh.last().or_refuse("a fresh id is missing")?;
        let call = Instruction::value(Op::FunctionCall, self.of(main.def().type_id()), id);
        let interface = own.interface().filter(|id| !self.shared.contains_key(id));
        Ok(Call {
            before: first.start().handle(),
            code: vec![call.ids([self.of(main.id())])],
            entry: host.inst().handle(),
            interface: interface.map(|id| self.of(id)).collect(),
        })
    }
}
