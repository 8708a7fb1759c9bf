//! Random changes to valid modules. `VERIFY_MUTANTS=N` multiplies their number by N.

use super::*;
use crate::ir::{Block, Function, Inst};
use rand_pcg::{
    Pcg64,
    rand_core::{Rng, SeedableRng},
};

/// Parts of spirv-val's messages for what `docs/verify.md` leaves to it.
const LEFT_TO_SPIRV_VAL: &[&str] = &[
    "with a location",
    "BuiltIn",
    "fp8",
    "NonSemantic.Shader.DebugInfo",
    // It crashes on some debug instructions whose operands are of the wrong kind.
    "std::out_of_range",
];

pub(super) struct Dice(pub Pcg64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    pub fn pick<T>(&mut self, from: impl Iterator<Item = T>) -> Option<T> {
        let mut all: Vec<_> = from.collect();
        (!all.is_empty()).then(|| all.swap_remove(self.below(all.len())))
    }
}

pub(super) fn rounds(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("VERIFY_MUTANTS").map_or(1, |factor| factor.parse().unwrap())
}

fn originals() -> Vec<Module> {
    let folders = ["corpus/seeds", "tests/data/ordinary", "tests/data/conformance/shaders"];
    let all = folders.into_iter().flat_map(|folder| files(folder, "spv")).map(|f| read_module(&f));
    // A few need flags of their own, or make spirv-val slow.
    all.filter(|module| module.bound() < 100_000 && spirv_val(module).is_ok()).collect()
}

pub(super) fn is_movable(inst: &Inst<'_>) -> bool {
    !matches!(inst.op(), Op::Label | Op::Function | Op::FunctionParameter | Op::FunctionEnd)
}

pub(super) fn mutate(module: &mut Module, dice: &mut Dice) -> Option<()> {
    let code = || module.functions().flat_map(Function::insts);
    let inst = match dice.below(4) {
        0 => dice.pick(module.insts().filter(is_movable))?,
        _ => dice.pick(code())?,
    };
    let (handle, block) = (inst.handle(), dice.pick(code())?.block()?);
    let sibling = dice.pick(block.function().blocks())?;
    match dice.below(8) {
        kind @ 0..=2 => {
            let operand = dice.pick(inst.id_operands())?;
            // An id of the same kind gets past the first rules.
            let kind_of =
                |def: Inst<'_>| (def.type_id(), def.op().is_type(), def.op() == Op::Label);
            let old = kind_of(operand.def()?);
            let others = module
                .insts()
                .filter(|&def| def.id() != Id::NONE && (kind == 0 || kind_of(def) == old));
            let (slot, new) = (operand.slot, dice.pick(others)?.id());
            module.edit().update(handle, |inst| inst.operands[slot] = Operand::Id(new));
        }
        3 => {
            inst.type_id().some()?;
            let ty = dice.pick(module.globals().filter_map(Inst::as_type))?.id();
            module.edit().update(handle, |inst| inst.set_type(ty));
        }
        4 => drop(module.edit().remove(handle)),
        5 => {
            let anchor =
                dice.pick(inst.function()?.insts().filter(|&other| other != inst))?.handle();
            module.edit().move_before(handle, anchor);
        }
        6 if block != sibling => {
            let (moved, anchor) = (block.handle(), sibling.handle());
            match dice.below(3) {
                0 => drop(module.edit().remove_block(moved)),
                _ => module.edit().move_block_after(moved, anchor),
            }
        }
        _ => {
            let old = dice.pick(block.terminator().get().targets())?;
            let (from, new) = (block.handle(), sibling.id());
            module.edit().redirect_edge(from, old, new);
        }
    }
    Some(())
}

#[derive(Debug, Default)]
struct Tally {
    valid: u32,
    invalid: u32,
    left: u32,
    disagreements: Vec<String>,
}

