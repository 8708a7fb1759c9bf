//! Which traits of a reduced module are likely its bug, and which only carry it.
//!
//! Reduction leaves the instructions that go wrong, and the carriers that it takes to show their
//! result. Carriers differ from seed to seed, but are mostly everyday opcodes, so a bug is told by
//! its rarest traits. The likeliest of those are its suspects: the shapes (traits in lower case, such
//! as `single-block loop`), or else the rare opcodes that use no other's result, since carriers come
//! after the fault. The limit: two bugs with one signature get one report if a suspect of one is
//! needed to show the other.

use crate::{
    ir::{Function, IdSet, Module},
    known::Traits,
    reduce::{Rarity, rarity},
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The rare opcodes whose operands come from no other rare opcode.
fn first_rare_opcodes(module: &Module) -> BTreeSet<String> {
    let (mut first, mut downstream) = (BTreeSet::new(), IdSet::default());
    for inst in module.functions().flat_map(Function::insts) {
        let is_downstream = inst.operand_ids().any(|id| downstream.contains(&id));
        let rare = Some(inst.name()).filter(|name| rarity(name) == Rarity::Rare);
        if is_downstream || rare.is_some() {
            downstream.insert(inst.id());
        }
        first.extend(rare.filter(|_| !is_downstream));
    }
    first
}

/// What the reduced modules of one bug have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    traits: BTreeSet<String>,
    suspects: BTreeSet<String>,
    /// The first rare opcodes, which are the suspects only where there is no shape.
    #[serde(default)]
    opcodes: BTreeSet<String>,
}

/// Operations that a compiler handles in one place, as they differ in signedness or direction alone.
const FAMILIES: &[&[&str]] = &[
    &["SMin", "SMax", "SClamp", "UMin", "UMax", "UClamp"],
    &["FMin", "FMax", "FClamp"],
    &["NMin", "NMax", "NClamp"],
    &["OpConvertSToF", "OpConvertUToF"],
    &["OpConvertFToS", "OpConvertFToU"],
    &["OpSConvert", "OpUConvert"],
    &["OpBitwiseAnd", "OpBitwiseOr", "OpBitwiseXor"],
];

impl Cause {
    /// From the traits that the reduced module shares with the variant that it came from.
    pub(super) fn of(reduced: &Module, variant: &Traits) -> Cause {
        let traits = Traits::of(reduced, &Default::default());
        let traits = traits.iter().filter(|name| variant.contains(name)).map(str::to_owned);
        let cause = Cause { traits: traits.collect(), ..Cause::default() };
        let shapes =
            cause.traits().filter(|name| cause.is_rare() && name.starts_with(char::is_lowercase));
        let shapes: BTreeSet<_> = shapes.map(str::to_owned).collect();
        let opcodes = first_rare_opcodes(reduced);
        Cause {
            suspects: if shapes.is_empty() { opcodes.clone() } else { shapes },
            opcodes,
            ..cause
        }
    }

    /// For a fault of ours, which has no reduced module: the guilty kind of transformation.
    pub(super) fn guilty(transformation: &str) -> Cause {
        Cause { traits: [transformation.to_owned()].into(), ..Cause::default() }
    }

    pub(super) fn is_rare(&self) -> bool {
        self.rarity() == Rarity::Rare
    }

    fn rarity(&self) -> Rarity {
        self.traits.iter().map(|name| rarity(Traits::subject(name))).max().unwrap_or_default()
    }

    /// The rarest traits.
    pub(super) fn traits(&self) -> impl Iterator<Item = &str> {
        let rarest = self.rarity();
        self.traits
            .iter()
            .map(String::as_str)
            .filter(move |name| rarity(Traits::subject(name)) == rarest)
    }

    /// The opcodes and shapes of [`Cause::traits`].
    fn subjects(&self) -> BTreeSet<&str> {
        self.traits().map(Traits::subject).collect()
    }

    /// The subjects that are the most likely to be the bug.
    pub(super) fn suspects(&self) -> BTreeSet<&str> {
        let (suspects, others): (BTreeSet<_>, _) =
            self.subjects().into_iter().partition(|&name| self.suspects.contains(name));
        if suspects.is_empty() { others } else { suspects }
    }

    /// What a title names: the opcodes before the shapes, and nothing that nearly every module has.
    pub(super) fn named(&self) -> impl Iterator<Item = &str> {
        let opcodes = BTreeSet::from_iter(
            self.subjects().into_iter().filter(|it| self.opcodes.contains(*it)),
        );
        let others = Vec::from_iter(self.suspects().difference(&opcodes).copied());
        opcodes.into_iter().chain(others).filter(|name| rarity(name) != Rarity::Plumbing)
    }

    /// Whether both name one rare construct, or two of one family.
    pub(super) fn is_akin(&self, other: &Cause) -> bool {
        let is_kin = |ours: &str, theirs: &str| {
            ours == theirs || FAMILIES.iter().any(|it| it.contains(&ours) && it.contains(&theirs))
        };
        let is_specific =
            |name: &&str| rarity(name) != Rarity::Everyday || FAMILIES.concat().contains(name);
        self.named()
            .filter(is_specific)
            .any(|ours| other.named().any(|theirs| is_kin(ours, theirs)))
    }

    /// Whether two failures with one signature are likely one bug. A message says a lot, so only
    /// rare traits speak against it; for a wrong result, traits must speak for it.
    pub(super) fn is_like(&self, other: &Cause, has_message: bool) -> bool {
        let (ours, theirs) = (self.subjects(), other.subjects());
        match (self.is_rare(), other.is_rare()) {
            (true, true) => {
                !self.suspects().is_disjoint(&theirs) || !other.suspects().is_disjoint(&ours)
            }
            _ if has_message => true,
            (false, false) => ours.is_subset(&theirs) || theirs.is_subset(&ours),
            _ => false,
        }
    }

    /// Forgets what another module of the same bug does without.
    pub(super) fn narrow(&mut self, other: &Cause) {
        self.traits.retain(|name| other.traits.contains(name));
        self.suspects.extend(other.suspects.iter().cloned());
        self.opcodes.extend(other.opcodes.iter().cloned());
    }
}
