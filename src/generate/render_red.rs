//! Makes a fragment shader write red, and keeps its code behind a guard that is false at run time.
//! A compiler bug that changes the picture then shows without a reference image.

use crate::{
    facts::{Facts, KnownUniform},
    ir::{BlockRef, Editor, Id, Instruction, Module, OpClass, Operand, Scalar, Version},
};
use spirv::{Decoration, ExecutionModel, Op, StorageClass};

/// Why a shader cannot be made to render red.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RenderRedError {
    /// There is no single fragment entry point that we fully understand.
    #[error(
        "--force-render-red needs exactly one fragment entry point, with no unknown instruction"
    )]
    EntryPoint,
    /// There is nothing to write red to.
    #[error("--force-render-red needs a vec4 output at location 0")]
    Output,
    /// The new code needs ids.
    #[error("the module has no ids left")]
    Ids,
}

struct Builder<'m> {
    edit: Editor<'m>,
}

impl Builder<'_> {
    fn fresh(&self) -> Id {
        Id::from(self.edit.largest_id().get() + 1)
    }

    /// The global that equals `like`, declared if need be.
    fn global(&mut self, mut like: Instruction) -> Id {
        let found = self.edit.find_globals(like.clone()).next().map(|global| global.id());
        found.unwrap_or_else(|| {
            let id = self.fresh();
            like.set_id(id);
            self.edit.declare(like);
            id
        })
    }

    fn emit(&mut self, block: BlockRef, op: Op, ty: Id, operands: &[Id]) -> Id {
        let id = self.fresh();
        self.edit.append(block, Instruction::value(op, ty, id).ids(operands));
        id
    }

    fn constant(&mut self, ty: Id, word: u32) -> Id {
        self.global(Instruction::value(Op::Constant, ty, Id::NONE).literals([word]))
    }

    fn load(&mut self, block: BlockRef, uniform: &KnownUniform) -> Id {
        let int = self.global(Instruction::new(Op::TypeInt).literals([32, 1]));
        let pointer = self.global(
            Instruction::new(Op::TypePointer)
                .literals([StorageClass::Uniform as u32])
                .ids([uniform.ty]),
        );
        let mut operands = vec![uniform.variable];
        operands.extend(uniform.element.index.iter().map(|&index| self.constant(int, index)));
        let chain = self.emit(block, Op::AccessChain, pointer, &operands);
        self.emit(block, Op::Load, uniform.ty, &[chain])
    }
}

/// The module, changed to write red. With two known uniforms that differ, the guard compares them;
/// otherwise it is `false`.
pub fn render_red(module: &Module, facts: &Facts) -> Result<Module, RenderRedError> {
    let fragments: Vec<_> =
        module.entry_points().filter(|e| e.model() == Some(ExecutionModel::Fragment)).collect();
    let [entry_point] = fragments[..] else { return Err(RenderRedError::EntryPoint) };
    let function = entry_point.function().filter(|function| !function.is_opaque());
    let body = function.and_then(|function| function.entry()).ok_or(RenderRedError::EntryPoint)?;
    let color = entry_point.interface().find_map(|id| {
        let pointer =
            module.def(id)?.ty().filter(|ty| ty.storage_class() == Some(StorageClass::Output))?;
        let ty = pointer
            .pointee()
            .filter(|ty| ty.lanes() == 4 && ty.scalar().is_float() && ty.width() == Some(32))?;
        let is_second_source = module.decoration(id, Decoration::Index) == Some(1);
        (module.decoration(id, Decoration::Location) == Some(0) && !is_second_source)
            .then(|| (id, ty.id(), ty.scalar().id()))
    });
    let (color, vec4, float) = color.ok_or(RenderRedError::Output)?;
    if module.largest_id().get() > Id::MAX_BOUND - 1000 {
        return Err(RenderRedError::Ids);
    }

    let mut result = module.clone();
    let mut b = Builder { edit: result.edit() };
    let entry = b.edit.add_block_before(body.handle(), b.fresh());
    let exit = b.edit.append_block(body.function().handle(), b.fresh());
    b.edit.append(exit, Instruction::new(Op::Return));
    // Variables belong in the first block, and so does the debug information about the function.
    let leading =
        body.insts().filter(|inst| inst.op().leads_block() || inst.defines_debug_function());
    for inst in leading {
        let moved = b.edit.remove(inst.handle());
        b.edit.append(entry, moved);
    }

    let [zero, one] = [0f32, 1.0].map(|value| b.constant(float, value.to_bits()));
    let red = b.global(
        Instruction::value(Op::ConstantComposite, vec4, Id::NONE).ids([one, zero, zero, one]),
    );
    b.edit.append(entry, Instruction::store(color, red));
    let boolean = b.global(Instruction::new(Op::TypeBool));
    let guard = match ordered_pair(module, facts) {
        Some((small, large, greater)) => {
            for variable in [small.variable, large.variable] {
                let is_listed =
                    b.edit.inst(entry_point.inst().handle()).operand_ids().any(|id| id == variable);
                if module.version() >= Version::V1_4 && !is_listed {
                    b.edit.push_operand(entry_point.inst().handle(), Operand::Id(variable));
                }
            }
            let operands = [small, large].map(|uniform| b.load(entry, uniform));
            b.emit(entry, greater, boolean, &operands)
        }
        None => b.global(Instruction::value(Op::ConstantFalse, boolean, Id::NONE)),
    };
    let exit = b.edit.block(exit).id();
    b.edit.append(entry, Instruction::selection_merge(exit));
    b.edit.append(entry, Instruction::branch_if(guard, body, exit));
    Ok(result)
}

/// Two known uniforms of one type, the smaller first, and the opcode for "greater than".
fn ordered_pair<'f>(
    module: &Module,
    facts: &'f Facts,
) -> Option<(&'f KnownUniform, &'f KnownUniform, Op)> {
    let mut pairs =
        facts.uniforms().iter().flat_map(|a| facts.uniforms().iter().map(move |b| (a, b)));
    pairs.find_map(|(a, b)| {
        let ty = module.find_type(a.ty).filter(|ty| a.ty == b.ty && ty.is_plain())?;
        let [x, y] = [a, b].map(|uniform| Scalar::from_bits(ty, uniform.bits));
        let (is_less, greater) = match x.float().zip(y.float()) {
            Some((x, y)) => (x < y && x.is_finite() && y.is_finite(), Op::FOrdGreaterThan),
            None if ty.is_signed() => (x.signed() < y.signed(), Op::SGreaterThan),
            None => (x.bits() < y.bits(), Op::UGreaterThan),
        };
        is_less.then_some((a, b, greater))
    })
}
