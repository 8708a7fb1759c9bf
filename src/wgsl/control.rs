//! The statements that branch and loop.

use super::{
    Kind, Printed, Printer,
    body::{KILLED, Statement, braces, phi_name},
    expr::{Expr, Time},
    structure::{Case, Loop, Node},
    sure,
    types::Scalar,
    unknown,
};
use crate::ir::{Block, Id};
use spirv::Op;
use std::mem::{replace, take};

fn flag_name(loop_header: Block<'_>) -> String {
    format!("leave{}", loop_header.id().get())
}

impl<'m> Printer<'m> {
    pub(super) fn nodes(&mut self, nodes: &[Node<'m>]) -> Printed<()> {
        for node in nodes {
            match node {
                Node::Code(block) => self.name_waiting().and_then(|()| self.code(*block))?,
                Node::Edge(from, to) => {
                    for phi in to.phis() {
                        self.declare_variable(&phi_name(phi), phi)?;
                        let value = self.value(phi.id_at(sure(phi.incoming_slot(from.id()))?))?;
                        self.effect(format!("{} = {}", phi_name(phi), value.loose()))?;
                    }
                }
                Node::End(block) => self.end(*block)?,
                Node::If { header, arms } => self.conditional(*header, arms)?,
                Node::Switch { header, cases, left_loop } => {
                    self.switch(*header, cases, *left_loop)?
                }
                Node::Loop(it) => self.repetition(it)?,
                Node::Break => self.line("break;".into())?,
                Node::Continue => self.line("continue;".into())?,
                Node::Leave(header) => {
                    self.line(format!("{} = true;\nbreak;", flag_name(*header)))?
                }
            }
        }
        Ok(())
    }

    /// The statements that some printing adds, as those of an inner scope.
    fn scope(&mut self, print: impl FnOnce(&mut Self) -> Printed<()>) -> Printed<Vec<Statement>> {
        let (outer, visible) = (take(&mut self.body.statements), self.body.visible.len());
        let result = print(self);
        self.body.visible.truncate(visible);
        let inner = replace(&mut self.body.statements, outer);
        result.map(|()| inner)
    }

    /// The statements of an arm or a case. They may end by hiding a name that is needed after them.
    fn arm(&mut self, nodes: &[Node<'m>], about: Id) -> Printed<Vec<Statement>> {
        let mut statements = self.scope(|printer| printer.nodes(nodes))?;
        let falls_out = matches!(nodes.last(), Some(Node::Code(_) | Node::Edge(..)));
        if let Some(name) = self
            .body
            .visible
            .last()
            .filter(|_| falls_out && self.spelling.varies(Kind::Shadowing, about))
        {
            statements.push(Statement::Other(format!("let {name} = 77;")));
        }
        Ok(statements)
    }

    fn end(&mut self, block: Block<'m>) -> Printed<()> {
        let end = block.terminator();
        match end.op() {
            Op::ReturnValue => {
                let value = self.value(end.id_at(0))?;
                return self.line(format!("return {};", value.loose()));
            }
            Op::Kill | Op::TerminateInvocation if self.killers.contains(&block.function().id()) => {
                self.line(format!("{KILLED} = true;\ndiscard;"))?;
            }
            Op::Kill | Op::TerminateInvocation => self.line("discard;".into())?,
            Op::Return | Op::Unreachable => {}
            _ => return unknown(end),
        }
        let leave = self.early_return(end)?;
        self.line(leave)
    }

    /// The operand of a block's terminator.
    fn selector(&mut self, header: Block<'m>) -> Printed<Expr> {
        let value = self.value(header.terminator().id_at(0))?;
        self.name_waiting().map(|()| value)
    }

    fn conditional(&mut self, header: Block<'m>, arms: &[Vec<Node<'m>>; 2]) -> Printed<()> {
        let (id, condition) = (header.id(), self.selector(header)?);
        let way = self.spelling.pick(Kind::Branches, id, 4);
        let spell =
            |condition: Expr| if way == 1 { format!("({condition})") } else { condition.text };
        let [holds, fails] = [spell(condition.clone()), spell(condition.unary("!"))];
        let statement = match arms.each_ref().map(Vec::as_slice) {
            [[Node::Break], []] => Statement::BreakIf([holds, fails]),
            [[], [Node::Break]] => Statement::BreakIf([fails, holds]),
            [yes, no] => Statement::If(match (self.arm(yes, id)?, &self.arm(no, id)?[..]) {
                (yes, []) => format!("if {holds} {}", braces(&yes)),
                (yes, no) if yes.is_empty() && way != 2 => format!("if {fails} {}", braces(no)),
                (yes, [Statement::If(inner)]) if way != 0 => {
                    format!("if {holds} {} else {inner}", braces(&yes))
                }
                (yes, no) => format!("if {holds} {} else {}", braces(&yes), braces(no)),
            }),
        };
        self.body.statements.push(statement);
        Ok(())
    }

    fn switch(
        &mut self,
        header: Block<'m>,
        cases: &[Case<'m>],
        left_loop: Option<Block<'m>>,
    ) -> Printed<()> {
        let (id, ty) = (header.id(), self.simple(header.terminator().type_at(0))?);
        let (selector, mut clauses) = (self.selector(header)?, Vec::new());
        for (Case { literals, is_default, body }, nth) in cases.iter().zip(0..) {
            let about = Id::from(id.get() + nth);
            let literal = |&bits: &u64| match ty.scalar {
                Scalar::I32 => (bits as i32).to_string(),
                _ if self.spelling.varies(Kind::Literals, about) && selector.time == Time::Run => {
                    bits.to_string()
                }
                _ => format!("{bits}u"),
            };
            let mut values: Vec<_> = literals.iter().map(literal).collect();
            let way = self.spelling.pick(Kind::Branches, about, 4);
            if *is_default {
                values
                    .insert(if way.is_multiple_of(2) { values.len() } else { 0 }, "default".into());
            }
            let keyword = if values == ["default"] && way != 1 { "" } else { "case " };
            let (colon, body) = (if way >= 2 { "" } else { ":" }, braces(&self.arm(body, about)?));
            clauses.push(Statement::Other(format!("{keyword}{}{colon} {body}", values.join(", "))));
        }
        // The default is the first target of the instruction, and may be anywhere.
        let turn = 1 + self.spelling.pick(Kind::Branches, id, clauses.len());
        clauses.rotate_left(turn);
        self.body
            .statements
            .push(Statement::Other(format!("switch {selector} {}", braces(&clauses))));
        left_loop
            .map_or(Ok(()), |header| self.line(format!("if {} {{ break; }}", flag_name(header))))
    }

    fn repetition(&mut self, it: &Loop<'m>) -> Printed<()> {
        self.name_waiting()?;
        let (id, mut continuing) = (it.header.id(), Vec::new());
        let mut body = self.scope(|printer| {
            printer.nodes(&it.body)?;
            printer.name_waiting()?;
            continuing = printer.scope(|printer| {
                printer.nodes(&it.continuing)?;
                let Some((block, leaves_if)) = it.exit else { return Ok(()) };
                let condition = printer.selector(block)?;
                printer.line(format!(
                    "break if {};",
                    if leaves_if { condition } else { condition.unary("!") }
                ))
            })?;
            Ok(())
        })?;
        if !it.is_left && it.exit.is_none() {
            // WGSL rejects a loop that has no way out, even in code that never runs.
            body.insert(0, Statement::BreakIf(["false".into(), "true".into()]));
        }
        if leaves(&it.body, it.header) {
            self.line(format!("var {} = false;", flag_name(it.header)))?;
        }

        let way = self.spelling.pick(Kind::Loops, id, 6);
        let update = match &continuing[..] {
            _ if way == 0 || self.body.scopes.entangled.contains(&id) => None,
            [] => Some(""),
            [Statement::Simple(update)] => Some(update.as_str()),
            _ => None,
        };
        let condition = match body.first() {
            Some(Statement::BreakIf([_, stays])) if update.is_some() => Some(stays.clone()),
            _ => None,
        };
        body.drain(..usize::from(condition.is_some()));
        let head = match (update, condition) {
            (Some(""), Some(condition)) if way >= 3 => format!("while {condition}"),
            (Some(update), condition) => {
                let is_simple = |it: &mut Statement| matches!(it, Statement::Simple(_)) && way != 1;
                let start = match self.body.statements.pop_if(is_simple) {
                    Some(Statement::Simple(start)) => start,
                    _ => String::new(),
                };
                format!("for ({start}; {}; {update})", condition.unwrap_or_default())
            }
            (None, _) => {
                body.extend(
                    (!continuing.is_empty())
                        .then(|| Statement::Other(format!("continuing {}", braces(&continuing)))),
                );
                "loop".into()
            }
        };
        self.body.statements.push(Statement::Other(format!("{head} {}", braces(&body))));
        Ok(())
    }
}

/// Whether some statements leave a loop from inside a switch.
fn leaves(nodes: &[Node<'_>], header: Block<'_>) -> bool {
    nodes.iter().any(|node| match node {
        Node::If { arms, .. } => arms.iter().any(|arm| leaves(arm, header)),
        Node::Switch { left_loop, .. } => *left_loop == Some(header),
        _ => false,
    })
}
