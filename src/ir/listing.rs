//! Instructions and modules as text, for messages and reports.

use super::{Id, Inst, Instruction, Module, Operand};
use rspirv::binary::Disassemble;
use std::fmt;

/// Enumerants show as numbers, since this must work on any instruction, however broken.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.id != Id::NONE {
            write!(f, "{} = ", self.id)?;
        }
        match self.is_unknown() {
            true => write!(f, "Op#{}", self.opcode)?,
            false => write!(f, "Op{:?}", self.op)?,
        }
        if self.ty != Id::NONE {
            write!(f, " {}", self.ty)?;
        }
        self.operands.iter().try_for_each(|operand| match operand {
            Operand::Id(id) => write!(f, " {id}"),
            literal => write!(f, " {}", literal.word()),
        })
    }
}

impl fmt::Display for Inst<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl Module {
    /// The disassembly of a valid module: rspirv's where it can read it, and a plainer one elsewhere.
    pub fn listing(&self) -> String {
        match rspirv::dr::load_words(self.to_words()) {
            Ok(module) => module.disassemble() + "\n",
            Err(_) => format!("{self:?}"),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.insts().try_for_each(|inst| writeln!(f, "{inst}"))
    }
}
