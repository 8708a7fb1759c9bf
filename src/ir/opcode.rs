//! Properties of opcodes, and of the instructions and operands that use them.

use super::{Inst, Type, Use};
use spirv::{Dim, GlslStd450Op as Glsl, ImageOperands, Op};

/// What kind of thing an opcode does. An opcode that no list names gets the cautious answer.
///
/// rspirv has some of these too, but the fuzz targets build it without optimisation.
pub trait OpClass: Copy {
    /// The opcode.
    fn op(self) -> Op;

    /// Whether it lies in a stretch of the core opcodes, which the specification groups by kind.
    #[inline]
    fn between(self, first: Op, last: Op) -> bool {
        (first as u32..=last as u32).contains(&(self.op() as u32))
    }

    /// Whether it ends a block.
    fn is_terminator(self) -> bool {
        let op = self.op();
        matches!(op, Op::Branch | Op::BranchConditional | Op::Switch)
            || op.is_return()
            || op.is_abort()
    }

    /// Whether it is `OpReturn` or `OpReturnValue`.
    fn is_return(self) -> bool {
        matches!(self.op(), Op::Return | Op::ReturnValue)
    }

    /// Whether it ends the invocation, or claims never to run.
    fn is_abort(self) -> bool {
        use Op::*;
        matches!(self.op(), Kill | TerminateInvocation | Unreachable)
            || matches!(self.op(), TerminateRayKHR | IgnoreIntersectionKHR | EmitMeshTasksEXT)
    }

    /// Whether it makes its block a header.
    fn is_merge(self) -> bool {
        matches!(self.op(), Op::SelectionMerge | Op::LoopMerge)
    }

    /// Whether it must come before all other code in its block.
    fn leads_block(self) -> bool {
        matches!(self.op(), Op::Phi | Op::Variable | Op::UntypedVariableKHR)
    }

    /// Whether it declares a constant whose value the module fixes.
    fn is_fixed_constant(self) -> bool {
        self.between(Op::ConstantTrue, Op::ConstantComposite) || self.op() == Op::ConstantNull
    }

    /// Whether it is `OpAccessChain` or `OpInBoundsAccessChain`.
    fn is_access_chain(self) -> bool {
        matches!(self.op(), Op::AccessChain | Op::InBoundsAccessChain)
    }

