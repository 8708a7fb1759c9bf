//! A compiler that only loads a module with rspirv and writes it back.

use rspirv::{binary::Assemble, dr::load_words};
use spirv_morph::{Compiler, Rejection, Stages};

pub struct RoundTrip;

impl Compiler for RoundTrip {
    fn name(&self) -> &str {
        "rspirv"
    }

    fn version(&self) -> String {
        "0.13".into()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let words = stages.words();
        let load = || load_words(words).map_err(|error| Rejection::error(&error));
        if let Some(module) = stages.run("load", load) {
            stages.output("spv", &module.assemble());
        }
    }
}
