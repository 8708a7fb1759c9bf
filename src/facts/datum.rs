//! A value, or a part of one.

use crate::ir::{Id, Module, Type};
use smallvec::SmallVec;
use std::fmt;

/// The part of a value that a path of indices selects; with no indices, all of it.
#[derive(PartialEq, Eq, Hash)]
pub struct Datum {
    /// The value.
    pub id: Id,
    /// The indices, outermost first.
    pub path: SmallVec<[u32; 4]>,
}

/// `SmallVec`'s own clone goes item by item.
impl Clone for Datum {
    fn clone(&self) -> Datum {
        Datum::at(self.id, &self.path)
    }
}

impl Datum {
    /// A whole value.
    pub fn whole(id: impl Into<Id>) -> Datum {
        Datum::at(id, &[])
    }

    /// A part of a value.
    pub fn at(id: impl Into<Id>, path: &[u32]) -> Datum {
        Datum { id: id.into(), path: SmallVec::from_slice(path) }
    }

    /// One part of this.
    pub fn part(&self, index: u32) -> Datum {
        let mut part = self.clone();
        part.path.push(index);
        part
    }

    /// What it is a part of.
    pub fn parent(&self) -> Option<Datum> {
        self.path.split_last().map(|(_, path)| Datum::at(self.id, path))
    }

    /// Its type, if the value exists and the indices are in bounds.
    pub fn ty<'m>(&self, module: &'m Module) -> Option<Type<'m>> {
        module.def(self.id)?.ty()?.walk(&self.path)
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.id)?;
        self.path.iter().try_for_each(|index| write!(f, "[{index}]"))
    }
}

impl fmt::Debug for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
