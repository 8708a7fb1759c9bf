//! Functions, and the names of their values.

use super::{
    Kind, Printed, Printer,
    expr::{Expr, Time},
    lacks,
    layout::Form,
    memory::Reference,
    scopes::Scopes,
    structure::structure,
    sure,
    uniformity::is_uniform,
};
use crate::ir::{Block, Function, Id, IdMap, Inst, OpClass};
use spirv::{Op, StorageClass};
use std::mem::{replace, take};

/// A longer value gets a name, which also bounds how deep expressions nest.
const MAX_NESTED_BYTES: usize = 160;

/// A private flag that a function sets when it kills its invocation. `discard` lets the invocation
/// run on, so each caller tests the flag and returns.
pub const KILLED: &str = "killed";

pub enum Statement {
    /// An assignment or a call without its semicolon, which can stand in the head of a `for`.
    Simple(String),
    /// A condition on which a loop is left, and its negation for the head of a `while` or a `for`.
    BreakIf([String; 2]),
    /// An `if`, which can follow an `else`.
    If(String),
    Other(String),
}

/// The function that is being printed.
#[derive(Default)]
pub struct Body {
    pub scopes: Scopes,
    pub statements: Vec<Statement>,
    /// What comes before all other statements.
    prologue: Vec<Statement>,
    pub values: IdMap<Expr>,
    pub references: IdMap<Reference>,
    /// The values that are to be written where they are used, and have not been yet.
    waiting: Vec<Id>,
    /// The names that the statements so far can see, for others to shadow.
    pub visible: Vec<String>,
}

/// Statements between braces.
pub fn braces(statements: &[Statement]) -> String {
    let mut text = String::from("{\n");
    for statement in statements {
        let own = match statement {
            Statement::Simple(simple) => &format!("{simple};"),
            Statement::BreakIf([condition, _]) => &format!("if {condition} {{ break; }}"),
            Statement::If(own) | Statement::Other(own) => own,
        };
        own.lines().for_each(|line| text.extend(["    ", line, "\n"]));
    }
    text + "}"
}

pub fn function_name(function: Function<'_>) -> String {
    format!("fun{}", function.id().get())
}

fn value_name(id: Id) -> String {
    format!("v{}", id.get())
}

pub fn phi_name(phi: Inst<'_>) -> String {
    format!("phi{}", phi.id().get())
}

/// Whether a phi's variable can stand for its value: nothing is assigned to it while that is needed.
fn keeps_its_value(phi: Inst<'_>) -> bool {
    let feeds_neighbour =
        phi.uses().any(|it| it.user.op() == Op::Phi && it.user.block() == phi.block());
    // A loop's phis are assigned before its `break if`, so on the way out too.
    let has_exit =
        |block: Block<'_>| block.predecessors().iter().any(|it| it.successors().len() > 1);
    !feeds_neighbour && !phi.block().is_some_and(|block| block.is_loop_header() && has_exit(block))
}

impl<'m> Printer<'m> {
    pub(super) fn line(&mut self, text: String) -> Printed<()> {
        self.spend(&text)?;
        self.body.statements.push(Statement::Other(text));
        Ok(())
    }

    /// A statement that changes memory, so that whatever has been read must have its name by then.
    pub(super) fn effect(&mut self, text: String) -> Printed<()> {
        self.name_waiting()?;
        self.spend(&text)?;
        self.body.statements.push(Statement::Simple(text));
        Ok(())
    }

    pub(super) fn in_prologue<T>(
        &mut self,
        print: impl FnOnce(&mut Self) -> Printed<T>,
    ) -> Printed<T> {
        let outer = take(&mut self.body.statements);
        let result = print(self);
        self.body.prologue.append(&mut replace(&mut self.body.statements, outer));
        result
    }

    /// Binds the value with `let`, so that WGSL does not take it for a constant expression.
    pub(super) fn hide(&mut self, value: &Expr) -> Printed<Expr> {
        let name = self.fresh("t");
        self.line(format!("let {name} = {value};"))?;
        Ok(Expr::name(name))
    }

