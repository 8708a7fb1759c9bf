//! What the words that the grammar does not explain can name.

use super::{Inst, Module, Operand, Section};

impl Module {
    /// Once the whole module is read, settles which of its opaque words may be ids.
    pub(super) fn settle_opaque_words(&mut self) {
        let opaque = self.insts().filter(|inst| inst.is_opaque()).map(|inst| inst.handle());
        for handle in opaque.collect::<Vec<_>>() {
            let inst = self.inst(handle);
            // An annotation that we cannot read can be neither dropped with an id nor copied with it.
            let named = inst.words_from(0).filter(|_| may_annotate(inst));
            let frozen: Vec<_> =
                named.filter_map(|word| Some(self.def(word)?.function()?.handle())).collect();
            // An edit to an id's uses would otherwise reach a number that happens to equal it.
            let settle = |&operand| match operand {
                Operand::Opaque(word) if !can_name(inst, word) => Operand::OpaqueLiteral(word),
                _ => operand,
            };
            let operands = inst.operands.iter().map(settle).collect();
            self.edit().update(handle, |inst| inst.operands = operands);
            frozen.iter().for_each(|function| self.functions[function.index()].opaque_insts += 1);
        }
    }
}

/// Whether it may be a name or a decoration. The reader leaves an unknown opcode in the section
/// before it, so any that comes before the globals may be one.
fn may_annotate(inst: Inst<'_>) -> bool {
    inst.section().is_some_and(|section| {
        matches!(section, Section::Debug | Section::Annotations)
            || (inst.is_unknown() && section < Section::Globals)
    })
}

/// Whether an id of this number is defined where an instruction could refer to it.
fn can_name(inst: Inst<'_>, word: u32) -> bool {
    inst.module().def(word).is_some_and(|def| {
        let owner = def.function().filter(|function| function.def() != def);
        owner.is_none() || owner == inst.function() || may_annotate(inst)
    })
}
