//! The opcodes that this family reads and writes, and what each demands of its types.

use crate::transform::prelude::*;
use spirv::GlslStd450Op as Glsl;
use std::sync::LazyLock;

/// How the types of an opcode's arguments and result relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// All have one size.
    Uniform,
    /// All have one unsigned type.
    Unsigned,
    /// All are 32-bit integers.
    Count,
    /// The amount may have another width.
    Shift,
    /// This many leading arguments have the result's 32-bit type, and the rest are scalars.
    Field(usize),
    Compare,
    /// From a boolean vector to a boolean.
    Reduce,
    Select,
    /// From scalars to a vector.
    Gather,
    Convert,
    Bitcast,
    /// From floats to a word.
    Pack,
    Unpack,
    /// The arguments from this one on are indices, a selector or an exponent.
    Index(usize),
}

/// Whether an integer argument may take the other signedness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Free,
    /// Only together with the result.
    Tied,
    Fixed,
}

impl Opcode {
    /// Every opcode that has a form.
    pub fn all() -> &'static [Opcode] {
        static ALL: LazyLock<Vec<Opcode>> = LazyLock::new(|| {
            let core = (0..=Op::Switch as u32).filter_map(Op::from_u32).map(Opcode::Core);
            let glsl = (0..=Glsl::NClamp as u32).filter_map(Glsl::from_u32).map(Opcode::Glsl);
            core.chain(glsl).filter(|opcode| opcode.form().is_some()).collect()
        });
        &ALL
    }

    /// Its name in the specification, without `Op`.
    pub fn name(self) -> String {
        match self {
            Opcode::Core(op) => format!("{op:?}"),
            Opcode::Glsl(op) => format!("{op:?}"),
        }
    }

    /// The slot of its first argument.
    pub fn first_slot(self) -> usize {
        if matches!(self, Opcode::Glsl(_)) { 2 } else { 0 }
    }

    pub fn form(self) -> Option<Form> {
        use {Glsl::*, Op::*};
        Some(match self {
            Opcode::Core(op) => match op {
                UDiv | UMod => Form::Unsigned,
                _ if op.between(SNegate, SMod) => Form::Uniform,
                _ if op.between(BitwiseOr, Not) => Form::Uniform,
                _ if op.between(LogicalEqual, LogicalNot) => Form::Uniform,
                _ if op.between(ShiftRightLogical, ShiftLeftLogical) => Form::Shift,
                _ if op.between(IEqual, FUnordGreaterThanEqual) => Form::Compare,
                _ if op.between(ConvertFToU, FConvert) => Form::Convert,
                BitFieldInsert => Form::Field(2),
                BitFieldSExtract | BitFieldUExtract | BitReverse => Form::Field(1),
                BitCount => Form::Count,
                Any | All => Form::Reduce,
                Select => Form::Select,
                CompositeConstruct => Form::Gather,
                Bitcast => Form::Bitcast,
                Switch => Form::Index(0),
                AccessChain | InBoundsAccessChain | VectorExtractDynamic => Form::Index(1),
                VectorInsertDynamic => Form::Index(2),
                _ => return None,
            },
            Opcode::Glsl(op) => match op {
                SAbs | SSign | SMin | SMax | SClamp | UMin | UMax | UClamp => Form::Uniform,
                FAbs | Floor | Ceil | Trunc => Form::Uniform,
                FindILsb | FindSMsb | FindUMsb => Form::Count,
                PackHalf2x16 | PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 => {
                    Form::Pack
                }
                UnpackHalf2x16 | UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16
                | UnpackUnorm2x16 => Form::Unpack,
                Ldexp => Form::Index(1),
                _ => return None,
            },
        })
    }

    /// Whether its result must have an unsigned type.
    pub fn is_unsigned(self) -> bool {
        matches!(self, Opcode::Core(Op::UDiv | Op::UMod | Op::UConvert | Op::ConvertFToU))
    }

    /// Whether an integer result may take the other signedness.
    pub fn result_ignores_sign(self) -> bool {
        !self.is_unsigned() && !matches!(self.form(), None | Some(Form::Gather | Form::Index(_)))
    }

    /// Whether an integer argument may take the other signedness.
    pub fn sign_of(self, argument: usize) -> Sign {
        match self.form() {
            None | Some(Form::Unsigned | Form::Gather) => Sign::Fixed,
            Some(Form::Index(first)) if argument < first => Sign::Fixed,
            Some(Form::Field(tied)) if argument < tied => Sign::Tied,
            Some(Form::Select) => Sign::Tied,
            Some(_) => Sign::Free,
        }
    }
}
