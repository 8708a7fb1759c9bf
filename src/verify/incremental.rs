//! Verifies a module again after edits, at a cost that follows the edits and not the module.
//!
//! From the editor's journal it works out which instructions, blocks and functions could now
//! break a rule, and runs the full check's own rules on those. That can only *pass* a module. Any
//! objection, and any edit whose reach is not worked out here (to a type that was already there,
//! to the capabilities), hands over to the full check, which has the verdict. So a needless doubt
//! costs only time, and a rule that looks beyond an instruction's operands needs a line here.

use super::{
    Invalid, Options, Summary, branches, check_all, check_bound, check_code, check_edited,
    check_flow, check_global, check_rereadable, context::Context, decorations, entry_points,
    functions, ids, invalid::Validity, layout, limits,
};
use crate::{
    analysis::{Analyses, Flow},
    ir::{
        Block, BlockRef, FuncRef, Function, Id, IdSet, Inst, InstRef, Mark, Module, OpClass,
        Parent, Section, Touch, Use,
    },
};
use spirv::{Op, StorageClass};

/// Follows one module through its edits. Clone it together with its module.
#[derive(Clone)]
pub struct Verifier {
    options: Options,
    /// When the module last passed and what that check learnt, unless it has failed since.
    passed: Option<(Mark, Summary)>,
}

impl Verifier {
    /// Starts with [`verify`](super::verify).
    pub fn new(module: &Module, analyses: &Analyses, options: Options) -> Result<Self, Invalid> {
        // `check_all` leaves out what only an edit can break, so the mark is from before any edit.
        let passed = Some((Mark::default(), check_all(module, analyses, options)?));
        Ok(Verifier { options, passed })
    }

    /// What it verifies with.
    pub fn options(&self) -> Options {
        self.options
    }

    /// The verdict of [`verify_edited`](super::verify_edited).
    pub fn verify(&mut self, module: &Module, analyses: &Analyses) -> Validity {
        if !self.passes_in_part(module, analyses) {
            check_edited(module, analyses)?;
            self.passed = Some((module.mark(), check_all(module, analyses, self.options)?));
        }
        Ok(())
    }

    pub(super) fn passes_in_part(&mut self, module: &Module, analyses: &Analyses) -> bool {
        self.passed = self.passed.take().and_then(|(mark, summary)| {
            let touches = module.touched_since(mark)?;
            let summary =
                recheck(module, analyses, self.options.with_implied(), touches, summary).ok()?;
            Some((module.mark(), summary))
        });
        self.passed.is_some()
    }
}

/// The full check must decide.
struct Doubt;

impl From<Invalid> for Doubt {
    fn from(_: Invalid) -> Doubt {
        Doubt
    }
}

impl From<String> for Doubt {
    fn from(_: String) -> Doubt {
        Doubt
    }
}

fn doubt_if(condition: bool) -> Result<(), Doubt> {
    if condition { Err(Doubt) } else { Ok(()) }
}

fn recheck(
    module: &Module,
    analyses: &Analyses,
    options: Options,
    touches: &[Touch],
    summary: Summary,
) -> Result<Summary, Doubt> {
    let Summary { declared, mut footprints, call_revision } = summary;
    let mut cx = Context { module, options, declared };
    let mut suspects = Suspects::of(&cx, touches)?;
    suspects.entry_points |= call_revision != module.call_revision();

    for &handle in &suspects.touched {
        module.check_index_of(handle)?;
    }
    suspects.check_layout(module, analyses)?;
    for &id in &suspects.annotated {
        decorations::check_all_on(module, id)?;
    }
    for inst in suspects.take_insts(module) {
        check_rereadable(inst)?;
        limits::check_inst(inst)?;
        match inst.parent() {
            Parent::Section(Section::Globals) => recheck_global(&mut cx, inst)?,
            Parent::Section(Section::Annotations) => {
                doubt_if(inst.op() == Op::DecorationGroup)?;
                decorations::check_alone(inst)?;
            }
            Parent::Section(_) => {
                ids::check_defined(inst)?;
                decorations::check_member_name(inst)?;
            }
            Parent::Block(block) => {
                let flow = analyses.flow(module.block(block).function());
                suspects.entry_points |= check_code(&cx, inst, &flow, &mut footprints)?;
            }
            Parent::Head(function) | Parent::Tail(function) => {
                let flow = analyses.flow(module.function(function));
                suspects.entry_points |= check_code(&cx, inst, &flow, &mut footprints)?;
            }
            Parent::Removed => {}
        }
        suspects.entry_points |= concerns_entry_points(inst);
    }
    for function in suspects.flows(module) {
        limits::check_nesting(function, analyses)?;
        check_flow(&analyses.flow(function))?;
    }
    limits::check_variables(module)?;
    check_bound(module)?;
    if suspects.entry_points {
        analyses.check_calls_current(module)?;
        entry_points::check(&cx, analyses, &footprints)?;
    }
    Ok(Summary { declared: cx.declared, footprints, call_revision: module.call_revision() })
}

