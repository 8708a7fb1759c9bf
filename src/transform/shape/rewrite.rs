//! Straight-line code that takes the place of an instruction, or of the value of one operand.

pub use crate::transform::value::expansion::Expansion;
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

impl Rewrite {
    /// Code whose last instruction takes over the place and the id of `original`. Its list of ids
    /// has none for that one.
    pub fn replacing(original: Inst<'_>, mut code: Expansion<'_>) -> Result<Self, Refusal> {
        let mut last = code.pop().or_refuse("there is no code")?;
        last.set_id(original);
        Ok(Rewrite {
            point: original.handle(),
            code: code.finish()?,
            ending: Ending::Replace(last),
        })
    }

    pub fn apply(self, edit: &mut Edit<'_>) {
        self.code.into_iter().for_each(|inst| _ = edit.insert_before(self.point, inst));
        match self.ending {
            Ending::Replace(last) => edit.replace(self.point, last),
            Ending::Redirect(operand, id) => edit.set_operand(operand, id),
        }
    }
}

/// Fills an empty list with ids for the code that `write` makes, but for `kept` results that have one.
pub fn completed<T>(
    ids: &[u32],
    kept: usize,
    fresh: &mut dyn FnMut() -> u32,
    write: impl FnOnce(&mut Expansion<'_>) -> Result<T, Refusal>,
) -> Vec<u32> {
    let mut code = Expansion::new(&[]);
    match ids.is_empty() && write(&mut code).is_ok() {
        true => (kept..code.results()).map(|_| fresh()).collect(),
        false => ids.to_vec(),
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

    /// Has the operand use `result`, which the code computes.
    pub fn through(self, code: Expansion<'_>, result: Id) -> Result<Rewrite, Refusal> {
        let ending = Ending::Redirect(self.operand.handle(), result);
        Ok(Rewrite { point: self.point.handle(), code: code.finish()?, ending })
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
