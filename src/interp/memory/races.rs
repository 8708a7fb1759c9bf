//! Finds what depends on the order in which invocations run.
//!
//! Invocations run one after another from barrier to barrier, so a read cannot know of a write that
//! comes later in that order. The first run therefore only keeps a log. If some accesses race, a
//! second run knows the taint of each in advance. Taint never changes bits, so it takes the same
//! path. Writes that race are harmless if they leave the same bits.

use super::order::{Agent, Publication, Reach, Storage, Who};
use crate::interp::{
    cell::{Cell, Taint},
    limits::{Fuel, MAX_ACCESSES},
    verdict::Fault,
};
use spirv::Op;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Plain,
    /// Atomic for the invocations within a scope. An update with an opcode gives one result in any
    /// order with those of the same opcode.
    Atomic(Reach, Option<Op>),
    /// A read by the interpreter itself.
    Unseen,
}

/// The contents, a cell of them, and for workgroup memory the group.
pub type Spot = (u32, u32, u32);

/// What an access does to a cell.
#[derive(Clone, Copy)]
pub struct Touch {
    pub spot: Spot,
    pub storage: Storage,
    pub manner: Manner,
    pub is_coherent: bool,
    pub before: Cell,
    pub after: Option<Cell>,
}

#[derive(Clone, Copy)]
struct Access {
    spot: Spot,
    who: Who,
    time: u32,
    storage: Storage,
    manner: Manner,
    is_coherent: bool,
    is_write: bool,
    /// Whether it stored what was there.
    is_silent: bool,
    /// The bits that were read or written, and the doubt about them.
    bits: u64,
    doubt: Taint,
    /// The ticks that it has acquired, and those at which it is published, by scope.
    acquired: [u32; 2],
    published: [u32; 2],
}

impl Access {
    /// Whether every implementation finishes this access before a later one.
    fn precedes(&self, later: &Access) -> bool {
        let distance = self.who.distance(later.who);
        let is_passed_on = |scope: usize| {
            distance <= Reach::OF_BARRIERS[scope] && self.published[scope] <= later.acquired[scope]
        };
        distance == Reach::Invocation
            || self.is_coherent && later.is_coherent && (is_passed_on(0) || is_passed_on(1))
    }

    fn is_concurrent(&self, other: &Access) -> bool {
        if self.time < other.time { !self.precedes(other) } else { !other.precedes(self) }
    }

