//! The interpreter's tests, and what those of the Vulkan runner share with them.

mod corpus;

use super::*;
use crate::testing;
use std::{fs, path::Path};

/// A seed with its facts and its completed inputs.
pub struct Seed {
    pub name: String,
    pub module: Module,
    pub facts: Facts,
    pub inputs: Inputs,
}

pub fn name(file: &Path) -> String {
    file.file_stem().unwrap().to_string_lossy().into_owned()
}

pub fn read_inputs(file: &Path) -> Inputs {
    Inputs::from_json(&fs::read_to_string(file).unwrap()).unwrap()
}

pub fn seeds() -> impl Iterator<Item = Seed> {
    testing::files("corpus/seeds", "spv").into_iter().map(|file| {
        let module = testing::read_module(&file);
        let facts = crate::format::read_facts(&fs::read(file.with_extension("facts")).unwrap());
        let facts = Facts::from_messages(&module, &facts.unwrap()).unwrap();
        let inputs = read_inputs(&file.with_extension("inputs.json"));
        let inputs = inputs.complete(&module, &facts).unwrap_or_else(|e| panic!("{file:?}: {e}"));
        Seed { name: name(&file), module, facts, inputs }
    })
}

/// The conformance shaders and their variants that are compute shaders, with their file names.
pub fn conformance_compute() -> impl Iterator<Item = (String, Module)> {
    let files = ["shaders", "kinds", "long"]
        .into_iter()
        .flat_map(|folder| testing::files(&format!("tests/data/conformance/{folder}"), "spv"));
    files.map(|file| (name(&file), testing::read_module(&file))).filter(|(_, module)| {
        module.entry_points().all(|entry| entry.model() == Some(spirv::ExecutionModel::GLCompute))
    })
}

pub fn conformance_inputs() -> Inputs {
    read_inputs(&testing::path("tests/data/conformance/inputs.json"))
}

/// The defined words of the first entry point's buffer at a binding of set 0.
pub fn buffer(outputs: &Outputs, binding: u32) -> Vec<Option<u32>> {
    let place = interface::Place::Buffer(interface::Binding { set: 0, binding });
    outputs.stages[0].regions[&place].words.iter().map(|word| word.defined()).collect()
}