    /// Whether it is an atomic operation on a pointer.
    fn is_atomic(self) -> bool {
        self.between(Op::AtomicLoad, Op::AtomicXor)
            || matches!(self.op(), Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
    }

    /// Whether it is a control or memory barrier.
    fn is_barrier(self) -> bool {
        matches!(self.op(), Op::ControlBarrier | Op::MemoryBarrier)
    }

    /// Whether it is in the specification's group of arithmetic instructions.
    fn is_arithmetic(self) -> bool {
        self.between(Op::SNegate, Op::SMulExtended)
    }

    /// Whether it is an integer division or remainder.
    fn is_integer_division(self) -> bool {
        matches!(self.op(), Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod)
    }

    /// Whether its first two operands can be swapped.
    fn is_commutative(self) -> bool {
        use Op::*;
        matches!(
            self.op(),
            IAdd | FAdd
                | IMul
                | FMul
                | Dot
                | IAddCarry
                | UMulExtended
                | SMulExtended
                | BitwiseOr
                | BitwiseXor
                | BitwiseAnd
                | Ordered
                | Unordered
                | LogicalEqual
                | LogicalNotEqual
                | LogicalOr
                | LogicalAnd
                | IEqual
                | INotEqual
                | FOrdEqual
                | FUnordEqual
                | FOrdNotEqual
                | FUnordNotEqual
                | PtrEqual
                | PtrNotEqual
        )
    }

    /// Whether its result depends on its operands alone, and it touches no memory. It may still
    /// be undefined for some operands: see [`Inst::is_speculatable`].
    fn is_pure(self) -> bool {
        use Op::*;
        self.between(VectorExtractDynamic, Transpose)
            || self.between(ConvertFToU, QuantizeToF16)
            || self.between(Bitcast, BitCount)
            || self.is_access_chain()
            || matches!(
                self.op(),
                Undef
                    | ArrayLength
                    | SatConvertSToU
                    | SatConvertUToS
                    | CopyLogical
                    | PtrEqual
                    | PtrNotEqual
            )
    }

    /// Whether it takes derivatives across a quad, itself or for a level of detail.
    fn takes_derivatives(self) -> bool {
        use Op::*;
        self.between(DPdx, FwidthCoarse)
            || matches!(
                self.op(),
                ImageSampleImplicitLod
                    | ImageSampleDrefImplicitLod
                    | ImageSampleProjImplicitLod
                    | ImageSampleProjDrefImplicitLod
                    | ImageSparseSampleImplicitLod
                    | ImageSparseSampleDrefImplicitLod
                    | ImageSparseSampleProjImplicitLod
                    | ImageSparseSampleProjDrefImplicitLod
                    | ImageQueryLod
            )
    }

    /// Whether it makes, samples, reads or queries an image.
    fn is_image_read(self) -> bool {
        (self.between(Op::SampledImage, Op::ImageQuerySamples) && self.op() != Op::ImageWrite)
            || self.between(Op::ImageSparseSampleImplicitLod, Op::ImageSparseTexelsResident)
            || self.op() == Op::ImageSparseRead
    }

    /// Whether it only gives a function its shape.
    fn is_structural(self) -> bool {
        self.leads_block()
            || self.is_merge()
            || self.between(Op::Label, Op::Switch)
            || self.is_return()
    }

    /// Whether an instruction with it can be [convergent](Inst::is_convergent).
    fn may_converge(self) -> bool {
        use Op::*;
        let is_solitary = matches!(self.op(), Load | Store | CopyMemory | FunctionCall)
            || self.is_pure()
            || self.is_structural()
            || self.is_atomic()
            || (self.is_image_read() && !self.takes_derivatives())
            || (self.is_abort() && self.op() != EmitMeshTasksEXT)
            || matches!(self.op(), ImageWrite | ImageTexelPointer | MemoryBarrier)
            || matches!(self.op(), DemoteToHelperInvocation | IsHelperInvocationEXT);
        !is_solitary
    }

    /// Whether the integer operand in a slot may have either signedness.
    fn ignores_signedness(self, slot: usize) -> bool {
        use Op::*;
        self.between(ShiftRightLogical, Not)
            || self.between(IEqual, SLessThanEqual)
            || matches!(self.op(), SNegate | IAdd | ISub | IMul | SDiv | SRem | SMod)
            || (self.is_access_chain() && slot > 0)
    }
}

/// A core opcode, or an instruction of GLSL.std.450.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Opcode {
    Core(Op),
    Glsl(Glsl),
}

impl Opcode {
    /// That of an instruction.
    pub fn of(inst: Inst<'_>) -> Opcode {
        inst.glsl_op().map_or(Opcode::Core(inst.op()), Opcode::Glsl)
    }
}

impl OpClass for Opcode {
    fn op(self) -> Op {
        match self {
            Opcode::Core(op) => op,
            Opcode::Glsl(_) => Op::ExtInst,
        }
    }
}

impl OpClass for Op {
    fn op(self) -> Op {
        self
    }
}

