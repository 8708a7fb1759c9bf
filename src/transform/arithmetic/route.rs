//! Passes an operand through an identity, and uses the result in its place.
//!
//! Shaders mostly compute with small positive numbers, on which wrong code often gives the right
//! answer. So an integer may first be moved to an extreme, to another width or into a vector.

use super::{
    code::{Class, Code, Lines, Shape, Typed, ones},
    formula::{Argument::*, Writer},
    rules::{self, Rule, Table, Term},
};
use crate::{
    format::proto::detour::Move,
    transform::{prelude::*, propose::insertion_point},
};

pub struct Site {
    operand: OperandRef,
    point: InstRef,
    old: Id,
    new: Id,
}

macro_rules! kinds {
    ($($kind:ident $table:ident $weight:literal)*) => {
        $(impl Transformation for $kind {
            const ROLE: Role = Role::new(Family::Arithmetic, $weight);
            type Site = (Site, Lines);

            fn fresh_ids(&self) -> Vec<u32> {
                self.detour.iter().flat_map(|it| &it.fresh_ids).flat_map(NewIds::all).collect()
            }

            fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
                if let Some(detour) = &mut self.detour
                    && let Ok((_, code)) = detour.plan(cx, &rules::$table)
                {
                    detour.fresh_ids = code.enough_ids(fresh);
                }
            }

            fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
                let detour = self.detour.as_ref().or_refuse("the message names no operand")?;
                let (site, code) = detour.plan(cx, &rules::$table)?;
                Ok((site, code.finish()?))
            }

            fn apply(&self, (site, lines): Self::Site, edit: &mut Edit<'_>) {
                lines.insert(edit, site.point);
                edit.set_operand(site.operand, site.new);
                edit.record_synonym(Datum::whole(site.old), Datum::whole(site.new));
            }

            fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
                let detour = Some(p.any_detour(&rules::$table, |_, _| true)?);
                p.apply($kind { detour })
            }
        })*

        /// Each kind's table, and how to make its message.
        pub static KINDS: &[(&Table, fn(Detour) -> Message)] =
            &[$((&rules::$table, |detour| $kind { detour: Some(detour) }.into())),*];
    };
}

kinds! {
    RouteThroughArithmetic ARITHMETIC 10
    RouteThroughBits BITS 10
    RouteThroughConversion CONVERSION 6
    RouteThroughLogic LOGIC 8
}

impl Detour {
    fn plan<'m>(
        &self,
        cx: Context<'m>,
        table: &'static Table,
    ) -> Result<(Site, Code<'m>), Refusal> {
        let operand = cx.operand(self.operand)?;
        let point = insertion_point(cx, operand)?;
        let old = Typed::of(cx.replaceable(operand)?.defined_at(point)?)?;
        let mut code = Code::new(cx, &self.fresh_ids);
        let new = self.write(&mut code, table, old)?.id;
        Ok((Site { operand: operand.handle(), point: point.handle(), old: old.id, new }, code))
    }

    fn write(
        &self,
        code: &mut Code<'_>,
        table: &'static Table,
        old: Typed,
    ) -> Result<Typed, Refusal> {
        let formula = self.formula.as_ref().or_refuse("the message has no formula")?;
        let rule = Rule::quoted(table, formula)?;
        let name = subject(rule, old.shape)?;
        let moves = match Move::try_from(self.r#move).ok().or_refuse("the move is unknown")? {
            Move::Stay => None,
            Move::Xor => Some((Op::BitwiseXor, Op::BitwiseXor)),
            Move::Add => Some((Op::IAdd, Op::ISub)),
        };
        let (moves_or_resizes, resizes) = (moves.is_some() || self.width != 0, self.width != 0);
        require(old.shape.class == Class::Int || !moves_or_resizes, "only an integer can move")?;
        require(matches!(self.width, 0 | 8 | 16 | 32 | 64), "no integer has that width")?;

        let start = code.cast(old, formula.is_signed)?;
        let mut w = Writer { code, formula, own: start.shape, names: Vec::new() };
        let mut value = start;
        if resizes {
            let extend = if formula.is_signed { Op::SConvert } else { Op::UConvert };
            value =
                w.call(Opcode::Core(extend), Some((Class::Int, self.width)), &[Value(value)])?;
        }
        if let Some((there, _)) = moves {
            value = w.call(Opcode::Core(there), None, &[Value(value), Number(self.distance)])?;
        }
        value = formula.write(w.code, rule, &vec![(name, value)])?;
        if let Some((_, back)) = moves {
            value = w.call(Opcode::Core(back), None, &[Value(value), Number(self.distance)])?;
        }
        if resizes {
            value = w.call(Opcode::Core(Op::UConvert), None, &[Value(value)])?;
        }
        if resizes && self.width < old.shape.width {
            let mask = Number(!ones(self.width));
            let high = w.call(Opcode::Core(Op::BitwiseAnd), None, &[Value(start), mask])?;
            value = w.call(Opcode::Core(Op::BitwiseOr), None, &[Value(high), Value(value)])?;
        }
        code.cast(value, old.shape.signed)
    }
}