    pub(super) fn value(&mut self, id: Id) -> Printed<Expr> {
        let def = sure(self.module.def(id))?;
        if def.function().is_none() {
            return self.constant(def);
        }
        self.body.waiting.retain(|&waiting| waiting != id);
        self.body
            .values
            .get(&id)
            .cloned()
            .map_or_else(|| lacks("pointers or handles as values"), Ok)
    }

    pub(super) fn name_waiting(&mut self) -> Printed<()> {
        for id in take(&mut self.body.waiting) {
            let value = self.value(id)?;
            self.name(sure(self.module.def(id))?, &value)?;
        }
        Ok(())
    }

    /// Gives an instruction its value, which has no effects and can wait for its use.
    pub(super) fn define(&mut self, inst: Inst<'m>, value: Expr) -> Printed<()> {
        let (id, value) = (inst.id(), self.detour(inst, value)?);
        let can_nest = self.body.scopes.can_nest(id) && value.text.len() <= MAX_NESTED_BYTES;
        if !can_nest || self.spelling.pick(Kind::Nesting, id, 16) == 0 {
            return self.name(inst, &value);
        }
        self.body.waiting.extend((value.time == Time::Run).then_some(id));
        self.body.values.insert(id, value);
        Ok(())
    }

    /// Gives an instruction a value that has effects, or that depends on other invocations.
    pub(super) fn define_now(&mut self, inst: Inst<'m>, value: &Expr) -> Printed<()> {
        self.name_waiting()?;
        self.name(inst, &Expr::name(&value.text))
    }

    fn name(&mut self, inst: Inst<'m>, value: &Expr) -> Printed<()> {
        let (id, name, ty) = (inst.id(), value_name(inst.id()), sure(inst.ty())?);
        let way = self.spelling.pick(Kind::Variables, id, 8);
        // An index that is a constant would have to be in bounds wherever its pointer is used.
        let is_constant = value.time == Time::Constant
            && self.spelling.varies(Kind::Constants, id)
            && !inst.uses().any(|it| it.user.op().is_access_chain());
        let mut time = Time::Run;
        if self.body.scopes.hoisted.contains(&id) {
            self.declare_variable(&name, inst)?;
            self.body.statements.push(Statement::Simple(format!("{name} = {}", value.loose())));
            self.spend(&value.text)?;
        } else {
            let declaration = match way {
                _ if is_constant => {
                    time = Time::Constant;
                    format!("const {name} = {value};")
                }
                1 if !self.body.scopes.is_used(id) => format!("_ = {value};"),
                1 => format!("var {name} = {value};"),
                2 => format!("let {name}: {} = {};", self.type_name(ty)?, value.loose()),
                3 => format!("var {name}: {} = {};", self.type_name(ty)?, value.loose()),
                // It starts as zero each time that it is declared, in a loop too.
                4 if ty.scalar().is_int() => {
                    format!("var {name}: {};\n{name} ^= {};", self.type_name(ty)?, value.loose())
                }
                _ => format!("let {name} = {value};"),
            };
            if self.spelling.pick(Kind::Shadowing, id, 8) == 1
                && self.constants.insert(id, Expr::default()).is_none()
            {
                self.declare(format!("const {name} = 77;"))?;
            }
            self.line(declaration)?;
            self.body.visible.push(name.clone());
        }
        self.body.values.insert(id, Expr::primary(name, time));
        Ok(())
    }

    /// Declares a variable of the whole function with an instruction's type, unless it has been.
    pub(super) fn declare_variable(&mut self, name: &str, like: Inst<'m>) -> Printed<()> {
        let start = format!("var {name}:");
        if self
            .body
            .prologue
            .iter()
            .any(|it| matches!(it, Statement::Other(text) if text.starts_with(&start)))
        {
            return Ok(());
        }
        let ty = self.type_name(sure(like.ty())?)?;
        self.in_prologue(|printer| printer.line(format!("{start} {ty};")))
    }

