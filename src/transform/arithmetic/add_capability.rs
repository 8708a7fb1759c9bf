//! Declares the capability for a width of numbers, so that identities can convert to it.

use super::code::{Class, Shape};
use crate::{ir::Section, transform::prelude::*};

/// The widths that are core features of Vulkan 1.0, and how rules spell them.
const WIDTHS: [(Capability, Class, u32, &str); 3] = [
    (Capability::Int16, Class::Int, 16, ".i16"),
    (Capability::Int64, Class::Int, 64, ".i64"),
    (Capability::Float64, Class::Float, 64, ".f64"),
];

impl Transformation for AddCapability {
    const ROLE: Role = Role::new(Family::Arithmetic, 2);
    type Site = ();

    fn check(&self, cx: Context<'_>) -> Result<(), Refusal> {
        let row = WIDTHS.iter().find(|row| row.0 as u32 == self.capability);
        let &(capability, class, width, _) = row.or_refuse("that capability may not be added")?;
        require(!cx.has_capability(capability), "the module has that capability already")?;
        // A type of that width is recorded as storage-only, which the capability would make untrue.
        let is_declared = class == Class::Int
            && [false, true].into_iter().any(|signed| cx.int_type(width, signed).is_some());
        require(!is_declared, "the module has that width for storage")
    }

    fn apply(&self, (): (), edit: &mut Edit<'_>) {
        let declaration = Instruction::new(Op::Capability).literals([self.capability]);
        edit.append_to(Section::Capabilities, declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (message, capability, suffix) =
            p.find(WIDTHS.into_iter(), |(capability, .., suffix)| {
                let message = AddCapability { capability: capability as u32 };
                message.check(p.cx()).map(|()| (message, capability, suffix))
            })?;
        p.apply(message)?;
        p.route_if(|rule, width| {
            rule.text.contains(suffix)
                || Shape { width, ..Shape::WORD }.capability() == Some(capability)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn only_a_new_width_is_added() {
        let globals = "OpCapability StorageBuffer16BitAccess\n%short = OpTypeInt 16 1";
        let mut t = Fixture::new(globals, "OpReturn");
        let add = |capability: Capability| AddCapability { capability: capability as u32 };
        t.refuses(add(Capability::Kernel), "may not be added");
        t.refuses(add(Capability::Int16), "for storage");
        t.apply(add(Capability::Int64));
        t.apply(AddTypeInt { fresh_id: t.id("long"), width: 64, is_signed: true });
        t.refuses(add(Capability::Int64), "already");
    }
}
