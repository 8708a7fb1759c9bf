//! Replaces an instruction with an equal form.

use super::{
    code::{Class, Code, Lines, Shape, Typed},
    formula::Bindings,
    rules::{self, Rule, Table, Term},
};
use crate::transform::prelude::*;

macro_rules! kinds {
    ($($kind:ident $table:ident $weight:literal)*) => {
        $(impl Transformation for $kind {
            const ROLE: Role = Role::new(Family::Arithmetic, $weight);
            type Site = (InstRef, Lines);

            fn fresh_ids(&self) -> Vec<u32> {
                self.rewrite.iter().flat_map(|it| &it.fresh_ids).flat_map(NewIds::all).collect()
            }

            fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
                if let Some(rewrite) = &mut self.rewrite
                    && let Ok((_, code)) = rewrite.plan(cx, &rules::$table)
                {
                    rewrite.fresh_ids = code.enough_ids(fresh);
                }
            }

            fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
                let rewrite = self.rewrite.as_ref().or_refuse("the message names no result")?;
                let (inst, code) = rewrite.plan(cx, &rules::$table)?;
                Ok((inst, code.finish()?))
            }

            fn apply(&self, (inst, lines): Self::Site, edit: &mut Edit<'_>) {
                replace(edit, inst, lines);
            }

            fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
                let rewrite = Some(p.any_rewrite(&rules::$table)?);
                p.apply($kind { rewrite })
            }
        })*
    };
}

kinds! {
    RewriteArithmetic ARITHMETIC_FORMS 9
    RewriteLogic LOGIC_FORMS 8
}

impl Rewrite {
    fn plan<'m>(
        &self,
        cx: Context<'m>,
        table: &'static Table,
    ) -> Result<(InstRef, Code<'m>), Refusal> {
        let formula = self.formula.as_ref().or_refuse("the message has no formula")?;
        let rule = Rule::quoted(table, formula)?;
        let (inst, block) = cx.local(self.result_id)?;
        cx.reachable_block(block)?;
        let mut found = Match::default();
        found.add(cx, &rule.pattern, inst)?;
        // The new form may cancel an operand, or read it where the old one ignored it. No rule
        // does either to a float.
        for (_, input) in found.inputs.iter().filter(|(_, it)| it.shape.class != Class::Float) {
            cx.value(input.id)?.defined_at(inst)?;
        }
        let width = formula.own_shape(&found.inputs)?.width;
        let is_named = |(name, value): &(&str, Scalar<'_>)| {
            let named = formula.number(name, width);
            named.is_some_and(|bits| Scalar::from_bits(value.ty(), bits) == *value)
        };
        require(found.constants.iter().all(is_named), "a constant is not the rule's")?;

        let (old, mut code) = (Shape::of(cx.value(inst)?.ty)?, Code::new(cx, &self.fresh_ids));
        let new = formula.write(&mut code, rule, &found.inputs)?;
        require(code.cast(new, old.signed)?.shape == old, "the operands differ in size")?;
        Ok((inst.handle(), code))
    }
}

/// The last new instruction takes the old one's place and id.
fn replace(edit: &mut Edit<'_>, old: InstRef, mut lines: Lines) {
    let last = lines.code.pop();
    lines.insert(edit, old);
    if let Some(mut last) = last {
        last.set_id(edit.inst(old).id());
        edit.replace(old, last);
    }
}

/// What the names in a pattern stand for.
#[derive(Default)]
struct Match<'m> {
    inputs: Bindings,
    constants: Vec<(&'static str, Scalar<'m>)>,
}

impl<'m> Match<'m> {
    fn add(&mut self, cx: Context<'m>, pattern: &Term, def: Inst<'m>) -> Result<(), Refusal> {
        let mismatch = Refusal::of(def, "does not match the rule");
        match *pattern {
            Term::Call { opcode, ref arguments, .. } => {
                (Opcode::of(def) == opcode).then_some(()).ok_or(mismatch)?;
                cx.value(def)?.fit_for_synonym()?;
                arguments.iter().zip(opcode.first_slot()..).try_for_each(|(argument, slot)| {
                    self.add(cx, argument, def.def_at(slot).ok_or(mismatch)?)
                })
            }
            Term::Name(name) => {
                let value = Typed::of(cx.value(def)?)?;
                let known = self.inputs.iter().find(|(known, _)| *known == name);
                match (rules::variable(name), known) {
                    (None, _) => self.constants.push((name, in_every_lane(def).ok_or(mismatch)?)),
                    (Some(class), None) if class == value.shape.class => {
                        self.inputs.push((name, value));
                    }
                    (_, Some((_, known))) if known.id == value.id => {}
                    _ => return Err(mismatch),
                }
                Ok(())
            }
        }
    }
}

/// The value of a scalar constant, or of a vector that repeats one.
fn in_every_lane(def: Inst<'_>) -> Option<Scalar<'_>> {
    let repeats =
        def.op() == Op::ConstantComposite && def.operand_ids().all(|id| id == def.id_at(0));
    if repeats { def.def_at(0)?.constant() } else { def.constant() }
}

impl Proposer<'_> {
    fn any_rewrite(&mut self, table: &'static Table) -> Result<Rewrite, Refusal> {
        let has_rule = |op| table.iter().any(|rule| rule.pattern.opcode() == Some(op));
        self.find_operation(has_rule, |p, inst| {
            let (cx, opcode) = (p.cx(), Some(Opcode::of(inst)));
            let rules: Vec<_> =
                table.iter().filter(|rule| rule.pattern.opcode() == opcode).collect();
            p.find(rules.iter(), |rule| {
                let mut found = Match::default();
                found.add(cx, &rule.pattern, inst)?;
                let (_, input) = found.inputs.last().or_refuse("the rule has no variable")?;
                let mut formula = p.any_formula(rule, input.shape);
                for (name, value) in found.constants {
                    match name {
                        "n" => formula.shift = value.bits() as u32,
                        "p" => formula.shift = value.bits().trailing_zeros(),
                        "low" => formula.shift = value.bits().trailing_ones(),
                        "at" => formula.field_offset = value.bits() as u32,
                        "count" => formula.field_count = value.bits() as u32,
                        _ => {}
                    }
                }
                let rewrite =
                    Rewrite { result_id: inst.id().get(), formula: Some(formula), fresh_ids: None };
                rewrite.plan(cx, table).map(|_| rewrite)
            })
        })
    }
}