    pub(super) fn code(&mut self, block: Block<'m>) -> Printed<()> {
        let is_code = |inst: &Inst<'m>| {
            !inst.op().is_terminator() && !inst.op().is_merge() && !inst.is_non_semantic()
        };
        block.insts().filter(is_code).try_for_each(|inst| self.instruction(inst))
    }

    fn instruction(&mut self, inst: Inst<'m>) -> Printed<()> {
        let is_handle = inst.ty().is_some_and(|ty| {
            matches!(ty.def().op(), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
        });
        match inst.op() {
            // A handle is traced to its variable where it is used.
            Op::Load | Op::SampledImage | Op::Image | Op::CopyObject if is_handle => Ok(()),
            Op::Nop => Ok(()),
            Op::Phi => {
                self.declare_variable(&phi_name(inst), inst)?;
                if self.spelling.varies(Kind::Nesting, inst) && keeps_its_value(inst) {
                    self.body.values.insert(inst.id(), Expr::name(phi_name(inst)));
                    return Ok(());
                }
                self.define(inst, Expr::name(phi_name(inst)))
            }
            Op::Undef => {
                let zero = self.zero(sure(inst.ty())?)?;
                self.define(inst, zero)
            }
            Op::FunctionCall => self.call(inst),
            Op::DemoteToHelperInvocation => {
                self.name_waiting().and_then(|()| self.line("discard;".into()))
            }
            Op::Variable | Op::Load | Op::Store | Op::CopyMemory | Op::ArrayLength => {
                self.access(inst)
            }
            _ if inst.ty().is_some_and(|ty| ty.is_pointer()) => self.derive_reference(inst),
            op if op.is_atomic() => self.atomic(inst),
            op if op.is_barrier() => self.barrier(inst),
            op if op.is_image_read() || op == Op::ImageWrite => self.image(inst),
            op if op.takes_derivatives() => self.derivative(inst),
            op if op.between(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap) => {
                self.subgroup(inst)
            }
            _ => {
                let value = self.operation(inst)?;
                self.define(inst, value)
            }
        }
    }

    fn call(&mut self, inst: Inst<'m>) -> Printed<()> {
        let (callee, mut arguments, mut roots) = (sure(inst.callee())?, Vec::new(), Vec::new());
        for argument in inst.id_operands().skip(1) {
            let def = sure(argument.def())?;
            let ty = sure(def.ty())?;
            arguments.push(if ty.pointee().unwrap_or(ty).holds(crate::ir::Holds::OPAQUE) {
                Expr::name(self.handle(def)?.name)
            } else if ty.is_pointer() {
                // WGSL forbids two ways to one variable, if one of them writes.
                let root = def.root_pointer();
                let reached = self.analyses.calls(self.module).reached_from(callee);
                let is_global_too = root
                    .uses()
                    .any(|it| it.user.function().is_some_and(|it| reached.contains(&it)));
                let is_passed_on = root.op() == Op::FunctionParameter
                    && ty.storage_class() != Some(StorageClass::Function);
                if roots.contains(&root) || is_global_too || is_passed_on {
                    return lacks("pointer arguments that may alias");
                }
                roots.push(root);
                self.reference(def)?.address()?
            } else {
                self.value(def.id())?.loose().clone()
            });
        }
        let call = Expr::call(&function_name(callee), &arguments);
        match sure(inst.ty())?.is_void() {
            true => self.effect(call.text)?,
            false => self.define_now(inst, &call)?,
        }
        if self.killers.contains(&callee.id()) {
            let is_in_continuing = self.is_in_continuing(sure(inst.block())?);
            let leave = if is_in_continuing {
                return lacks("returns in a continuing block");
            } else {
                self.early_return(inst)?
            };
            self.line(format!("if {KILLED} {{ {leave} }}"))?;
        }
        Ok(())
    }

    fn is_in_continuing(&self, block: Block<'m>) -> bool {
        let flow = self.analyses.flow(block.function());
        block.function().blocks().any(|header| {
            let target =
                header.continue_target().filter(|&it| header.is_loop_header() && it != header);
            let after = header.merge_block().is_some_and(|merge| flow.dominates(merge, block));
            target.is_some_and(|target| flow.dominates(target, block)) && !after
        })
    }

    /// A return, with any value, from the function that an instruction is in.
    pub(super) fn early_return(&mut self, from: Inst<'m>) -> Printed<String> {
        match sure(from.function().and_then(Function::return_type))? {
            ty if ty.is_void() => Ok("return;".into()),
            ty => Ok(format!("return {};", self.zero(ty)?)),
        }
    }

    fn parameter(&mut self, parameter: Inst<'m>) -> Printed<String> {
        let (name, ty) = (value_name(parameter.id()), sure(parameter.ty())?);
        let space = match ty.storage_class() {
            _ if ty.pointee().unwrap_or(ty).holds(crate::ir::Holds::OPAQUE) => {
                return Ok(format!("{name}: {}", self.handle_type(parameter)?));
            }
            Some(StorageClass::Function) => "function",
            Some(StorageClass::Private) => "private",
            Some(_) => return lacks("pointer parameters into shared memory"),
            None => {
                self.body.values.insert(parameter.id(), Expr::name(&name));
                return Ok(format!("{name}: {}", self.type_name(ty)?));
            }
        };
        self.body
            .references
            .insert(parameter.id(), Reference::new(format!("(*{name})"), Form::Plain));
        Ok(format!("{name}: ptr<{space}, {}>", self.type_name(sure(ty.pointee())?)?))
    }

    /// Declares a function whose callees have been declared.
    pub(super) fn function(&mut self, function: Function<'m>) -> Printed<()> {
        let (flow, calls) = (self.analyses.flow(function), self.analyses.calls(self.module));
        let is_convergent = |inst: Inst<'m>| {
            inst.is_convergent() || inst.callee().is_some_and(|it| calls.is_convergent(it))
        };
        let nodes = structure(&flow, &|block| block.insts().any(is_convergent))?;
        let waits = |inst: Inst<'m>| {
            inst.op().is_barrier()
                || inst.callee().is_some_and(|it| self.waiters.contains(&it.id()))
        };
        if function.insts().any(waits) {
            if !is_uniform(&nodes, &waits, &|variable| self.is_read_only_buffer(variable)) {
                return lacks("barriers in control flow that is not plainly uniform");
            }
            self.waiters.insert(function.id());
        }
        let kills = |inst: Inst<'m>| {
            matches!(inst.op(), Op::Kill | Op::TerminateInvocation)
                || inst.callee().is_some_and(|it| self.killers.contains(&it.id()))
        };
        if !function.is_entry_point() && function.insts().any(kills) {
            if self.killers.is_empty() {
                self.declare(format!("var<private> {KILLED}: bool;"))?;
            }
            self.killers.insert(function.id());
        }

        self.body = Body { scopes: Scopes::of(&nodes), ..Body::default() };
        let parameters =
            function.parameters().map(|it| self.parameter(it)).collect::<Printed<Vec<_>>>()?;
        self.nodes(&nodes)?;
        let ty = sure(function.return_type())?;
        let result =
            if ty.is_void() { String::new() } else { format!("-> {} ", self.type_name(ty)?) };
        let has_returned = matches!(self.body.statements.last(), Some(Statement::Other(last)) if last.starts_with("return"));
        if !ty.is_void() && !has_returned {
            let leave = self.early_return(function.def())?;
            self.line(leave)?;
        }
        let Body { mut prologue, statements, .. } = take(&mut self.body);
        prologue.extend(statements);
        self.declare(format!(
            "fn {}({}) {result}{}",
            function_name(function),
            parameters.join(", "),
            braces(&prologue)
        ))
    }
}