impl Inst<'_> {
    /// [`OpClass::is_pure`], also for the GLSL.std.450 instructions that take no pointer.
    pub fn is_pure(self) -> bool {
        self.op().is_pure()
            || self.glsl_op().is_some_and(|op| {
                use Glsl::*;
                !matches!(
                    op,
                    Modf | Frexp
                        | InterpolateAtCentroid
                        | InterpolateAtSample
                        | InterpolateAtOffset
                )
            })
    }

    /// Whether it is pure and harmless on any operands, so that it may leave its guard.
    pub fn is_speculatable(self) -> bool {
        let in_bounds = |ty: Type<'_>, slot| {
            let index = self.def_at(slot).and_then(Inst::constant_u32);
            index.zip(ty.part_count()).is_some_and(|(index, count)| index < count)
        };
        match self.op() {
            op if op.is_access_chain() => {
                let start = self.type_at(0).and_then(|pointer| pointer.pointee());
                let end = (1..self.operands.len()).try_fold(start, |ty, slot| {
                    let ty = ty.filter(|&ty| in_bounds(ty, slot))?;
                    Some(ty.index_by(self.def_at(slot)?))
                });
                end.is_some()
            }
            Op::VectorExtractDynamic => self.type_at(0).is_some_and(|ty| in_bounds(ty, 1)),
            Op::VectorInsertDynamic => self.type_at(0).is_some_and(|ty| in_bounds(ty, 2)),
            op if op.is_integer_division() => {
                let divisor = self.def_at(1).and_then(Inst::constant);
                divisor.is_some_and(|divisor| !matches!(divisor.signed(), 0 | -1))
            }
            // Out of range, these have undefined behaviour and not merely an undefined result.
            Op::ConvertFToS | Op::ConvertFToU => false,
            _ => self.is_pure() && !self.must_not_wrap(),
        }
    }

    fn must_not_wrap(self) -> bool {
        use spirv::Decoration::{NoSignedWrap, NoUnsignedWrap};
        [NoSignedWrap, NoUnsignedWrap].into_iter().any(|it| self.module().has_decoration(self, it))
    }

    /// Whether it may change memory, or have any other effect besides its result.
    pub fn may_write(self) -> bool {
        let op = self.op();
        let is_volatile =
            op == Op::Load && self.word(1) & spirv::MemoryAccess::VOLATILE.bits() != 0;
        let only_reads = matches!(op, Op::Load | Op::ImageTexelPointer)
            || op.is_image_read()
            || op.takes_derivatives();
        is_volatile || !(only_reads || self.is_pure() || self.is_inert())
    }

    /// Whether it may involve other invocations, and so must stay in the control flow it has.
    /// A call is judged by its callee: see `CallGraph::is_convergent`.
    pub fn is_convergent(self) -> bool {
        self.op().may_converge()
            && !self.is_pure()
            && !self.is_inert()
            && !matches!(self.glsl_op(), Some(Glsl::Modf | Glsl::Frexp))
    }

    /// Whether it only gives a function its shape, or does nothing.
    fn is_inert(self) -> bool {
        self.op().is_structural()
            || (self.op() == Op::Nop && !self.is_unknown())
            || self.is_non_semantic()
    }
}

impl<'m> Use<'m> {
    /// Whether the operand may have to be a constant instruction, and not just any value.
    pub fn needs_constant(self) -> bool {
        let (user, slot) = (self.user, self.slot);
        match user.op() {
            op if op.is_access_chain() => {
                slot > 0 && self.indexed_type().is_none_or(Type::is_struct)
            }
            Op::Variable => true,
            Op::ImageTexelPointer => slot == 2,
            Op::ImageGather | Op::ImageSparseGather if slot == 2 => true,
            Op::ImageRead if slot == 1 => user
                .type_at(0)
                .is_none_or(|image| image.def().word(1) == Dim::DimSubpassData as u32),
            Op::ExtInst => user.glsl_op().is_none(),
            _ if user.is_scope_or_semantics(slot) => true,
            op if op.is_image_read() || op == Op::ImageWrite => self.is_constant_image_operand(),
            // After the pointers and the value come the scopes of a memory operand.
            Op::Load => slot > 0,
            Op::Store | Op::CopyMemory => slot > 1,
            op => {
                let any_value = op.is_pure()
                    || op.is_atomic()
                    || op.takes_derivatives()
                    || op.between(Op::Branch, Op::ReturnValue)
                    || matches!(op, Op::Phi | Op::FunctionCall);
                !any_value
            }
        }
    }

    /// The composite that the operand indexes, if it is an index of an access chain or a lane.
    pub fn indexed_type(self) -> Option<Type<'m>> {
        let (user, base) = (self.user, self.user.type_at(0));
        match (user.op(), self.slot) {
            (Op::VectorExtractDynamic, 1) | (Op::VectorInsertDynamic, 2) => base,
            (op, 1..) if op.is_access_chain() => (1..self.slot)
                .try_fold(base?.pointee()?, |ty, slot| ty.index_by(user.def_at(slot)?)),
            _ => None,
        }
    }

    fn is_constant_image_operand(self) -> bool {
        let Some(mask_slot) = self.user.image_operands_slot().filter(|&mask| mask < self.slot)
        else {
            return false;
        };
        // Only Bias, Lod and Grad, which come first, are sure to take any value.
        let mask = ImageOperands::from_bits_truncate(self.user.word(mask_slot));
        let free = [(ImageOperands::BIAS, 1), (ImageOperands::LOD, 1), (ImageOperands::GRAD, 2)];
        let count: usize =
            free.iter().filter(|(flag, _)| mask.contains(*flag)).map(|(_, n)| n).sum();
        self.slot > mask_slot + count
    }
}
