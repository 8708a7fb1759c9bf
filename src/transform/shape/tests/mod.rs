//! Tests of the family. Ids that a message leaves to be filled in start at 1000.

mod composites;
mod lanes;
mod matrices;
mod memory;

use crate::{
    interp::{self, Inputs, Outputs},
    ir::Module,
    transform::{fixture::Fixture, prelude::*},
};

fn run(module: &Module) -> Outputs {
    let inputs = Inputs::default().complete(module, &Default::default()).unwrap();
    interp::run(module, &inputs).unwrap()
}

/// The words of the buffer after a run, or none for one that is undefined.
fn results(module: &Module) -> Vec<Option<u32>> {
    let outputs = run(module);
    outputs.stages[0].regions.values().flat_map(|region| region.defined()).collect()
}

/// Applies a message, and checks that the buffer ends up with the same bits.
#[track_caller]
fn apply_alike(t: &mut Fixture, message: impl Into<Message>) {
    let before = results(t.shader.module());
    t.apply(message);
    assert_eq!(results(t.shader.module()), before);
}

/// The first operand of the instruction that defines a name.
fn first_operand(t: &Fixture, name: &str) -> Option<IdUseDescriptor> {
    t.operand(t.at(name), 0)
}

/// A subscript written as `"constant"` or `"source&constant"`.
fn subscript(t: &Fixture, text: &str) -> Subscript {
    let (source, constant) = text.split_once('&').map_or((0, text), |(a, b)| (t.id(a), b));
    Subscript { constant_id: t.id(constant), source_id: source }
}
