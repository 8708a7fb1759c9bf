//! Straight-line code that takes the place of an instruction, or of the value of one operand.

use crate::transform::{prelude::*, propose::insertion_point};

/// Code that is ready to go in.
pub struct Rewrite {
    point: InstRef,
    code: Vec<Instruction>,
    ending: Ending,
}

enum Ending {
    Replace(Instruction),
    Redirect(OperandRef, Id),
}

/// Where the result of new code goes.
pub enum Outlet<'m> {
    /// Its last instruction takes over the place and the id of this one, and needs no fresh id.
    Instead(Inst<'m>),
    /// The operand comes to use this result.
    Through(Detour<'m>, Id),
}

/// All of `Transformation` but `propose`, for a message with a list `fresh_ids` and a method `write`
/// that makes its code and gives the [`Outlet`].
macro_rules! straight_line {
    () => {
        type Site = Rewrite;

        fn fresh_ids(&self) -> Vec<u32> {
            self.fresh_ids.clone()
        }

        fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
            self.fresh_ids = Rewrite::ids(&self.fresh_ids, fresh, |code| self.write(cx, code));
        }

        fn check(&self, cx: Context<'_>) -> Result<Rewrite, Refusal> {
            let mut code = Expansion::new(&self.fresh_ids);
            Rewrite::new(self.write(cx, &mut code)?, code)
        }

        fn apply(&self, rewrite: Rewrite, edit: &mut Edit<'_>) {
            rewrite.apply(edit);
        }
    };
}
pub(super) use straight_line;

impl Rewrite {
    pub fn new(outlet: Outlet<'_>, mut code: Expansion<'_>) -> Result<Self, Refusal> {
        let (point, ending) = match outlet {
            Outlet::Instead(original) => {
                let mut last = code.pop().or_refuse("there is no code")?;
                last.set_id(original);
                (original, Ending::Replace(last))
            }
            Outlet::Through(detour, result) => {
                (detour.point, Ending::Redirect(detour.operand.handle(), result))
            }
        };
        Ok(Rewrite { point: point.handle(), code: code.finish()?, ending })
    }

    /// A message's list of ids, or if that is empty, as many as the code that `write` makes needs.
    pub fn ids<'m>(
        given: &[u32],
        fresh: &mut dyn FnMut() -> u32,
        write: impl FnOnce(&mut Expansion<'_>) -> Result<Outlet<'m>, Refusal>,
    ) -> Vec<u32> {
        let mut code = Expansion::new(&[]);
        let kept = match given.is_empty().then(|| write(&mut code)) {
            Some(Ok(Outlet::Instead(_))) => 1,
            Some(Ok(Outlet::Through(..))) => 0,
            _ => return given.to_vec(),
        };
        (kept..code.results()).map(|_| fresh()).collect()
    }

    pub fn apply(self, edit: &mut Edit<'_>) {
        self.code.into_iter().for_each(|inst| _ = edit.insert_before(self.point, inst));
        match self.ending {
            Ending::Replace(last) => edit.replace(self.point, last),
            Ending::Redirect(operand, id) => edit.set_operand(operand, id),
        }
    }
}

/// An operand whose value may go a longer way round.
#[derive(Clone, Copy)]
pub struct Detour<'m> {
    pub operand: Use<'m>,
    pub value: Value<'m>,
    /// The new code goes before this.
    pub point: Inst<'m>,
}

impl<'m> Detour<'m> {
    pub fn at(cx: Context<'m>, operand: Option<IdUseDescriptor>) -> Result<Self, Refusal> {
        Self::of(cx, cx.operand(operand)?)
    }

    /// An irrelevant value is refused: a later step could change it on the way, and its user may
    /// rely on two reads of it agreeing.
    fn of(cx: Context<'m>, operand: Use<'m>) -> Result<Self, Refusal> {
        let value = cx.replaceable(operand)?.plain()?.fit_for_synonym()?;
        let point = insertion_point(cx, operand)?;
        Ok(Detour { operand, value: value.available_at(point)?, point })
    }
}

/// A [`Detour`] that a proposer can hold while it declares things.
#[derive(Clone, Copy)]
pub struct Start {
    pub operand: Option<IdUseDescriptor>,
    pub ty: Id,
    pub point: InstRef,
}

impl Proposer<'_> {
    /// An operand that results depend on, and that `accept` takes.
    pub(super) fn find_detour(
        &self,
        accept: impl Fn(Detour<'_>) -> bool,
    ) -> Result<Start, Refusal> {
        self.find_operand(|operand, _, _| {
            require(self.cx().is_live(operand), "nothing depends on it")?;
            let detour = Detour::of(self.cx(), operand)?;
            require(accept(detour), "it does not suit")?;
            let (ty, point) = (detour.value.ty.id(), detour.point.handle());
            Ok(Start { operand: operand.describe(), ty, point })
        })
    }
}
