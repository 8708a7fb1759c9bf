//! Reading decorations, those of groups included.

use super::{Id, Inst, Module};
use smallvec::SmallVec;
use spirv::{Decoration, Op};

/// One decoration of an id or of one of its members.
#[derive(Clone, Copy, Debug)]
pub struct Decorated<'m> {
    /// The struct member that it is on.
    pub member: Option<u32>,
    inst: Inst<'m>,
    slot: usize,
}

impl Decorated<'_> {
    /// Which decoration it is, if the grammar has it.
    pub fn decoration(self) -> Option<Decoration> {
        Decoration::from_u32(self.inst.word(self.slot))
    }

    /// Its first parameter, or 0.
    pub fn value(self) -> u32 {
        self.inst.word(self.slot + 1)
    }
}

impl Module {
    /// The decorations of an id and of its members.
    pub fn decorations(&self, id: impl Into<Id>) -> SmallVec<[Decorated<'_>; 4]> {
        let mut found = SmallVec::new();
        for (inst, slot) in self.annotations(id.into()) {
            let member = Some(inst.word(slot + 1));
            match (inst.op(), slot) {
                (Op::Decorate | Op::DecorateId | Op::DecorateString, 0) => {
                    found.push(Decorated { member: None, inst, slot: 1 });
                }
                (Op::MemberDecorate | Op::MemberDecorateString, 0) => {
                    found.push(Decorated { member, inst, slot: 2 });
                }
                (Op::GroupDecorate | Op::GroupMemberDecorate, 1..) => {
                    let member = member.filter(|_| inst.op() == Op::GroupMemberDecorate);
                    let of_group = self.annotations(inst.id_at(0)).filter(|(inst, slot)| {
                        *slot == 0
                            && !matches!(inst.op(), Op::GroupDecorate | Op::GroupMemberDecorate)
                    });
                    found.extend(of_group.map(|(inst, _)| Decorated { member, inst, slot: 1 }));
                }
                _ => {}
            }
        }
        found
    }

    /// The annotations that name an id, each with the slot where it does.
    pub fn annotations(&self, id: Id) -> impl Iterator<Item = (Inst<'_>, usize)> {
        let operands = self.index.annotations.get(&id).into_iter().flatten();
        operands.map(|operand| (self.inst(operand.inst), operand.slot()))
    }

    /// The first parameter of a decoration on an id itself, if it has that decoration.
    pub fn decoration(&self, id: impl Into<Id>, wanted: Decoration) -> Option<u32> {
        self.find_decoration(id.into(), None, wanted)
    }

    /// The first parameter of a decoration on a struct member, if it has that decoration.
    pub fn member_decoration(
        &self,
        id: impl Into<Id>,
        member: u32,
        wanted: Decoration,
    ) -> Option<u32> {
        self.find_decoration(id.into(), Some(member), wanted)
    }

    /// Whether an id itself has a decoration.
    pub fn has_decoration(&self, id: impl Into<Id>, wanted: Decoration) -> bool {
        self.decoration(id, wanted).is_some()
    }

    fn find_decoration(&self, id: Id, member: Option<u32>, wanted: Decoration) -> Option<u32> {
        let is_it =
            |it: &&Decorated<'_>| it.member == member && it.inst.word(it.slot) == wanted as u32;
        self.index.annotations.get(&id)?;
        self.decorations(id).iter().find(is_it).map(|it| it.value())
    }
}
