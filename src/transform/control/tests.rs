//! Proposers pick sites that suit them. These tests try most of this family at random blocks of awkward
//! graphs, so that only the preconditions keep the module valid.

use crate::{
    format::proto::transformation_add_synonym::SynonymType,
    testing::spirv_val,
    transform::{Choices, FreshIds, Rules, fixture::Fixture, prelude::*},
    verify::{NESTING_DEPTH, tests::flow},
};
use std::collections::BTreeSet;

const GRAPHS: [&str; 5] = [
    "h loop:m:c s; s switch:n d a b; a if:o x o; x c; o b; b m n; d n; n c; c if:e f e; f e; e h m; m",
    "h if:m a l; a if:n x y; x; y; n m; l loop:o:c i; i loop:p:i i p; p q o; q c; c l; o m; m",
    "h switch:m d a b c; a d; d b; b switch:n x y; x n; y; n c; c loop:o:e o; e c; o m; m",
    "h loop:m:c b; b if:n t n; t u; u n v; v m; n c; c loop:e:f g; g f e; f c; e h; m; z t",
    "h if:l a b; a j; b j; j k; k l; l loop:m:c p; p if:q r s; r c; s m; q c; c l; m; z j",
];

fn any_message(t: &Fixture, dice: &Choices, fresh: impl Fn() -> u32) -> Message {
    let function = t.shader.module().functions().next().unwrap();
    let block = dice.pick(function.blocks()).unwrap();
    let near = std::iter::successors(Some(block), |b| dice.pick(b.successors()).ok());
    let other = near.take(1 + dice.below(5)).last().unwrap();
    let (a, b, truth) = (block.id().get(), other.id().get(), t.id("true"));
    let values = function.insts().filter(|inst| inst.type_id().get() == t.id("int"));
    let value = dice.pick(values).map_or(t.id("int_1"), |value| value.id().get());
    let phi_id = vec![value; dice.below(2) * 20];
    match dice.below(13) {
        0 => AddDeadBlock { fresh_id: fresh(), existing_block: a, condition_value: true }.into(),
        1 => {
            AddDeadBreak { from_block: a, to_block: b, break_condition_value: true, phi_id }.into()
        }
        2 => AddDeadContinue { from_block: a, continue_condition_value: true, phi_id }.into(),
        3 => {
            let phi_id = block.phis().map(|_| fresh()).collect();
            AddLoopPreheader { loop_header_block: a, fresh_id: fresh(), phi_id }.into()
        }
        4 => DuplicateRegionWithSelection {
            new_entry_fresh_id: fresh(),
            condition_id: truth,
            merge_label_fresh_id: fresh(),
            entry_block_id: a,
            exit_block_id: b,
            ..Default::default()
        }
        .into(),
        5 => {
            let true_branch_first = dice.chance(50);
            FlattenConditionalBranch { header_block_id: a, true_branch_first, ..Default::default() }
                .into()
        }
        6 | 7 => MergeBlocks { block_id: a }.into(),
        8 => MoveBlockDown { block_id: a }.into(),
        9 => {
            let opcode = Op::Return as u32;
            ReplaceBranchFromDeadBlockWithExit { block_id: a, opcode, return_value_id: 0 }.into()
        }
        10 => WrapRegionInSelection {
            region_entry_block_id: a,
            region_exit_block_id: b,
            branch_condition: false,
        }
        .into(),
        11 if dice.chance(50) => {
            let instruction_to_split_before = dice.pick(block.insts()).unwrap().describe();
            SplitBlock { instruction_to_split_before, fresh_id: fresh() }.into()
        }
        _ => AddSynonym {
            result_id: if dice.chance(25) { t.id("int_1") } else { value },
            synonym_type: SynonymType::CopyObject.into(),
            synonym_fresh_id: fresh(),
            insert_before: block.end().describe(),
        }
        .into(),
    }
}

#[test]
fn any_message_on_any_blocks_leaves_the_graph_valid() {
    let rounds = std::env::var("SPIRV_MORPH_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap());
    let graphs = GRAPHS.map(|graph| Fixture::new("", &(flow(graph) + "\nOpReturn")));
    let mut graphs = graphs.map(|t| t.knowing("irrelevant false"));
    let mut applied = BTreeSet::new();
    for seed in 0..rounds {
        let (t, dice) = (&mut graphs[seed % GRAPHS.len()], Choices::new(seed as u64));
        let original = t.shader.clone();
        let mut ids = FreshIds::above(original.module(), []);
        for _ in 0..400 {
            let mut message = any_message(t, &dice, || ids.draw(t.shader.module()));
            // Validity must not depend on whether a fact is true.
            if let Message::ReplaceBranchFromDeadBlockWithExit(exit) = &message
                && dice.chance(25)
            {
                t.shader.tamper(|_, facts| facts.add_dead(exit.block_id));
            }
            if t.shader.apply(&mut message, Rules::Lenient, &mut ids).is_ok() {
                let module = t.shader.module();
                assert_eq!(t.shader.verify(), Ok(()), "seed {seed}: {message:?}\n{module:?}");
                applied.insert(message.name());
            }
        }
        assert_eq!(spirv_val(t.shader.module()), Ok(()), "seed {seed}");
        t.shader = original;
    }
    assert_eq!(applied.len(), 12, "{applied:?}");
}

#[test]
fn no_selection_passes_the_nesting_limit() {
    let headers = (0..NESTING_DEPTH).map(|n| format!("h{n} if:m{n} h{} m{n};", n + 1));
    let innermost = format!("h{NESTING_DEPTH} a; a b; b;");
    let merges = (0..NESTING_DEPTH).rev().map(|n| format!("m{n};"));
    let graph: String = headers.chain([innermost]).chain(merges).collect();
    let t = Fixture::new("", &(flow(graph.trim_end_matches(';')) + "\nOpReturn"));
    let add =
        AddDeadBlock { fresh_id: t.id("new"), existing_block: t.id("a"), condition_value: true };
    t.refuses(add, "nest too deep");
}
