//! The invocations of an entry point and their stage inputs, for a run outside the interpreter that
//! is to make the same choices.

use super::{
    Leeway,
    cell::Number,
    inputs::Inputs,
    interface::{Place, Port},
    machine::Invocation,
    program::Program,
    seating::Seating,
    verdict::NoVerdict,
};
use crate::ir::{EntryPoint, Id};
use spirv::BuiltIn;

/// Every invocation, group after group. A group is a workgroup, a quad, or one vertex.
pub struct Roster {
    pub groups: u32,
    pub subgroup_size: u32,
    /// The lane of a group's first member.
    pub first_lane: u32,
    pub members: Vec<Member>,
}

pub struct Member {
    /// Which pixel of the frame it is, row by row, or else 0. A helper has none.
    pub pixel: Option<usize>,
    /// Its words at each of the places that were asked for.
    pub words: Vec<[u32; 4]>,
}

impl Program<'_> {
    pub fn roster(
        &self,
        entry: EntryPoint<'_>,
        inputs: &Inputs,
        places: &[Place],
    ) -> Result<Roster, NoVerdict> {
        let seating = Seating::new(self, entry, inputs, Leeway::Shared)?;
        let declared = self.interface()?.ports(entry);
        let port = |place: Place, word: u32| {
            let mut ports = declared.iter().filter(|port| !port.is_output);
            ports.find(|port| (port.place, port.word) == (place, word)).copied().unwrap_or(Port {
                place,
                word,
                number: match place {
                    Place::BuiltIn(BuiltIn::FragCoord) => Number::float(32),
                    _ => Number::unsigned(32),
                },
                is_output: false,
                variable: Id::NONE,
                member: None,
                qualifiers: Default::default(),
                cell: 0,
            })
        };
        let ports = places.iter().map(|&place| [0, 1, 2, 3].map(|word| port(place, word)));
        let (ports, width) = (Vec::from_iter(ports), inputs.frame()[0] as i32);
        let member = |it: Invocation| {
            let [x, y] = it.seat.offset;
            let words =
                ports.iter().map(|row| row.map(|port| seating.input(&port, &it).bits as u32));
            Member {
                pixel: (!it.seat.is_helper).then(|| (x + y * width) as usize),
                words: words.collect(),
            }
        };
        Ok(Roster {
            groups: seating.groups(),
            subgroup_size: seating.formation.subgroup_size as u32,
            first_lane: seating.members(0).next().map_or(0, |it| it.seat.lane),
            members: (0..seating.groups())
                .flat_map(|group| seating.members(group))
                .map(member)
                .collect(),
        })
    }
}
