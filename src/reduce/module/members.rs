//! Removes the members of structs that nothing touches. The others keep their offsets.

use super::{Change, Draft, Scope};
use crate::ir::{Id, Inst, InstRef, OpClass, Operand, Type};
use spirv::Op;

pub fn remove(scope: Scope<'_>) -> Vec<Change> {
    let globals = scope.whole().into_iter().flat_map(|module| module.globals());
    let mut changes: Vec<Change> = Vec::new();
    for def in globals.filter(|global| global.op() == Op::TypeStruct) {
        let ty = def.id();
        // From the back, so that the numbers of those still to try stay the same.
        for member in (0..def.operands.len() as u32).rev() {
            changes.push(Box::new(move |draft| drop_member(draft, ty, member)));
        }
    }
    changes
}

/// The slots of an instruction that pick a member of `wanted`, each with the member.
fn picks(inst: Inst<'_>, wanted: Id) -> Vec<(usize, u32)> {
    let (mut ty, first) = match inst.op() {
        op if op.is_access_chain() => (inst.type_at(0).and_then(Type::pointee), 1),
        Op::ArrayLength => (inst.type_at(0).and_then(Type::pointee), 1),
        Op::CompositeExtract => (inst.type_at(0), 1),
        Op::CompositeInsert => (inst.ty(), 2),
        Op::MemberDecorate | Op::MemberDecorateString | Op::MemberName
            if inst.id_at(0) == wanted =>
        {
            return vec![(1, inst.word(1))];
        }
        _ => return Vec::new(),
    };
    let mut found = Vec::new();
    for slot in first..inst.operands.len() {
        let Some(outer) = ty else { break };
        let index = inst.def_at(slot).map_or(Some(inst.word(slot)), Inst::constant_u32);
        found.extend(index.filter(|_| outer.id() == wanted).map(|index| (slot, index)));
        ty = outer.element().or_else(|| outer.part(index?));
    }
    found
}

fn drop_member(draft: &mut Draft<'_>, ty: Id, member: u32) -> Option<()> {
    let def = draft.def(ty).filter(|def| def.operands.len() > (member as usize).max(1))?;
    let (mut shorter, mut gone): (Vec<InstRef>, Vec<InstRef>) = (vec![def.handle()], Vec::new());
    let mut lowered = Vec::new();
    for inst in draft.insts() {
        let builds = matches!(
            inst.op(),
            Op::ConstantComposite | Op::SpecConstantComposite | Op::CompositeConstruct
        );
        shorter.extend((builds && inst.type_id() == ty).then(|| inst.handle()));
        for (slot, index) in picks(inst, ty) {
            if index > member {
                lowered.push((inst.handle(), slot, index - 1));
            } else if index == member {
                gone.push(inst.section().map(|_| inst.handle())?);
            }
        }
    }
    for (inst, slot, index) in lowered {
        let operand = match draft.inst(inst).def_at(slot).map(|constant| constant.type_id()) {
            Some(int) => Operand::Id(draft.constant(int, index as i32)?),
            None => Operand::Literal(index),
        };
        draft.update(inst, |inst| inst.operands[slot] = operand);
    }
    gone.into_iter().for_each(|inst| _ = draft.remove(inst));
    shorter
        .into_iter()
        .for_each(|inst| draft.update(inst, |inst| _ = inst.operands.remove(member as usize)));
    Some(())
}
