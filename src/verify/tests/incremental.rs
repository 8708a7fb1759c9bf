//! Holds the [`Verifier`] against the full check, on walks of random edits through valid modules.

use super::{
    mutants::{Dice, is_movable, mutate, rounds},
    *,
};
use crate::ir::Function;
use rand_pcg::{Pcg64, rand_core::SeedableRng};

/// The edits that [`mutate`] lacks: those that add, and those of literals, globals and functions.
fn mutate_otherwise(module: &mut Module, dice: &mut Dice) -> Option<()> {
    let part = dice.below(4);
    let inst = dice.pick(module.insts().filter(|inst| match part {
        0 => inst.section() == Some(Section::Globals),
        1 => inst.block().is_none(),
        _ => true,
    }))?;
    let handle = inst.handle();
    let is_alike = |other: &Inst<'_>| {
        other.section() == inst.section() && other.block().is_some() == inst.block().is_some()
    };
    let anchor = dice.pick(module.insts().filter(is_movable).filter(is_alike))?.handle();
    let other = dice.pick(module.insts().filter(|other| other.op() == inst.op()))?.get().clone();
    let (function, second) = (dice.pick(module.functions())?, dice.pick(module.functions())?);
    match dice.below(10) {
        0 | 1 if is_movable(&inst) => {
            let mut copy = inst.get().clone();
            if copy.id() != Id::NONE && dice.below(8) > 0 {
                copy.set_id(module.bound());
            }
            module.edit().insert_before([handle, anchor][dice.below(2)], copy);
        }
        2 if is_movable(&inst) && anchor != handle => module.edit().move_before(handle, anchor),
        3 if is_movable(&inst) || inst.op() == Op::FunctionParameter => module.edit().erase(handle),
        4 if inst.op() != Op::Label => {
            let id = inst.id();
            module.edit().replace(handle, other);
            module.edit().update(handle, |inst| inst.set_id(id));
        }
        5 => {
            let is_literal = |&slot: &usize| matches!(inst.operands[slot], Operand::Literal(_));
            let (slot, word) =
                (dice.pick((0..inst.operands.len()).filter(is_literal))?, dice.below(13));
            module
                .edit()
                .update(handle, |inst| inst.operands[slot] = Operand::Literal(word as u32));
        }
        6 => {
            let operand = dice.pick(inst.id_operands())?;
            let (operand, id) = (operand.handle(), other.id_at(operand.slot).some()?);
            module.edit().set_operand(operand, id);
        }
        7 => {
            let (a, b) = (function.handle(), second.handle());
            match dice.below(4) {
                0 => module.edit().erase_function(a),
                _ => module.edit().swap_functions(a, b),
            }
        }
        8 => {
            let (block, label) =
                (inst.block().filter(|_| is_movable(&inst))?.handle(), module.bound());
            module.edit().split_block(block, handle, label);
        }
        _ => {
            let call =
                Instruction::value(Op::FunctionCall, function.def().type_id(), module.bound());
            let (call, anchor) = (call.ids([function]), second.entry()?.end().handle());
            module.edit().insert_before(anchor, call);
        }
    }
    Some(())
}

/// A module with what follows it, cloned together as a `Shader` clones them.
#[derive(Clone)]
struct Followed(Module, Analyses, Verifier);

impl Followed {
    fn new(module: Module) -> Followed {
        let analyses = Analyses::default();
        let verifier = Verifier::new(&module, &analyses, Options::default()).unwrap();
        Followed(module, analyses, verifier)
    }

    fn passes_in_part(&self) -> bool {
        self.2.clone().passes_in_part(&self.0, &self.1)
    }

    fn verify(&mut self) -> Result<(), Invalid> {
        self.2.verify(&self.0, &self.1)
    }
}

