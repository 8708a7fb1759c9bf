//! Reads a binary module. It checks only what the structure in memory needs; `verify` does the rest.

use super::{
    BlockRef, FuncRef, Id, IdSet, Instruction, Module, OpClass, Operand, Section, Version,
    grammar::{self, Malformed},
    index::Index,
    module::Parent,
};
use spirv::{MAGIC_NUMBER, Op};
use std::sync::Arc;

pub(super) const HEADER_WORDS: usize = 5;

/// Why bytes are no module. Offsets count words from the start of the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum ReadError {
    #[error("the file is empty")]
    Empty,
    #[error(
        "this is SPIR-V assembly text, not a binary; assemble it with `spirv-as FILE -o OUT.spv`"
    )]
    Assembly,
    #[error(
        "this is text, not a SPIR-V binary; compile GLSL with `glslangValidator -V FILE -o OUT.spv` \
         or HLSL with `dxc -spirv`"
    )]
    Text,
    #[error("this is no SPIR-V binary: it does not start with the magic number")]
    Magic,
    #[error("the file is cut short: it ends inside {0}")]
    Cut(&'static str),
    #[error("the module is {0} bytes, over the limit of {max}", max = Module::MAX_BYTES)]
    TooLarge(usize),
    #[error("the header's version word {0:#010x} is not SPIR-V 1.0 to 1.6")]
    Version(u32),
    #[error("the id bound {0} is over SPIR-V's limit of {max}", max = Id::MAX_BOUND)]
    Bound(u32),
    #[error("the instruction at word {offset} has a word count of 0")]
    ZeroLength { offset: usize },
    #[error("Op{op:?} at word {offset} is malformed: {cause}")]
    Malformed { op: Op, offset: usize, cause: Malformed },
    #[error("Op{op:?} at word {offset} is out of place")]
    Misplaced { op: Op, offset: usize },
    #[error("{id} is defined again at word {offset}")]
    Redefined { id: Id, offset: usize },
    #[error("{id} at word {offset} is not below the header's id bound")]
    AboveBound { id: Id, offset: usize },
}

impl Module {
    /// The largest module that is read.
    pub const MAX_BYTES: usize = 64 << 20;

    /// Whether a file starts as a module of either byte order does.
    pub fn has_magic(bytes: &[u8]) -> bool {
        [MAGIC_NUMBER.to_le_bytes(), MAGIC_NUMBER.to_be_bytes()]
            .iter()
            .any(|magic| bytes.starts_with(magic))
    }

    /// Reads a file of either byte order.
    pub fn from_bytes(bytes: &[u8]) -> Result<Module, ReadError> {
        if bytes.len() > Self::MAX_BYTES {
            return Err(ReadError::TooLarge(bytes.len()));
        }
        let (chunks, rest) = bytes.as_chunks::<4>();
        let big_endian = chunks.first() == Some(&MAGIC_NUMBER.to_be_bytes());
        if !Module::has_magic(bytes) {
            return Err(what_else(bytes));
        }
        if !rest.is_empty() {
            return Err(ReadError::Cut("a word"));
        }
        let word = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let words: Vec<u32> = chunks.iter().map(|&chunk| word(chunk)).collect();
        Ok(Module { big_endian, ..Self::from_words(&words)? })
    }

    /// Reads words in native order.
    pub fn from_words(words: &[u32]) -> Result<Module, ReadError> {
        let &[magic, version, generator, bound, schema] =
            words.first_chunk().ok_or(ReadError::Cut("the header"))?;
        let version = Version(version);
        if magic != MAGIC_NUMBER {
            return Err(ReadError::Magic);
        } else if !(Version::V1_0..=Version::V1_6).contains(&version) || version.0 & 0xff != 0 {
            return Err(ReadError::Version(version.0));
        } else if bound > Id::MAX_BOUND {
            return Err(ReadError::Bound(bound));
        }
        let index = Index::for_module(bound, words.len());
        let mut module = Module { version, generator, bound, schema, index, ..Module::default() };
        module.nodes.reserve(words.len() / 4);
        let place = Place::Section(Section::Capabilities);
        let mut reader = Reader { module, words, place, known_results: None };
        for raw in split(words) {
            reader.read(raw?)?;
        }
        if let Place::Head(_) | Place::Block(..) = reader.place {
            return Err(ReadError::Cut("a function"));
        }
        reader.module.settle_opaque_words();
        reader.module.journal.is_open = true;
        Ok(reader.module)
    }
}