    /// If both are atomic for each other, whether they commute.
    fn commutes(&self, other: &Access) -> Option<bool> {
        match (self.manner, other.manner) {
            (Manner::Atomic(a, ours), Manner::Atomic(b, theirs))
                if self.who.distance(other.who) <= a.min(b) =>
            {
                Some(ours.is_some() && ours == theirs)
            }
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Races {
    /// Whether there is more than one invocation.
    is_shared: bool,
    time: u32,
    tick: u32,
    log: Vec<Access>,
    publications: Vec<Publication>,
    /// The taint of each access, by time. It is empty in the first run.
    known: Vec<Taint>,
}

impl Races {
    pub fn new(is_shared: bool) -> Races {
        Races { is_shared, ..Races::default() }
    }

    /// Takes the invocations within a scope past a control barrier.
    pub fn pass<'a>(&mut self, reach: Reach, agents: impl Iterator<Item = &'a mut Agent>) {
        self.tick += 1;
        agents.for_each(|agent| agent.pass(reach, self.tick, &mut self.publications));
    }

    /// Notes an access, and gives the taint that races add to what it reads or writes.
    pub fn note(
        &mut self,
        agent: &mut Agent,
        touch: impl FnOnce() -> Touch,
    ) -> Result<Taint, Fault> {
        if !self.is_shared {
            return Ok(Taint::empty());
        }
        self.time += 1;
        if self.time as usize > MAX_ACCESSES {
            return Err(Fault::TooLarge("the number of accesses to shared memory"));
        } else if !self.known.is_empty() {
            return Ok(self.known.get(self.time as usize).copied().unwrap_or_default());
        }
        let Touch { spot, storage, manner, is_coherent, before, after } = touch();
        let Cell { bits, taint, .. } = after.unwrap_or(before);
        self.log.push(Access {
            spot,
            who: agent.who,
            time: self.time,
            storage,
            manner,
            is_coherent: is_coherent || manner != Manner::Plain,
            is_write: after.is_some(),
            is_silent: before.bits == bits && !before.taint.is_undefined(),
            bits,
            doubt: taint & Taint::UNKNOWN,
            acquired: agent.access(storage, self.time),
            published: [u32::MAX; 2],
        });
        Ok(Taint::empty())
    }

    /// What a second run starts from, if this was a first run that needs one.
    pub fn for_second_run(mut self, fuel: &mut Fuel) -> Result<Option<Races>, Fault> {
        self.date_accesses();
        self.log.sort_unstable_by_key(|access| (access.spot, access.time));
        let spots = self.log.chunk_by(|a, b| a.spot == b.spot);
        let contested: Vec<_> = spots.filter(|accesses| is_contested(accesses)).collect();
        // Atomics that pass values between invocations might order other accesses.
        let is_message = |access: &Access| !access.is_write && access.manner != Manner::Plain;
        let has_messages = contested.iter().any(|accesses| accesses.iter().any(is_message));
        let race = Taint::UNDEFINED | Taint::INEXACT.when(has_messages);

        let mut known = Vec::new();
        for accesses in contested {
            let writes: Vec<_> = accesses.iter().filter(|access| access.is_write).collect();
            for access in accesses {
                fuel.cells(writes.len())?;
                let taint = taint_of(access, &writes, race);
                if !taint.is_empty() {
                    known.resize(self.time as usize + 1, Taint::empty());
                    known[access.time as usize] = taint;
                }
            }
        }
        Ok((!known.is_empty()).then(|| Races { known, ..Races::new(true) }))
    }

    /// Gives each access the ticks at which it was published.
    fn date_accesses(&mut self) {
        self.publications.sort_unstable_by_key(|it| (it.channel, it.time));
        for access in self.log.iter_mut().filter(|_| !self.publications.is_empty()) {
            for (scope, tick) in access.published.iter_mut().enumerate() {
                let channel = (access.who.invocation, scope, access.storage as usize);
                let is_earlier = |it: &Publication| (it.channel, it.time) < (channel, access.time);
                let first = self.publications.get(self.publications.partition_point(is_earlier));
                *tick = first.filter(|it| it.channel == channel).map_or(u32::MAX, |it| it.tick);
            }
        }
    }
}

/// Whether the order of the accesses to one cell may matter. It takes one pass, since what precedes
/// a write precedes all that the write does.
fn is_contested(accesses: &[Access]) -> bool {
    let all_commute = || accesses.iter().all(|access| access.commutes(&accesses[0]) == Some(true));
    let mut last_write = None;
    let has_rivals = accesses.iter().enumerate().any(|(index, access)| {
        let earlier = match access.is_write {
            true => last_write.replace(index).unwrap_or(0)..index,
            false => last_write.map_or(0..0, |write| write..write + 1),
        };
        accesses[earlier].iter().any(|earlier| !earlier.precedes(access))
    });
    has_rivals && !all_commute()
}

/// What the writes to a cell make of one access to it.
fn taint_of(access: &Access, writes: &[&Access], race: Taint) -> Taint {
    let has_written =
        writes.iter().any(|write| write.who == access.who && write.time < access.time);
    let rivals = writes.iter().enumerate().filter(|(_, write)| write.is_concurrent(access));
    let taints = rivals.map(|(index, rival)| {
        let is_replaced = writes
            .get(index + 1)
            .is_some_and(|next| next.who == rival.who && next.is_concurrent(access));
        let is_harmless =
            rival.bits == access.bits && (access.is_write || has_written || rival.is_silent);
        match access.commutes(rival) {
            Some(commutes) => Taint::INEXACT.when(!commutes),
            None if access.is_write && is_replaced => Taint::empty(),
            None => rival.doubt | race.when(!is_harmless),
        }
    });
    taints.collect()
}
