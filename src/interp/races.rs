//! Finds what depends on the order in which invocations run.
//!
//! Invocations run one after another from barrier to barrier, so a read cannot know of a write that
//! comes later in that order. The first run therefore only keeps a log. If some cell was contested,
//! a second run knows every write to it in advance. Taint never changes bits, so it takes the same path.
//!
//! A workgroup barrier orders all memory within its workgroup, whatever its semantics, and nothing
//! else orders anything. Writes that race are harmless if they leave the same bits.

use super::{
    cell::{Cell, Taint},
    limits::{Fuel, MAX_ACCESSES},
    memory::Object,
    verdict::Fault,
};
use rustc_hash::FxHashMap;
use spirv::Op;

/// Who is running, and between which barriers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Turn {
    pub group: u32,
    pub phase: u32,
    pub invocation: u32,
}

impl Turn {
    fn is_concurrent(self, other: Turn) -> bool {
        self.group != other.group || (self.phase == other.phase && self != other)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Plain,
    Atomic,
    /// An atomic update that gives one result in any order with those of the same opcode.
    Commuting(Op),
    /// A read by the interpreter itself.
    Unseen,
}

/// An object, a cell of it, and for workgroup memory the group.
type Spot = (Object, u32, u32);

#[derive(Clone, Copy)]
struct Access {
    turn: Turn,
    time: u32,
    manner: Manner,
    /// The cell before and after a write.
    change: Option<[Cell; 2]>,
}

struct Write {
    turn: Turn,
    time: u32,
    manner: Manner,
    value: Cell,
    /// Whether it stored what was there.
    is_silent: bool,
    /// Whether it is the last of its turn.
    is_last: bool,
}

#[derive(Default)]
pub struct Races {
    /// Whether there is more than one invocation.
    pub is_shared: bool,
    pub turn: Turn,
    time: u32,
    log: Vec<(Spot, Access)>,
    /// The writes to contested cells. It is empty in the first run.
    known: FxHashMap<Spot, Vec<Write>>,
    /// Whether atomics pass values between invocations, and so might order other accesses.
    has_messages: bool,
}

impl Races {
    pub fn new(is_shared: bool) -> Races {
        Races { is_shared, ..Races::default() }
    }

    /// What a second run starts from, if this was a first run that needs one.
    pub fn for_second_run(mut self) -> Option<Races> {
        let mut next = Races::new(true);
        self.log.sort_by_key(|(spot, _)| *spot);
        for accesses in self.log.chunk_by(|a, b| a.0 == b.0) {
            let has_write = |all: &[(Spot, Access)]| all.iter().any(|(_, a)| a.change.is_some());
            let is_contested = |all: &[(Spot, Access)]| {
                has_write(all) && all.iter().any(|(_, a)| a.turn.is_concurrent(all[0].1.turn))
            };
            let mut phases = accesses.chunk_by(|a, b| a.1.turn.phase == b.1.turn.phase);
            if !is_contested(accesses) && !phases.any(is_contested) {
                continue;
            }
            let mut writes: Vec<Write> = Vec::new();
            for &(_, Access { turn, time, manner, change }) in accesses {
                let Some([old, value]) = change else {
                    next.has_messages |= manner == Manner::Atomic;
                    continue;
                };
                if let Some(previous) = writes.last_mut() {
                    previous.is_last = previous.turn != turn;
                }
                let is_silent = old.bits == value.bits && !old.taint.is_undefined();
                writes.push(Write { turn, time, manner, value, is_silent, is_last: true });
            }
            next.known.insert(accesses[0].0, writes);
        }
        (!next.known.is_empty()).then_some(next)
    }

    /// Notes a read of a cell, and gives the taint that races add to it.
    pub fn read(
        &mut self,
        object: Object,
        at: u32,
        manner: Manner,
        cell: Cell,
        fuel: &mut Fuel,
    ) -> Result<Taint, Fault> {
        let Some(spot) = self.note(object, at, manner, None, fuel)? else {
            return Ok(Taint::empty());
        };
        let writes = &self.known[&spot];
        let is_own = writes.iter().any(|write| write.turn == self.turn && write.time < self.time);
        let rivals = writes.iter().filter(|write| write.turn.is_concurrent(self.turn));
        let taints = rivals.map(|rival| match (manner, rival.manner) {
            (Manner::Plain, _) | (_, Manner::Plain) => {
                self.clash(rival, rival.value.bits == cell.bits && (is_own || rival.is_silent))
            }
            _ => Taint::INEXACT,
        });
        Ok(taints.collect())
    }

    /// Notes a write, given the cell before and after, and gives the taint that races add to it.
    pub fn write(
        &mut self,
        object: Object,
        at: u32,
        manner: Manner,
        change: [Cell; 2],
        fuel: &mut Fuel,
    ) -> Result<Taint, Fault> {
        let Some(spot) = self.note(object, at, manner, Some(change), fuel)? else {
            return Ok(Taint::empty());
        };
        let rivals = self.known[&spot].iter().filter(|write| write.turn.is_concurrent(self.turn));
        let taints = rivals.map(|rival| match (manner, rival.manner) {
            (Manner::Plain, _) | (_, Manner::Plain) => {
                self.clash(rival, rival.value.bits == change[1].bits).when(rival.is_last)
            }
            (Manner::Commuting(a), Manner::Commuting(b)) if a == b => Taint::empty(),
            _ => Taint::INEXACT,
        });
        Ok(taints.collect())
    }

    /// The taint from a write that races with an access.
    fn clash(&self, rival: &Write, is_harmless: bool) -> Taint {
        let race = Taint::UNDEFINED | Taint::INEXACT.when(self.has_messages);
        (rival.value.taint & Taint::UNKNOWN) | race.when(!is_harmless)
    }

    /// Logs an access in the first run. In the second, gives its spot if that is contested.
    fn note(
        &mut self,
        object: Object,
        at: u32,
        manner: Manner,
        change: Option<[Cell; 2]>,
        fuel: &mut Fuel,
    ) -> Result<Option<Spot>, Fault> {
        if !self.is_shared || manner == Manner::Unseen {
            return Ok(None);
        }
        let spot = (object, at, if object == Object::WORKGROUP { self.turn.group } else { 0 });
        self.time += 1;
        if self.time as usize > MAX_ACCESSES {
            return Err(Fault::TooLarge("the number of accesses to shared memory"));
        }
        if self.known.is_empty() {
            self.log.push((spot, Access { turn: self.turn, time: self.time, manner, change }));
        }
        let Some(writes) = self.known.get(&spot) else { return Ok(None) };
        fuel.cells(writes.len())?;
        Ok(Some(spot))
    }
}
