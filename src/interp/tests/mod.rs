//! The interpreter's tests, and what those of the Vulkan runner share with them.

mod comparing;
mod corpus;
mod entries;
mod facts;
mod inputs;
mod learning;
mod regrouping;
mod verdicts;

#[cfg(feature = "vulkan")]
pub use super::compare::judge_word;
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
        let facts = fs::read(file.with_extension("facts")).unwrap_or_default();
        let facts = crate::format::read_facts(&facts);
        let facts = Facts::from_messages(&module, &facts.unwrap()).unwrap();
        let inputs = read_inputs(&file.with_extension("inputs.json"));
        let inputs = inputs.complete(&module, &facts).unwrap_or_else(|e| panic!("{file:?}: {e}"));
        Seed { name: name(&file), module, facts, inputs }
    })
}

/// The conformance shaders and their variants, with their file names.
pub fn conformance() -> impl Iterator<Item = (String, Module)> {
    let files = ["shaders", "kinds", "long"]
        .into_iter()
        .flat_map(|folder| testing::files(&format!("tests/data/conformance/{folder}"), "spv"));
    files.map(|file| (name(&file), testing::read_module(&file)))
}

/// Compiles GLSL that may use numbers of any width.
pub fn glsl(stage: &str, source: &str) -> Module {
    let source = format!(
        "#version 460
         #extension GL_EXT_shader_explicit_arithmetic_types : enable
         #extension GL_EXT_demote_to_helper_invocation : enable
         {source}"
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    let args = ["--stdin", "--target-env", "vulkan1.1", "-S", stage, "-o", path];
    let output = testing::tool("glslangValidator", &args, source.as_bytes());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    testing::read_module(file.path())
}

/// [`super::compare`], without the counts.
pub fn compare(expected: &Outputs, actual: &Outputs) -> Comparison {
    super::compare(expected, actual).0
}

pub fn conformance_inputs() -> Inputs {
    read_inputs(&testing::path("tests/data/conformance/inputs.json"))
}

/// The defined words of the first entry point's buffer at a binding of set 0.
pub fn buffer(outputs: &Outputs, binding: u32) -> Vec<Option<u32>> {
    let place = interface::Place::Buffer(interface::Binding { set: 0, binding }, 0);
    outputs.stages[0].regions[&place].defined().collect()
}

/// Eight words, counting up from 0, for the buffer of [`testing::shader`].
fn counting() -> Inputs {
    let text = r#"{"buffers": [{"set": 0, "binding": 0, "words": [0, 1, 2, 3, 4, 5, 6, 7]}]}"#;
    Inputs::from_json(text).unwrap()
}

/// Runs a compute shader on [`counting`], as `int v[8]`. `t` tells its invocations apart.
fn compute(invocations: u32, globals: &str, body: &str) -> Result<Outputs, NoVerdict> {
    let source = format!(
        "layout(local_size_x = {invocations}) in;
         layout(binding = 0) buffer Data {{ int v[8]; }};
         {globals}
         void main() {{ int t = int(gl_LocalInvocationIndex); {body} }}"
    );
    run(&glsl("comp", &source), &counting())
}
