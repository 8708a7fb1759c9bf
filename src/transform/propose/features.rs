//! What a compiler can be given, beyond the SPIR-V that every compiler reads.

bitflags::bitflags! {
    /// Valid SPIR-V that some compilers say they cannot read. Proposers leave out what is not set.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u16 {
        /// Additions, subtractions and multiplications that also give the carry or the high half.
        const EXTENDED_ARITHMETIC = 1;
        /// `OpSpecConstantOp`.
        const SPEC_CONSTANT_OP = 1 << 1;
        /// `OpTerminateInvocation`.
        const TERMINATE_INVOCATION = 1 << 2;
        /// A second mask of memory operands on a copy.
        const SECOND_MEMORY_MASK = 1 << 3;
        /// A switch whose selector is not 32 bits wide.
        const SWITCH_OF_ANY_WIDTH = 1 << 4;
        /// Images and samplers that are passed to a function by value.
        const HANDLES_BY_VALUE = 1 << 5;
        /// A select whose one condition chooses between composites.
        const WHOLE_SELECT = 1 << 6;
        /// Memory that some code reaches with atomics, and other code as part of a composite.
        const MIXED_ATOMIC_ACCESS = 1 << 7;
    }
}