/// The variable that is an identity's whole pattern, if it stands for values of this shape.
fn subject(rule: &Rule, shape: Shape) -> Result<&'static str, Refusal> {
    match rule.pattern {
        Term::Name(name) if rules::variable(name) == Some(shape.class) => Ok(name),
        _ => Err(Refusal::new("the rule is for another type")),
    }
}

impl Proposer<'_> {
    /// Passes a live operand through any identity that has this opcode.
    pub(super) fn route_through(&mut self, opcode: Opcode) -> Result<(), Refusal> {
        self.route_if(|rule, _| rule.emits(opcode))
    }

    /// Passes a live operand through a detour of any kind that `wanted` accepts.
    pub(super) fn route_if(&mut self, wanted: impl Fn(&Rule, u32) -> bool) -> Result<(), Refusal> {
        let message =
            self.find(KINDS.iter(), |(table, kind)| self.any_detour(table, &wanted).map(kind))?;
        self.apply(message)
    }

    /// Picks the rule first and the operand second. `wanted` gets a rule and [`Detour::width`].
    fn any_detour(
        &self,
        table: &'static Table,
        wanted: impl Fn(&Rule, u32) -> bool,
    ) -> Result<Detour, Refusal> {
        let cx = self.cx();
        self.find(table.iter(), |rule| {
            let width = self.one_of([8, 16, 32, 64, 64, 0, 0, 0]);
            let has_it = Shape { width, ..Shape::WORD }.capability();
            let width = if has_it.is_some_and(|it| cx.has_capability(it)) { width } else { 0 };
            require(wanted(rule, width), "it is not wanted")?;
            let (operand, old) = self.operand_for(rule)?;
            let is_int = old.shape.class == Class::Int;
            let width = if is_int && width != old.shape.width { width } else { 0 };
            let shape = if width == 0 { old.shape } else { Shape { width, ..old.shape } };
            let how =
                if is_int { self.one_of([Move::Stay, Move::Xor, Move::Add]) } else { Move::Stay };
            let detour = Detour {
                operand: operand.describe(),
                formula: Some(self.any_formula(rule, shape)),
                r#move: how.into(),
                distance: if how == Move::Stay { 0 } else { self.extreme(shape.width) },
                width,
                fresh_ids: None,
            };
            detour.write(&mut Code::new(cx, &None), table, old).map(|_| detour)
        })
    }

    /// Mostly one that is no constant, since a compiler would fold the identity away.
    fn operand_for(&self, rule: &Rule) -> Result<(Use<'_>, Typed), Refusal> {
        let search = |takes_constants: bool| {
            self.find_operand(|operand, value, point| {
                subject(rule, Shape::of(value.ty)?)?;
                require(takes_constants || !value.def.op().is_constant(), "it is a constant")?;
                require(self.cx().is_live(operand), "nothing depends on it")?;
                Ok((operand, Typed::of(value.defined_at(point)?)?))
            })
        };
        search(self.chance(20)).or_else(|_| search(true))
    }
}
