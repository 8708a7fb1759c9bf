//! The table of all transformations. It has a row for each field of the message `Transformation`, so
//! a field that no file implements does not compile.

use super::{
    Context, Features, FreshIds, Proposer, Refusal, Rules, Shader, Transformation,
    context::Decorated, refusal::OrRefuse,
};
use crate::format::proto::{self, Message, with_kinds};
use rustc_hash::FxHashMap;
use std::{cell::Cell, sync::LazyLock};

/// Kinds with lower numbers are spirv-fuzz's.
const FIRST_OWN_NUMBER: u32 = 1000;

/// The folder that a transformation is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Family {
    Declare,
    Value,
    Memory,
    Control,
    Function,
    Hint,
    Arithmetic,
    Shape,
    Construct,
    Reach,
    Ssa,
    Probe,
}

/// What a transformation says of itself. See [`Entry`] for the fields.
pub(super) struct Role {
    family: Family,
    weight: u32,
    needs: Features,
}

impl Role {
    /// Weights run from 1 to 10.
    pub const fn new(family: Family, weight: u32) -> Role {
        Role { family, weight, needs: Features::empty() }
    }

    pub const fn needing(self, needs: Features) -> Role {
        Role { needs, ..self }
    }
}

type Apply = fn(&mut Message, &mut Shader, Origin, &mut FreshIds) -> Result<(), Refusal>;

/// One kind of transformation.
#[derive(Clone, Copy)]
pub struct Entry {
    /// What users call it.
    pub name: &'static str,
    /// Its folder.
    pub family: Family,
    /// How often it is picked, against the others. Changes of live code deserve the most.
    pub weight: u32,
    /// What a compiler must read in order to read what this makes.
    pub needs: Features,
    number: u32,
    pub(super) propose: fn(&mut Proposer<'_>) -> Result<(), Refusal>,
    apply: Apply,
    fresh_ids: fn(&Message) -> Vec<u32>,
}

impl Entry {
    fn of<T: Transformation>() -> Entry {
        let Role { family, weight, needs } = T::ROLE;
        Entry {
            name: T::NAME,
            family,
            weight,
            needs,
            number: T::NUMBER,
            propose: T::propose,
            apply: apply::<T>,
            fresh_ids: |message| T::of(message).map(T::fresh_ids).unwrap_or_default(),
        }
    }

    /// Whether spirv-fuzz has this kind too.
    pub fn is_in_spirv_fuzz(&self) -> bool {
        self.number < FIRST_OWN_NUMBER
    }

    /// The entry with this name.
    pub fn named(name: &str) -> Option<&'static Entry> {
        entries().iter().find(|entry| entry.name == name)
    }

    /// The entry that a number picks, where each gets its weight's share of all numbers.
    pub fn by_weight(
        among: impl Iterator<Item = &'static Entry> + Clone,
        number: u32,
    ) -> Option<&'static Entry> {
        let mut left = number.checked_rem(among.clone().map(|entry| entry.weight).sum())?;
        among
            .into_iter()
            .find(|entry| left.checked_sub(entry.weight).map(|rest| left = rest).is_none())
    }

    /// The entry for a message.
    pub fn for_message(message: &Message) -> Option<&'static Entry> {
        static BY_NUMBER: LazyLock<FxHashMap<u32, &Entry>> =
            LazyLock::new(|| entries().iter().map(|entry| (entry.number, entry)).collect());
        BY_NUMBER.get(&message.number()).copied()
    }
}

/// Every kind of transformation, by family.
pub fn entries() -> &'static [Entry] {
    macro_rules! rows {
        ($($number:literal $name:literal $variant:ident $message:ident)*) => {
            vec![$(Entry::of::<proto::$variant>()),*]
        };
    }
    static ALL: LazyLock<Vec<Entry>> = LazyLock::new(|| {
        let mut all = with_kinds!(rows);
        all.sort_by_key(|entry| (entry.family, entry.name));
        all
    });
    &ALL
}

/// The ids that a message may define.
pub(super) fn fresh_ids(message: &Message) -> Vec<u32> {
    Entry::for_message(message).map(|entry| (entry.fresh_ids)(message)).unwrap_or_default()
}

impl Shader {
    /// Applies a transformation, or changes nothing and says why not. Ids that its maps lack are
    /// drawn from `ids` and written into the message.
    pub fn apply(
        &mut self,
        message: &mut Message,
        rules: Rules,
        ids: &mut FreshIds,
    ) -> Result<(), Refusal> {
        self.apply_from(Origin::Stored(rules), message, ids)
    }

    /// [`Shader::apply`] for a proposal, which must also replay to the same words under both rules.
    pub(super) fn apply_new(
        &mut self,
        message: &mut Message,
        ids: &mut FreshIds,
    ) -> Result<(), Refusal> {
        self.apply_from(Origin::Proposed, message, ids)
    }

    fn apply_from(
        &mut self,
        origin: Origin,
        message: &mut Message,
        ids: &mut FreshIds,
    ) -> Result<(), Refusal> {
        let entry = Entry::for_message(message).or_refuse("this kind is not implemented")?;
        let unspent = ids.clone();
        (entry.apply)(message, self, origin, ids).inspect_err(|_| *ids = unspent)
    }
}

/// Where a message comes from.
#[derive(Clone, Copy)]
enum Origin {
    Stored(Rules),
    Proposed,
}

fn apply<T: Transformation>(
    message: &mut Message,
    shader: &mut Shader,
    origin: Origin,
    ids: &mut FreshIds,
) -> Result<(), Refusal> {
    let (is_in_spirv_fuzz, rules_disagree) =
        (message.number() < FIRST_OWN_NUMBER, Cell::new(false));
    let (rules, decorated) = match origin {
        Origin::Stored(Rules::Lenient) if is_in_spirv_fuzz => (Rules::Lenient, Decorated::Taken),
        Origin::Stored(rules) => (rules, Decorated::Skipped),
        Origin::Proposed if is_in_spirv_fuzz => (Rules::Strict, Decorated::Noted(&rules_disagree)),
        Origin::Proposed => (Rules::Strict, Decorated::Skipped),
    };
    let transformation = T::of_mut(message).or_refuse("the message is of another kind")?;
    let cx = Context { decorated, ..shader.context(rules) };
    transformation.complete(cx, &mut || ids.draw(&cx));
    require_fresh(cx, transformation.fresh_ids())?;
    let site = transformation.check(cx)?;
    if rules_disagree.get() {
        return Err(Refusal::new("lenient rules would take a decorated constant"));
    }
    transformation.apply(site, &mut shader.edit());
    Ok(())
}

fn require_fresh(cx: Context<'_>, mut ids: Vec<u32>) -> Result<(), Refusal> {
    ids.sort_unstable();
    if ids.first() == Some(&0) {
        return Err(Refusal::new("a fresh id is missing"));
    }
    if let Some(&id) = ids.iter().find(|&id| !cx.is_fresh(id.into())) {
        return Err(Refusal::of(id, "is not fresh"));
    }
    match ids.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(Refusal::of(pair[0], "is given as a fresh id twice")),
        None => Ok(()),
    }
}
