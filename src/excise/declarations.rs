//! Changes types, their names and layouts, the interface, and specialisation constants.

use super::Surgery;
use crate::{
    ir::{Id, IdSet, Inst, InstRef, Instruction, Operand, Scalar, Section},
    known::tight_decorations,
};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

impl Surgery<'_> {
    /// Takes out the wanted variables that hold a type, and then the types that have lost their use.
    pub(super) fn take_out_type(
        &mut self,
        ty: InstRef,
        is_wanted: impl Fn(Inst<'_>) -> bool,
    ) -> Option<()> {
        let (mut holders, mut types) = (IdSet::default(), Vec::new());
        for def in self.globals().filter(|global| global.op().is_type()) {
            if def.handle() == ty || def.operand_ids().any(|part| holders.contains(&part)) {
                holders.insert(def.id());
                types.push(def.handle());
            }
        }
        let holds =
            |inst: &Inst<'_>| inst.op() == Op::Variable && holders.contains(&inst.type_id());
        let variables = self.insts().filter(holds).filter(|&variable| is_wanted(variable));
        let variables: Vec<_> = variables.map(Inst::handle).collect();
        variables.iter().try_for_each(|&variable| self.take_out(variable))?;
        let dropped = types.into_iter().rev().filter_map(|ty| self.discard(ty)).count();
        (variables.len() + dropped > 0).then_some(())
    }

    /// Takes the padding out of a type. Uniforms must have theirs, so their loads are replaced by the
    /// values seen. A storage buffer keeps its code, and finds other words at its new offsets.
    pub(super) fn repack(&mut self, ty: InstRef) -> Option<()> {
        self.take_out_type(ty, |variable| {
            let block = variable.ty().and_then(|pointer| pointer.pointee());
            let class = variable.ty().and_then(|pointer| pointer.storage_class());
            let is_storage = block.is_some_and(|block| {
                variable.module().has_decoration(block, Decoration::BufferBlock)
            });
            matches!(class, Some(StorageClass::Uniform | StorageClass::PushConstant)) && !is_storage
        });
        let Some(ty) = self.present(ty).and_then(Inst::as_type) else { return Some(()) };
        let mut edits = Vec::new();
        for (member, decoration, tight) in tight_decorations(ty) {
            let slot = 1 + usize::from(member.is_some());
            let op = if member.is_some() { Op::MemberDecorate } else { Op::Decorate };
            let found = ty.def().uses().map(|operand| operand.user).find(|inst| {
                (inst.op(), inst.word(slot)) == (op, decoration as u32)
                    && member.is_none_or(|member| inst.word(1) == member)
            });
            edits.extend(found.map(|inst| (inst.handle(), slot + 1, tight as u32)));
        }
        for (inst, slot, tight) in edits {
            self.update(inst, |inst| inst.operands[slot] = Operand::Literal(tight));
        }
        Some(())
    }

    pub(super) fn rename(&mut self, ty: InstRef) -> Option<()> {
        let id = self.inst(ty).id();
        let name =
            Instruction::new(Op::Name).ids([id]).string(format!("Only{}", id.get()).as_bytes());
        let old = self.uses(id).map(|operand| operand.user).find(|user| user.op() == Op::Name);
        let after_names = self.section(Section::Debug).find(|it| it.op() == Op::ModuleProcessed);
        match (old.map(Inst::handle), after_names.map(Inst::handle)) {
            (Some(old), _) => self.replace(old, name),
            (None, Some(next)) => _ = self.insert_before(next, name),
            (None, None) => _ = self.append_to(Section::Debug, name),
        }
        Some(())
    }

    pub(super) fn unname_members(&mut self, ty: InstRef) -> Option<()> {
        let users = self.inst(ty).uses().map(|operand| operand.user);
        let names: Vec<_> =
            users.filter(|it| it.op() == Op::MemberName).map(Inst::handle).collect();
        names.iter().for_each(|&name| _ = self.remove(name));
        (!names.is_empty()).then_some(())
    }

    pub(super) fn drop_qualifiers(&mut self, variable: InstRef) -> Option<()> {
        use Decoration::{Centroid, Invariant, Sample};
        let users = self.inst(variable).uses().map(|operand| operand.user);
        let qualifiers = users.filter(|user| {
            user.op() == Op::Decorate
                && matches!(Decoration::from_u32(user.word(1)), Some(Centroid | Sample | Invariant))
        });
        let qualifiers: Vec<_> = qualifiers.map(Inst::handle).collect();
        qualifiers.iter().for_each(|&qualifier| _ = self.remove(qualifier));
        (!qualifiers.is_empty()).then_some(())
    }

    pub(super) fn test_late(&mut self, entry_point: InstRef) -> Option<()> {
        let entry = self.entry_points().find(|entry| entry.inst().handle() == entry_point)?;
        let mode = entry.mode(ExecutionMode::EarlyFragmentTests)?.handle();
        self.remove(mode);
        Some(())
    }

    /// Stores to the position in the entry point's block of built-ins, or else to a new variable.
    pub(super) fn give_position(&mut self, entry_point: InstRef) -> Option<()> {
        const POSITION: u32 = BuiltIn::Position as u32;
        let entry = self.entry_points().find(|entry| entry.inst().handle() == entry_point)?;
        let in_block = entry.interface().find_map(|variable| {
            let block = self.def(variable)?.ty()?.pointee()?;
            let builtin =
                |&member: &u32| self.member_decoration(block, member, Decoration::BuiltIn);
            Some((variable, (0..block.part_count()?).find(|it| builtin(it) == Some(POSITION))?))
        });
        let start = entry.function()?.entry()?.start().handle();
        let float = self.global(Instruction::new(Op::TypeFloat).literals([32]))?;
        let vector = self.with_lanes(float, 4)?;
        let pointer = Instruction::new(Op::TypePointer).literals([StorageClass::Output as u32]);
        let pointer = self.global(pointer.ids([vector]))?;
        let position = if let Some((block, member)) = in_block {
            let uint = self.global(Instruction::new(Op::TypeInt).literals([32, 0]))?;
            let member = self.constant(uint, member as i32)?;
            let chain = Instruction::value(Op::AccessChain, pointer, Id::NONE);
            self.compute(start, chain.ids([block, member]))
        } else {
            let id = self.fresh_id();
            let variable = Instruction::value(Op::Variable, pointer, id);
            self.append_to(Section::Globals, variable.literals([StorageClass::Output as u32]));
            self.push_operand(entry_point, Operand::Id(id));
            let builtin = Instruction::new(Op::Decorate).ids([id]);
            self.append_to(
                Section::Annotations,
                builtin.literals([Decoration::BuiltIn as u32, POSITION]),
            );
            id
        };
        let ones = self.constant(vector, 1)?;
        self.insert_before(start, Instruction::store(position, ones));
        Some(())
    }

    /// Gives every specialisation constant its value for good.
    pub(super) fn freeze_constants(&mut self) {
        let frozen = self.globals().filter_map(|def| {
            let (id, ty) = (def.id(), def.ty()?);
            let given = self.before.inputs.specialisation(def).map(<[u32]>::to_vec);
            let words = match def.op() {
                Op::SpecConstantTrue => vec![1],
                Op::SpecConstantFalse => vec![0],
                Op::SpecConstant => def.words_from(0).collect(),
                Op::SpecConstantComposite => {
                    let fixed = Instruction::value(Op::ConstantComposite, ty, id);
                    return Some((def.handle(), Id::NONE, fixed.ids(def.operand_ids())));
                }
                _ => return None,
            };
            let words = given.unwrap_or(words);
            let value = match ty.is_bool() {
                true => Scalar::from_bits(ty, words.iter().any(|&word| word != 0).into()),
                false => Scalar::from_words(ty, words),
            };
            Some((def.handle(), id, value.declaration(id)))
        });
        for (handle, with_spec_id, constant) in frozen.collect::<Vec<_>>() {
            self.replace(handle, constant);
            if with_spec_id != Id::NONE {
                self.erase_annotations(with_spec_id);
            }
        }
    }
}