fn recheck_global(cx: &mut Context<'_>, inst: Inst<'_>) -> Result<(), Doubt> {
    doubt_if(redefines_type(cx, inst.op(), inst.id()))?;
    // The full check has met only the earlier types when it gets here, and this has met all.
    let named = inst.operand_ids().chain(inst.type_id().some());
    doubt_if(!named.filter_map(|id| cx.module.def(id)).all(|def| def.is_listed_before(inst)))?;
    Ok(check_global(cx, inst.handle())?)
}

/// Whether a change to this may change what an existing type means. Result types are not indexed,
/// so that could reach anything; but no value has a function type.
fn redefines_type(cx: &Context<'_>, op: Op, id: Id) -> bool {
    let old = cx.shape(id);
    op == Op::TypeForwardPointer
        || (old.id != Id::NONE && (old.op, op) != (Op::TypeFunction, Op::TypeFunction))
}

fn concerns_entry_points(inst: Inst<'_>) -> bool {
    match inst.section() {
        Some(Section::EntryPoints | Section::ExecutionModes) => true,
        Some(Section::Globals) => inst.op().leads_block() && inst.uses().len() > 0,
        _ => false,
    }
}

/// What could break a rule that it kept before.
#[derive(Default)]
struct Suspects {
    /// The instructions that were edited.
    touched: Vec<InstRef>,
    /// Others that depend on those.
    dependent: Vec<InstRef>,
    /// The ids whose users are among `dependent`.
    redefined: IdSet,
    annotated: Vec<Id>,
    blocks: Vec<BlockRef>,
    /// The functions whose instructions outside the blocks were edited.
    outlines: Vec<FuncRef>,
    flows: Vec<FuncRef>,
    entry_points: bool,
}

impl Suspects {
    fn of(cx: &Context<'_>, touches: &[Touch]) -> Result<Suspects, Doubt> {
        let (module, mut all) = (cx.module, Suspects::default());
        for &touch in touches {
            match touch {
                Touch::Inst { handle, op, id, parent } => {
                    doubt_if(redefines_type(cx, op, id))?;
                    all.touched.push(handle);
                    all.add_users(module, id);
                    all.add_parent(parent)?;
                }
                Touch::Annotated(id) => {
                    all.annotated.push(id);
                    all.dependent.extend(module.def(id).map(Inst::handle));
                    // A decoration can give the workgroup size.
                    all.entry_points |= module.def(id).is_none_or(|def| def.section().is_some());
                }
                Touch::Flow(function) => all.flows.push(function),
                Touch::FunctionOrder => doubt_if(cx.declared.relies_on_function_order.get())?,
            }
        }
        sort_out(&mut all.touched);
        sort_out(&mut all.annotated);
        sort_out(&mut all.blocks);
        sort_out(&mut all.outlines);
        sort_out(&mut all.flows);
        all.outlines.retain(|&function| !module.function(function).is_removed());
        all.flows.retain(|&function| !module.function(function).is_removed());
        all.blocks.retain(|&block| {
            let block = module.block(block);
            !block.is_removed() && all.flows.binary_search(&block.function().handle()).is_err()
        });
        Ok(all)
    }

