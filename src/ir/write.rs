//! Writes a binary module. An unchanged module gives the words it was read from.

use super::{Inst, Instruction, Module, OpClass, read::HEADER_WORDS};

impl Module {
    /// Whether it was read from big-endian bytes, and is written as such.
    pub fn is_big_endian(&self) -> bool {
        self.big_endian
    }

    /// The module as words in native order.
    pub fn to_words(&self) -> Vec<u32> {
        let mut out = Vec::with_capacity(HEADER_WORDS + self.size());
        out.extend([spirv::MAGIC_NUMBER, self.version.0, self.generator, self.bound, self.schema]);
        self.insts().for_each(|inst| {
            // Nothing may come between a merge instruction and its branch.
            let follows_merge =
                || inst.op().is_terminator() && inst.previous().is_some_and(|p| p.op().is_merge());
            if inst.lines.is_some() && !follows_merge() {
                out.extend(lines(inst));
            }
            if inst.op().is_merge() {
                out.extend(inst.next().map(lines).unwrap_or_default());
            }
            inst.write(&mut out);
        });
        out.extend(&self.last_lines);
        out
    }

    /// The module as a little-endian file, which is all that some readers take.
    pub fn to_le_bytes(&self) -> Vec<u8> {
        self.to_words().into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// The module as a file, in the byte order it was read in.
    pub fn to_bytes(&self) -> Vec<u8> {
        let bytes =
            |word: u32| if self.big_endian { word.to_be_bytes() } else { word.to_le_bytes() };
        self.to_words().into_iter().map(bytes).collect::<Vec<_>>().into_flattened()
    }
}

fn lines(inst: Inst<'_>) -> &[u32] {
    inst.get().lines.as_ref().map_or(&[], |lines| lines)
}

impl Instruction {
    pub(super) fn write(&self, out: &mut Vec<u32>) {
        out.push((self.word_count() as u32) << 16 | u32::from(self.opcode));
        out.extend(self.ty.some().map(u32::from));
        out.extend(self.id.some().map(u32::from));
        out.extend(self.words_from(0));
    }
}