/// Guesses what a file without the magic number is, so that the error can say what to do.
fn what_else(bytes: &[u8]) -> ReadError {
    let start: Vec<u8> = bytes.iter().copied().filter(|&byte| byte != 0).take(4096).collect();
    let is_text =
        !start.is_empty() && start.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace());
    if bytes.is_empty() {
        ReadError::Empty
    } else if !is_text {
        ReadError::Magic
    } else if ["OpCapability", "; SPIR-V"]
        .iter()
        .any(|s| String::from_utf8_lossy(&start).contains(s))
    {
        ReadError::Assembly
    } else {
        ReadError::Text
    }
}

#[derive(Clone, Copy)]
struct Raw<'w> {
    offset: usize,
    opcode: u16,
    /// With the leading word of count and opcode.
    words: &'w [u32],
}

fn split(module: &[u32]) -> impl Iterator<Item = Result<Raw<'_>, ReadError>> {
    let mut next = HEADER_WORDS;
    std::iter::from_fn(move || {
        let (offset, first) = (next, *module.get(next)?);
        let words = module.get(offset..offset + (first >> 16) as usize);
        // An error ends the iteration.
        next = words
            .filter(|words| !words.is_empty())
            .map_or(usize::MAX, |words| offset + words.len());
        Some(match words {
            None => Err(ReadError::Cut("an instruction")),
            Some([]) => Err(ReadError::ZeroLength { offset }),
            Some(words) => Ok(Raw { offset, opcode: first as u16, words }),
        })
    })
}

#[derive(Clone, Copy)]
enum Place {
    Section(Section),
    Head(FuncRef),
    Block(FuncRef, BlockRef),
    Tail(FuncRef),
}

struct Reader<'w> {
    module: Module,
    words: &'w [u32],
    place: Place,
    /// The ids that known opcodes define. Listed when the first unknown opcode is met.
    known_results: Option<IdSet>,
}

