//! Numbers ids in the order of their first mention, which is how `spirv-as` numbers them.

use crate::ir::{Id, IdMap, Module, Operand};

/// The words of a module with compact ids and without source lines. None if it has words that the
/// grammar does not explain, since they may be ids.
pub fn renumbered(module: &Module) -> Option<Vec<u32>> {
    let (major, minor) = module.version().numbers();
    let version = u32::from_be_bytes([0, major, minor, 0]);
    let mut words = vec![spirv::MAGIC_NUMBER, version, 0, 0, 0];
    let mut numbers = IdMap::default();
    let mut number = |id: Id| {
        let next = numbers.len() as u32 + 1;
        *numbers.entry(id).or_insert(next)
    };
    for inst in module.insts() {
        if inst.is_opaque() {
            return None;
        }
        words.push((inst.word_count() as u32) << 16 | u32::from(inst.opcode()));
        words.extend(inst.type_id().some().map(&mut number));
        words.extend(inst.id().some().map(&mut number));
        words.extend(inst.operands.iter().map(|&operand| match operand {
            Operand::Id(id) => number(id),
            literal => literal.word(),
        }));
    }
    words[3] = numbers.len() as u32 + 1;
    Some(words)
}

/// [`renumbered`], as a module.
pub fn compact(module: &Module) -> Option<Module> {
    Module::from_words(&renumbered(module)?).ok()
}
