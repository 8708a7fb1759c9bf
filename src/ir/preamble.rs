//! What a module says about itself: version, capabilities and entry points.

use super::{Function, Id, Inst, Module, Section};
use spirv::{Capability, ExecutionMode, ExecutionModel};
use std::fmt;

/// A SPIR-V version, as the header's word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub(super) u32);

#[allow(missing_docs)]
impl Version {
    pub const V1_0: Version = Version(0x1_0000);
    pub const V1_1: Version = Version(0x1_0100);
    pub const V1_2: Version = Version(0x1_0200);
    pub const V1_3: Version = Version(0x1_0300);
    pub const V1_4: Version = Version(0x1_0400);
    pub const V1_5: Version = Version(0x1_0500);
    pub const V1_6: Version = Version(0x1_0600);

    /// The major and minor numbers.
    pub fn numbers(self) -> (u8, u8) {
        ((self.0 >> 16) as u8, (self.0 >> 8) as u8)
    }

    /// The oldest `--target-env` of spirv-val that takes this version.
    pub fn vulkan_env(self) -> &'static str {
        match self.numbers().1 {
            0 => "vulkan1.0",
            1..=3 => "vulkan1.1",
            4 => "vulkan1.1spv1.4",
            5 => "vulkan1.2",
            _ => "vulkan1.3",
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor) = self.numbers();
        write!(f, "{major}.{minor}")
    }
}

/// An `OpEntryPoint`.
#[derive(Clone, Copy, Debug)]
pub struct EntryPoint<'m>(Inst<'m>);

impl<'m> EntryPoint<'m> {
    /// The instruction.
    pub fn inst(self) -> Inst<'m> {
        self.0
    }

    /// The stage, if the grammar has it.
    pub fn model(self) -> Option<ExecutionModel> {
        ExecutionModel::from_u32(self.0.word(0))
    }

    /// The function.
    pub fn function(self) -> Option<Function<'m>> {
        self.0.module.find_function(self.0.id_at(1))
    }

    /// The name.
    pub fn name(self) -> String {
        String::from_utf8_lossy(&self.0.string_at(2)).into_owned()
    }

    /// The listed global variables.
    pub fn interface(self) -> impl Iterator<Item = Id> + Clone + 'm {
        self.0.get().operand_ids().skip(1)
    }

    /// The instruction that sets an execution mode. Its parameters start in slot 2.
    pub fn mode(self, mode: ExecutionMode) -> Option<Inst<'m>> {
        let mut modes = self.0.module.section(Section::ExecutionModes);
        modes.find(|inst| inst.id_at(0) == self.0.id_at(1) && inst.word(1) == mode as u32)
    }
}

impl Module {
    /// Whether a capability is declared, or implied by a declared one.
    pub fn has_capability(&self, wanted: Capability) -> bool {
        fn implies(declared: Capability, wanted: Capability) -> bool {
            declared == wanted
                || (rspirv::dr::Operand::from(declared).required_capabilities().into_iter())
                    .any(|implied| implies(implied, wanted))
        }
        let declared = self.section(Section::Capabilities);
        declared.filter_map(|inst| Capability::from_u32(inst.word(0))).any(|c| implies(c, wanted))
    }

    /// Whether an extension is declared.
    pub fn has_extension(&self, name: &str) -> bool {
        self.section(Section::Extensions).any(|inst| inst.string_at(0) == name.as_bytes())
    }

    /// The import of an extended instruction set.
    pub fn import(&self, name: &[u8]) -> Option<Inst<'_>> {
        self.section(Section::Imports).find(|inst| inst.string_at(0) == name)
    }

    /// The entry points.
    pub fn entry_points(&self) -> impl Iterator<Item = EntryPoint<'_>> + Clone {
        self.section(Section::EntryPoints).filter(|inst| !inst.is_unknown()).map(EntryPoint)
    }
}
