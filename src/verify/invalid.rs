//! Why a module is invalid.

use crate::ir::Inst;
use spirv::Op;
use std::fmt;

macro_rules! rules {
    ($($name:ident)*) => {
        /// A rule of validity; `docs/verify.md` says what each demands. Finding signatures hold
        /// these names, so a name must not change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(missing_docs)]
        pub enum Rule { $($name),* }

        #[cfg(test)]
        impl Rule {
            pub(super) const ALL: &[Rule] = &[$(Rule::$name),*];
        }
    };
}

rules! {
    StaleIndex StaleAnalysis Grammar WordCount IdBound
    TypeDepth NestingDepth UniversalLimit
    UndefinedId ForwardReference OperandKind ResultType
    Capability MemoryModel Placement Terminator MergePlacement LeadingInstruction
    DuplicateType TypeDeclaration NestedBlock RuntimeArray Constant SpecConstantOp
    Arithmetic Bitwise Logical Select Conversion Composite Derivative ExtendedInstruction
    Variable Initializer MemoryAccess MemoryOperands ReadOnly AccessChain
    Atomic Scope Semantics Image SampledImage Subgroup
    Branch BlockOrder Dominance Phi Hint
    Merge BackEdge ConstructExit Switch UnmergedBranch
    Signature Call Return Recursion EntryPoint Interface Stage
    LogicalPointer StorageOnlyType ExplicitLayout Decoration Resource
}

/// A broken rule, and where it is broken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The rule.
    pub rule: Rule,
    /// The opcode of the offending instruction, if one is to blame.
    pub op: Option<Op>,
    message: String,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Invalid {}

pub(super) type Validity = Result<(), Invalid>;

impl Rule {
    /// This rule, broken by the module as a whole.
    pub(super) fn broken(self, cause: impl fmt::Display) -> Invalid {
        Invalid { rule: self, op: None, message: cause.to_string() }
    }

    /// This rule, broken by an instruction.
    #[cold]
    pub(super) fn broken_by(self, inst: Inst<'_>, cause: impl fmt::Display) -> Invalid {
        const SHOWN: usize = 200;
        let mut text = inst.to_string();
        if text.len() > SHOWN {
            text.replace_range(SHOWN.., "...");
        }
        let place = match (inst.block(), inst.function()) {
            (Some(block), Some(function)) => {
                format!(" in block {} of function {}", block.id(), function.id())
            }
            (_, Some(function)) => format!(" in function {}", function.id()),
            _ => String::new(),
        };
        Invalid { rule: self, op: Some(inst.op()), message: format!("{cause}: `{text}`{place}") }
    }

    /// This rule, about to be checked on an instruction.
    pub(super) fn on(self, inst: Inst<'_>) -> Check<'_> {
        Check { rule: self, inst }
    }
}

/// One rule applied to one instruction. Each `cause` says what is wrong if the demand is not met.
#[derive(Clone, Copy)]
pub(super) struct Check<'m> {
    rule: Rule,
    pub inst: Inst<'m>,
}

impl Check<'_> {
    pub fn fail(self, cause: impl fmt::Display) -> Validity {
        Err(self.rule.broken_by(self.inst, cause))
    }

    #[inline]
    pub fn require(self, holds: bool, cause: impl fmt::Display) -> Validity {
        if holds { Ok(()) } else { self.fail(cause) }
    }

    #[inline]
    pub fn forbid(self, holds: bool, cause: impl fmt::Display) -> Validity {
        self.require(!holds, cause)
    }

    #[inline]
    pub fn some<T>(self, found: Option<T>, cause: impl fmt::Display) -> Result<T, Invalid> {
        found.ok_or_else(|| self.rule.broken_by(self.inst, cause))
    }
}