    fn add_parent(&mut self, parent: Parent) -> Result<(), Doubt> {
        match parent {
            Parent::Block(block) => self.blocks.push(block),
            Parent::Head(function) | Parent::Tail(function) => self.outlines.push(function),
            Parent::Section(Section::EntryPoints) => self.entry_points = true,
            Parent::Section(section) => doubt_if(section < Section::Debug)?,
            Parent::Removed => {}
        }
        Ok(())
    }

    /// Adds the users of an id, and those of any Uniform pointer derived from it: whether such a
    /// pointer may be stored to depends on its root, however far off that is.
    fn add_users(&mut self, module: &Module, id: Id) {
        let mut pending = smallvec::SmallVec::<[Id; 4]>::from_slice(&[id]);
        while let Some(id) = pending.pop() {
            let uses = module.uses(id);
            if uses.len() == 0 || !self.redefined.insert(id) {
                continue;
            }
            for Use { user, .. } in uses {
                self.dependent.push(user.handle());
                let derives = user.op().is_access_chain() || user.op() == Op::CopyObject;
                let class = || user.ty().and_then(|ty| ty.storage_class());
                if derives && class() == Some(StorageClass::Uniform) {
                    pending.push(user.id());
                }
            }
        }
    }

    fn flows<'m>(&self, module: &'m Module) -> impl Iterator<Item = Function<'m>> {
        self.flows.iter().map(|&function| module.function(function))
    }

    /// Checks the shape of the blocks and functions, which shows who else depends on them.
    fn check_layout(&mut self, module: &Module, analyses: &Analyses) -> Result<(), Doubt> {
        for block in self.blocks.iter().map(|&block| module.block(block)) {
            analyses.check_block_current(block)?;
            layout::check_block(block)?;
            branches::check_phis(block)?;
        }
        for function in std::mem::take(&mut self.outlines) {
            let function = module.function(function);
            layout::check_outline(function)?;
            functions::check_signature(function)?;
            self.add_users(module, function.id());
            let returns = function.blocks().map(Block::terminator).filter(|i| i.op().is_return());
            self.dependent.extend(returns.map(Inst::handle));
        }
        for function in self.flows.iter().map(|&function| module.function(function)) {
            function.check_block_positions()?;
            analyses.check_flow_current(function)?;
            layout::check_function(function)?;
            let flow = analyses.flow(function);
            let strained = function.insts().filter(|&inst| !has_operands_at_hand(inst, &flow));
            self.dependent.extend(strained.map(Inst::handle));
        }
        for inst in self.dependent.iter().map(|&handle| module.inst(handle)) {
            // The index lists no use by a removed instruction.
            doubt_if(inst.parent() == Parent::Removed)?;
            if let (Op::Function, Some(function)) = (inst.op(), inst.function()) {
                functions::check_signature(function)?;
            }
        }
        Ok(())
    }

    /// The suspect instructions, with the globals first and in their order.
    fn take_insts<'m>(&mut self, module: &'m Module) -> impl Iterator<Item = Inst<'m>> + use<'m> {
        let mut handles = std::mem::take(&mut self.dependent);
        handles.append(&mut self.touched);
        handles.sort_unstable_by_key(|&handle| {
            let inst = module.inst(handle);
            let is_global = inst.section() == Some(Section::Globals);
            (if is_global { inst.position() } else { usize::MAX }, handle)
        });
        handles.dedup();
        let insts = handles.into_iter().map(|handle| module.inst(handle));
        insts.filter(|inst| inst.parent() != Parent::Removed)
    }
}

/// Whether the order of the blocks and their dominance plainly allow an instruction's operands.
fn has_operands_at_hand(inst: Inst<'_>, flow: &Flow<'_>) -> bool {
    let names_blocks = inst.op() == Op::Phi || inst.op().is_merge() || inst.op().is_terminator();
    inst.id_operands().all(|operand| {
        operand.def().is_some_and(|def| {
            def.block().is_none()
                || (names_blocks && def.op() == Op::Label)
                || flow.is_available_for(def, operand)
        })
    })
}

fn sort_out<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}
