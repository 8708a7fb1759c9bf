//! What barriers order, by the rules of Vulkan's memory model.
//!
//! An access comes before another invocation's if a release that covers its storage class follows
//! it, both invocations then pass a control barrier, and the other acquires that class before its
//! own access. Each of the three must have a scope that holds both, and both accesses must be
//! coherent. Under the GLSL450 model an acquire may also come just before the control barrier, as
//! in `memoryBarrierBuffer(); barrier();`.

use spirv::{MemorySemantics as Semantics, Scope};

/// The classes of memory that a barrier names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Workgroup,
    Buffer,
    Image,
}

impl Storage {
    const ALL: [(Storage, Semantics); 3] = [
        (Storage::Workgroup, Semantics::WORKGROUP_MEMORY),
        (Storage::Buffer, Semantics::UNIFORM_MEMORY),
        (Storage::Image, Semantics::IMAGE_MEMORY),
    ];
}

/// How many invocations a scope holds, from fewest to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Invocation,
    Subgroup,
    Workgroup,
    Device,
}

impl Reach {
    /// The scopes that a control barrier can have.
    pub(super) const OF_BARRIERS: [Reach; 2] = [Reach::Subgroup, Reach::Workgroup];

    pub fn of(scope: u64) -> Reach {
        match Scope::from_u32(scope as u32) {
            Some(Scope::Invocation) => Reach::Invocation,
            Some(Scope::Subgroup) => Reach::Subgroup,
            Some(Scope::Workgroup) => Reach::Workgroup,
            _ => Reach::Device,
        }
    }
}

/// Which invocation it is. Each number is unique in a dispatch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Who {
    pub group: u32,
    pub subgroup: u32,
    pub invocation: u32,
}

impl Who {
    /// The narrowest scope that holds both.
    pub fn distance(self, other: Who) -> Reach {
        if self.group != other.group {
            Reach::Device
        } else if self.subgroup != other.subgroup {
            Reach::Workgroup
        } else if self.invocation != other.invocation {
            Reach::Subgroup
        } else {
            Reach::Invocation
        }
    }
}

/// One invocation's progress with one class of memory at one scope. Times count accesses, and
/// ticks count control barriers, over the whole run.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// The time of the last access that a release covers.
    released: u32,
    /// The same at the last control barrier.
    published: u32,
    /// The tick of the last control barrier that an acquire covers.
    acquired: u32,
    will_acquire: bool,
}

/// An invocation's accesses up to a time are open to those who acquire this tick.
#[derive(Clone, Copy)]
pub struct Publication {
    /// The invocation, the index in [`Reach::OF_BARRIERS`], and the storage class.
    pub channel: (u32, usize, usize),
    pub time: u32,
    pub tick: u32,
}

/// An invocation, as memory sees it.
#[derive(Clone, Copy, Default)]
pub struct Agent {
    pub who: Who,
    /// Whether it is a helper or a discarded fragment, and so changes no shared memory.
    pub is_muted: bool,
    /// By storage class.
    last_access: [u32; 3],
    /// The tick of the last control barrier, by scope.
    passed: [u32; 2],
    /// By scope and storage class.
    progress: [[Progress; 3]; 2],
}

impl Agent {
    pub fn new(who: Who, is_muted: bool) -> Agent {
        Agent { who, is_muted, ..Agent::default() }
    }

    /// Notes an access, and gives the tick that it has acquired at each scope.
    pub(super) fn access(&mut self, storage: Storage, time: u32) -> [u32; 2] {
        self.last_access[storage as usize] = time;
        self.progress.map(|by_storage| by_storage[storage as usize].acquired)
    }

    /// A memory barrier. If `lasts`, an acquire covers the next control barrier too.
    pub fn fence(&mut self, reach: Reach, semantics: u64, lasts: bool) {
        let semantics = Semantics::from_bits_retain(semantics as u32);
        let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
        for scope in (0..2).filter(|&scope| Reach::OF_BARRIERS[scope] <= reach) {
            for (storage, _) in Storage::ALL.into_iter().filter(|it| semantics.contains(it.1)) {
                let progress = &mut self.progress[scope][storage as usize];
                if semantics.intersects(both | Semantics::RELEASE) {
                    progress.released = self.last_access[storage as usize];
                }
                if semantics.intersects(both | Semantics::ACQUIRE) {
                    progress.acquired = self.passed[scope];
                    progress.will_acquire |= lasts;
                }
            }
        }
    }

    /// Passes a control barrier that all invocations within a scope have reached.
    pub(super) fn pass(&mut self, reach: Reach, tick: u32, published: &mut Vec<Publication>) {
        for scope in (0..2).filter(|&scope| Reach::OF_BARRIERS[scope] <= reach) {
            self.passed[scope] = tick;
            for (storage, progress) in self.progress[scope].iter_mut().enumerate() {
                if std::mem::take(&mut progress.will_acquire) {
                    progress.acquired = tick;
                }
                if progress.released > progress.published {
                    progress.published = progress.released;
                    let channel = (self.who.invocation, scope, storage);
                    published.push(Publication { channel, time: progress.released, tick });
                }
            }
        }
    }
}