#[test]
fn edits_get_the_verdict_of_the_full_check() {
    let folders = ["corpus/seeds", "tests/data/ordinary", "tests/data/conformance/kinds"];
    let files: Vec<_> = folders.iter().map(|folder| files(folder, "spv")).collect();
    let (mut valid, mut invalid, mut in_part) = (0, 0, 0);
    for seed in rounds(60) {
        let mut dice = Dice(Pcg64::seed_from_u64(seed));
        let file = dice.pick(files[seed as usize % files.len()].iter()).unwrap();
        let mut current = Followed::new(read_module(file));
        for step in 0..if current.0.size() < 3000 { 50 } else { 0 } {
            let mut next = current.clone();
            for _ in 0..=dice.below(5) / 4 {
                let edit = [mutate, mutate_otherwise][dice.below(2)];
                _ = (0..20).find_map(|_| edit(&mut next.0, &mut dice));
            }
            in_part += u32::from(next.passes_in_part());
            let (ours, full) = (next.verify(), verify_edited(&next.0, &next.1, Options::default()));
            assert_eq!(ours, full, "seed {seed}, step {step}: {}", file.display());
            if ours.is_ok() {
                (current, valid) = (next, valid + 1);
            } else {
                // A failure is not forgotten.
                assert_eq!(next.verify(), full);
                invalid += 1;
            }
        }
    }
    println!("{valid} valid, of which {in_part} without the full check; {invalid} invalid");
    assert!(in_part > valid * 3 / 4 && valid > invalid / 10 && invalid > valid / 10);
}

/// Edits whose harm shows only in something that they did not touch.
#[test]
fn distant_effects_are_found() {
    const BUFFERS: &str = "OpDecorate %r Block | OpMemberDecorate %r 0 Offset 0 | OpDecorate %w BufferBlock
        OpMemberDecorate %w 0 Offset 0 | OpDecorate %ro DescriptorSet 1 | OpDecorate %ro Binding 0
        OpDecorate %rw DescriptorSet 1 | OpDecorate %rw Binding 1 | %r = OpTypeStruct %int | %w = OpTypeStruct %int
        %pr = OpTypePointer Uniform %r | %pw = OpTypePointer Uniform %w | %p = OpTypePointer Uniform %int
        %ro = OpVariable %pr Uniform | %rw = OpVariable %pw Uniform";
    let names = Names::default();
    let body = "%a = OpAccessChain %p %rw %int_0 | %b = OpCopyObject %p %a | %c = OpCopyObject %p %b
        OpStore %c %int_1 | %x = OpUndef %int | OpReturn | OpFunctionEnd
        %f = OpFunction %void None %fn | %f0 = OpLabel | OpReturn | %dead = OpLabel | %y = OpCopyObject %int %x";
    let start = Followed::new(names.assemble(&text(BUFFERS, body)));
    let rule_after = |edit: &dyn Fn(&mut Module)| {
        let mut edited = start.clone();
        edit(&mut edited.0);
        edited.verify().unwrap_err().rule
    };
    let def = |name| start.0.def(names.id(name)).unwrap();
    let [main, f] = ["main", "f"].map(|name| def(name).function().map(Function::handle).unwrap());
    let base = def("a").operand(0).handle();
    assert_eq!(rule_after(&|m| m.edit().set_operand(base, names.id("ro"))), Rule::ReadOnly);
    assert_eq!(rule_after(&|m| m.edit().swap_functions(main, f)), Rule::ForwardReference);
    assert_eq!(rule_after(&|m| m.edit().erase_annotations(names.id("rw"))), Rule::Resource);
    let (first, int) = (def("a").handle(), names.id("int"));
    let twice = Instruction::value(Op::Undef, int, names.id("x"));
    assert_eq!(rule_after(&|m| _ = m.edit().insert_before(first, twice.clone())), Rule::StaleIndex);
}

#[test]
fn more_edits_than_the_journal_holds_are_all_checked() {
    let mut followed = Followed::new(assemble("", ""));
    let end = followed.0.functions().next().unwrap().entry().unwrap().end().handle();
    followed.0.edit().insert_before(end, Instruction::store(900, 901));
    for _ in 0..1000 {
        followed.0.edit().insert_before(end, Instruction::new(Op::Nop));
    }
    assert!(followed.0.touched_since(Default::default()).is_none());
    assert_eq!(followed.verify().unwrap_err().rule, Rule::UndefinedId);
}