impl Tally {
    fn judge(&mut self, module: &Module, label: impl std::fmt::Display) {
        let ours = verify(module, &Analyses::default(), Options::default());
        match (&ours, spirv_val(module)) {
            (Ok(()), Ok(())) => self.valid += 1,
            (Err(_), Err(_)) => self.invalid += 1,
            (Ok(()), Err(said)) if LEFT_TO_SPIRV_VAL.iter().any(|part| said.contains(part)) => {
                self.left += 1
            }
            (_, theirs) => self.disagreements.push(format!("{ours:?}, but {theirs:?}: {label}")),
        }
    }

    fn finish(self) {
        let Tally { valid, invalid, left, disagreements } = self;
        println!("{valid} valid, {invalid} invalid, {left} left to spirv-val");
        assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
        assert!(valid > invalid / 20 && invalid > valid / 20, "the mutants test one side only");
    }
}

#[test]
fn mutants_get_the_verdict_of_spirv_val() {
    let (originals, mut tally) = (originals(), Tally::default());
    for seed in rounds(400) {
        let mut dice = Dice(Pcg64::seed_from_u64(seed));
        let mut module = originals[dice.below(originals.len())].clone();
        while mutate(&mut module, &mut dice).is_none() {}
        tally.judge(&module, seed);
    }
    tally.finish();
}

/// Without values and phis, only the rules of control flow can object to a changed edge.
#[test]
fn rewired_graphs_get_the_verdict_of_spirv_val() {
    let graphs = [
        "h loop:m:c s; s switch:n d a b; a if:o x o; x c; o b; b m n; d n; n c; c if:e f e; f e; e h m; m",
        "h if:m a l; a if:n x y; x; y; n m; l loop:o:c i; i loop:p:i i p; p q o; q c; c l; o m; m",
        "h switch:m d a b c; a d; d b; b switch:n x y; x n; y; n c; c loop:o:e o; e c; o m; m",
    ];
    let originals = graphs.map(|graph| assemble("", &flow(graph)));
    let (mut current, mut tally) = (originals.clone(), Tally::default());
    for seed in rounds(200) {
        let mut dice = Dice(Pcg64::seed_from_u64(seed));
        let which = dice.below(current.len());
        let mut module = if seed % 50 < 10 { &originals } else { &current }[which].clone();
        let function = module.functions().next().unwrap();
        let is_label = |operand: &crate::ir::Use<'_>| operand.def().unwrap().op() == Op::Label;
        let edges = function.insts().skip(1).flat_map(Inst::id_operands).filter(is_label);
        let edge = dice.pick(edges).unwrap().handle();
        let target = dice.pick(function.blocks().skip(1).map(Block::id)).unwrap();
        module.edit().set_operand(edge, target);
        tally.judge(
            &module,
            format_args!(
                "{seed} {:?}",
                module.functions().flat_map(Function::all_insts).collect::<Vec<_>>()
            ),
        );
        // A walk through valid graphs reaches shapes that no compiler emits.
        if verdict(&module).is_ok() {
            current[which] = module;
        }
    }
    tally.finish();
}

#[test]
fn damaged_words_get_a_verdict() {
    let originals: Vec<_> = originals().iter().map(Module::to_words).collect();
    let (mut valid, mut invalid) = (0, 0);
    for seed in rounds(2000) {
        let mut dice = Dice(Pcg64::seed_from_u64(seed));
        let mut words = originals[dice.below(originals.len())].clone();
        for _ in 0..=dice.below(3) {
            let at = dice.below(words.len());
            words[at] = match dice.below(5) {
                0 => words[at] ^ 1 << dice.below(32),
                1 => words[dice.below(words.len())],
                2 => words[at] & !0xffff | dice.below(404) as u32,
                3 => [0, 1, u32::MAX, 1 << 31][dice.below(4)],
                _ => words[at].wrapping_add(dice.below(9) as u32).wrapping_sub(4),
            };
        }
        let Ok(module) = Module::from_words(&words) else { continue };
        match verify(&module, &Analyses::default(), Options::default()) {
            Ok(()) => valid += 1,
            Err(_) => invalid += 1,
        }
    }
    println!("{valid} valid, {invalid} invalid");
    assert!(valid > 0 && invalid > valid);
}
