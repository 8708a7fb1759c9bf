//! A shader to start from, with its facts and inputs.

use crate::{
    corpus,
    facts::Facts,
    format::{self, proto::Fact},
    interp::{self, Inputs},
    ir::Module,
    transform::Shader,
};
use std::sync::{Arc, LazyLock};

/// A seed as a Case stores it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Seed {
    /// For people only.
    pub name: String,
    /// The `.spv` file.
    pub module: Vec<u8>,
    /// The facts about it.
    pub facts: Vec<Fact>,
    /// The text of an inputs file.
    pub inputs: String,
}

/// A part of a seed that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("the seed's {part}: {cause}")]
pub struct SeedError {
    part: &'static str,
    cause: String,
}

impl Seed {
    /// A seed with complete inputs, so that it means the same whatever later releases make up.
    pub fn new(name: &str, shader: &Shader, facts: Vec<Fact>, inputs: &Inputs) -> Seed {
        Seed {
            name: name.to_owned(),
            module: shader.module().to_bytes(),
            facts,
            inputs: inputs.to_json(),
        }
    }

    /// The same seed with the facts that running it shows. They hold for its inputs, which a seed
    /// never parts with.
    pub fn with_learned_facts(mut self) -> Result<Seed, SeedError> {
        let (shader, inputs) = self.load()?;
        self.facts.extend(interp::learn(
            shader.module(),
            shader.analyses(),
            &inputs,
            shader.facts(),
        ));
        Ok(Seed { inputs: inputs.to_json(), ..self })
    }

    /// The seeds in `corpus/seeds/`, sorted by name, with learned facts.
    #[expect(clippy::expect_used, reason = "a test reads the same embedded files")]
    pub fn embedded() -> &'static [Arc<Seed>] {
        static SEEDS: LazyLock<Vec<Arc<Seed>>> = LazyLock::new(|| {
            let seed = |name: &str| Seed {
                name: name.to_owned(),
                module: corpus::SEEDS.read(name, "spv").to_vec(),
                facts: format::read_facts(corpus::SEEDS.read(name, "facts"))
                    .expect("a seed's facts are well formed"),
                inputs: String::from_utf8_lossy(corpus::SEEDS.read(name, "inputs.json"))
                    .into_owned(),
            };
            let learned = |name| seed(name).with_learned_facts().expect("a seed is valid");
            corpus::SEEDS.names().into_iter().map(learned).map(Arc::new).collect()
        });
        &SEEDS
    }

    /// The verified shader, and its complete inputs.
    pub fn load(&self) -> Result<(Shader, Inputs), SeedError> {
        fn bad<E: ToString>(part: &'static str) -> impl FnOnce(E) -> SeedError {
            move |cause| SeedError { part, cause: cause.to_string() }
        }
        let module = Module::from_bytes(&self.module).map_err(bad("module"))?;
        let shader = Shader::new(module, Default::default()).map_err(bad("module"))?;
        let facts = Facts::from_messages(shader.module(), &self.facts).map_err(bad("facts"))?;
        let inputs = Inputs::from_json(&self.inputs)
            .and_then(|inputs| inputs.complete(shader.module(), &facts));
        Ok((shader.with_facts(facts), inputs.map_err(bad("inputs"))?))
    }
}