impl Reader<'_> {
    fn read(&mut self, raw: Raw<'_>) -> Result<(), ReadError> {
        let offset = raw.offset;
        let mut inst = match grammar::lookup(raw.opcode) {
            None => self.unknown(raw),
            Some(entry) => {
                let (typed, named) = grammar::results(entry);
                let mut rest = &raw.words[1..];
                let mut take = |present: bool| {
                    present.then(|| rest.split_off_first()).flatten().map_or(Id::NONE, Id::from)
                };
                let results = (take(typed), take(named));
                let decoded = self.module.decode(raw.opcode.into(), results, rest, None);
                decoded.map_err(|cause| ReadError::Malformed { op: entry.opcode, offset, cause })?
            }
        };
        let (op, id) = (inst.op(), inst.id());
        if matches!(op, Op::Line | Op::NoLine) {
            self.module.last_lines.extend(raw.words);
            return Ok(());
        } else if id != Id::NONE && id.get() >= self.module.bound {
            return Err(ReadError::AboveBound { id, offset });
        } else if self.module.def(id).is_some() {
            return Err(ReadError::Redefined { id, offset });
        } else if let Some(function) = self.between_blocks(&inst) {
            self.carry_debug_info(function, &inst, raw);
            return Ok(());
        }
        if !self.module.last_lines.is_empty() {
            inst.lines = Some(Arc::new(std::mem::take(&mut self.module.last_lines)));
        }
        self.place = self.put(inst).ok_or(ReadError::Misplaced { op, offset })?;
        Ok(())
    }

    /// The function, for debug information that is in one but in none of its blocks. spirv-opt,
    /// and so DXC, ends a scope after the terminator.
    fn between_blocks(&self, inst: &Instruction) -> Option<FuncRef> {
        let set = self.module.def(inst.id_at(0)).filter(|_| inst.op() == Op::ExtInst)?;
        let function = match self.place {
            Place::Head(function) => function,
            Place::Block(function, block)
                if self.module.block(block).terminator().op().is_terminator() =>
            {
                function
            }
            _ => return None,
        };
        let name = set.string_at(0);
        let sets = [&b"DebugInfo"[..], b"OpenCL.DebugInfo.", b"NonSemantic.Shader.DebugInfo."];
        sets.iter().any(|prefix| name.starts_with(prefix)).then_some(function)
    }

    /// Lets debug information between blocks ride along with the next instruction, like an `OpLine`.
    fn carry_debug_info(&mut self, function: FuncRef, inst: &Instruction, raw: Raw<'_>) {
        // DebugScope, DebugNoScope, DebugLine and DebugNoLine name only globals.
        const MARKERS: [u32; 4] = [23, 24, 103, 104];
        self.module.last_lines.extend(raw.words);
        self.module.index.retire(inst.id());
        if !MARKERS.contains(&inst.word(1)) {
            self.module.functions[function.index()].opaque_insts += 1;
        }
    }

    /// Adds an instruction where the layout has it, and returns where the reader then is.
    fn put(&mut self, inst: Instruction) -> Option<Place> {
        let mut edit = self.module.edit();
        let (parent, place) = match (self.place, inst.op()) {
            (Place::Section(_) | Place::Tail(_), Op::Function) => {
                return Some(Place::Head(edit.open_function(inst)));
            }
            (Place::Head(function) | Place::Block(function, _), Op::Label) => {
                let end = edit.function(function).blocks().len();
                return Some(Place::Block(function, edit.insert_block(function, end, inst)));
            }
            (Place::Head(function), Op::FunctionParameter) => (Parent::Head(function), self.place),
            (Place::Head(function) | Place::Block(function, _), Op::FunctionEnd) => {
                (Parent::Tail(function), Place::Tail(function))
            }
            (Place::Head(_), _)
            | (_, Op::Function | Op::FunctionParameter | Op::FunctionEnd | Op::Label) => {
                return None;
            }
            (Place::Block(_, block), op) => {
                let is_global = section_of(op).is_some() || op.is_type() || op.is_constant();
                (!is_global).then_some((Parent::Block(block), self.place))?
            }
            (Place::Tail(function), op) => {
                let fits =
                    matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) || inst.is_unknown();
                fits.then_some((Parent::Tail(function), self.place))?
            }
            (Place::Section(current), op) => {
                let stays = inst.is_unknown() && inst.id() == Id::NONE;
                let section =
                    if stays { current } else { section_of(op).unwrap_or(Section::Globals) };
                (section >= current)
                    .then_some((Parent::Section(section), Place::Section(section)))?
            }
        };
        edit.push(parent, inst);
        Some(place)
    }

    /// Carries an unknown opcode along. A leading word that nothing else defines is its result.
    fn unknown(&mut self, raw: Raw<'_>) -> Instruction {
        let known = self.known_results.get_or_insert_with(|| {
            let result = |raw: Raw<'_>| {
                let (typed, named) = grammar::results(grammar::lookup(raw.opcode)?);
                raw.words.get(1 + usize::from(typed)).filter(|_| named).map(Id::from)
            };
            split(self.words).flatten().filter_map(result).collect()
        });
        let module = &self.module;
        let is_new = |word: u32| {
            word < module.bound && module.is_fresh(word.into()) && !known.contains(&word.into())
        };
        let (ty, id, rest) = match &raw.words[1..] {
            &[ty, id, ref rest @ ..] if module.find_type(ty).is_some() && is_new(id) => {
                (ty, id, rest)
            }
            &[id, ref rest @ ..] if is_new(id) => (0, id, rest),
            rest => (0, 0, rest),
        };
        let operands = rest.iter().map(|&word| Operand::Opaque(word)).collect();
        Instruction { opcode: raw.opcode, operands, ..Instruction::value(Op::Nop, ty, id) }
    }
}

/// The section of an opcode that comes before the globals.
fn section_of(op: Op) -> Option<Section> {
    Some(match op {
        Op::Capability => Section::Capabilities,
        Op::Extension => Section::Extensions,
        Op::ExtInstImport => Section::Imports,
        Op::MemoryModel | Op::SamplerImageAddressingModeNV => Section::MemoryModel,
        Op::EntryPoint => Section::EntryPoints,
        Op::ExecutionMode | Op::ExecutionModeId => Section::ExecutionModes,
        _ if op.is_debug() => Section::Debug,
        _ if op.is_annotation() => Section::Annotations,
        _ => return None,
    })
}
