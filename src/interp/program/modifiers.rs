//! Finds the decorations that change what an instruction computes.

use crate::{
    interp::ops::Modifiers,
    ir::{Id, IdMap, Inst, Module, OpClass, Section},
};
use spirv::{Decoration, Op};

fn modifier(decoration: Option<Decoration>) -> Modifiers {
    match decoration {
        Some(Decoration::RelaxedPrecision) => Modifiers::RELAXED,
        Some(Decoration::NoContraction) => Modifiers::PRECISE,
        Some(Decoration::NoSignedWrap) => Modifiers::NO_SIGNED_WRAP,
        Some(Decoration::NoUnsignedWrap) => Modifiers::NO_UNSIGNED_WRAP,
        _ => Modifiers::empty(),
    }
}

/// The ids that have such decorations, and the types that hold members of relaxed precision.
pub struct Modified(IdMap<Modifiers>);

impl Modified {
    pub fn of(module: &Module) -> Modified {
        let candidates = module.section(Section::Annotations).filter(|inst| match inst.op() {
            Op::Decorate => !modifier(Decoration::from_u32(inst.word(1))).is_empty(),
            Op::MemberDecorate => inst.word(2) == Decoration::RelaxedPrecision as u32,
            _ => true,
        });
        let mut ids = IdMap::default();
        for id in candidates.flat_map(|inst| inst.get().operand_ids()) {
            ids.entry(id).or_insert_with(|| {
                module.decorations(id).into_iter().map(|it| modifier(it.decoration())).collect()
            });
        }
        let mut modified = Modified(ids);
        for ty in module.globals().filter(|inst| inst.op().is_type()) {
            if !modified.0.is_empty() && ty.operand_ids().any(|part| modified.is_relaxed(part)) {
                modified.0.insert(ty.id(), Modifiers::RELAXED);
            }
        }
        modified
    }

    fn is_relaxed(&self, id: Id) -> bool {
        self.0.get(&id).is_some_and(|found| found.contains(Modifiers::RELAXED))
    }

    pub fn for_inst(&self, inst: Inst<'_>) -> Modifiers {
        if self.0.is_empty() || inst.ty().is_some_and(|ty| ty.is_pointer()) {
            return Modifiers::empty();
        }
        let mut own = self.0.get(&inst.id()).copied().unwrap_or_default();
        let memory = match inst.op() {
            Op::Load | Op::Store | Op::CopyMemory => inst.def_at(0).map(Inst::root_pointer),
            _ => None,
        };
        if memory.is_some_and(|root| self.is_relaxed(root.id()) || self.is_relaxed(root.type_id()))
        {
            own |= Modifiers::RELAXED;
        }
        if !inst.op().is_arithmetic() && inst.op() != Op::ExtInst {
            own -= Modifiers::PRECISE;
        }
        own
    }
}
