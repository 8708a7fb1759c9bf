//! A shader to start from, with its facts and inputs.

use super::Source;
use crate::{
    corpus,
    execute::Validation,
    facts::Facts,
    format::{self, proto::Fact},
    interp::{self, Inputs},
    ir::Module,
    transform::Shader,
};
use std::sync::{Arc, LazyLock, OnceLock};

type Slot = (&'static str, OnceLock<Arc<Seed>>);

static EMBEDDED: LazyLock<Vec<Slot>> = LazyLock::new(|| {
    corpus::SEEDS.names().into_iter().map(|name| (name, OnceLock::new())).collect()
});

/// A seed as a Case stores it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Seed {
    /// It steers the fuzzer and appears in reports, and changes no module.
    pub name: String,
    /// The `.spv` file.
    pub module: Vec<u8>,
    /// The facts about it.
    pub facts: Vec<Fact>,
    /// The text of an inputs file.
    pub inputs: String,
    /// The file that the module was made from, if it is not SPIR-V.
    pub source: Option<Source>,
}

/// A part of a seed that cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the seed's {part}: {cause}")]
pub struct SeedError {
    part: &'static str,
    cause: String,
}

impl SeedError {
    pub fn in_options(cause: String) -> SeedError {
        SeedError { part: "options", cause }
    }
}

impl Seed {
    /// A seed with complete inputs, so that it means the same whatever later releases make up.
    pub fn new(name: &str, shader: &Shader, facts: Vec<Fact>, inputs: &Inputs) -> Seed {
        Seed {
            name: name.to_owned(),
            module: shader.module().to_bytes(),
            facts,
            inputs: inputs.to_json(),
            source: None,
        }
    }

    /// [`Seed::new`], with the facts that running it shows. They hold for its inputs, which a seed
    /// never parts with.
    pub fn learning(name: &str, shader: &Shader, mut facts: Vec<Fact>, inputs: &Inputs) -> Seed {
        facts.extend(interp::learn(shader.module(), shader.analyses(), inputs, shader.facts()));
        Seed::new(name, shader, facts, inputs)
    }

    /// The seeds in `corpus/seeds/`, sorted by name. Each is run for its facts when it is first taken.
    pub fn embedded() -> impl ExactSizeIterator<Item = &'static Arc<Seed>> + Clone {
        (0..EMBEDDED.len()).map(Seed::numbered)
    }

    /// The embedded seed that any number picks.
    #[expect(clippy::expect_used, reason = "a test reads the same embedded files")]
    pub fn numbered(number: usize) -> &'static Arc<Seed> {
        let (name, seed) = &EMBEDDED[number % EMBEDDED.len()];
        seed.get_or_init(|| {
            let file = |extension| corpus::SEEDS.read(name, extension);
            let stored = Seed {
                module: file("spv").to_vec(),
                facts: format::read_facts(file("facts")).expect("a seed's facts are well formed"),
                inputs: String::from_utf8_lossy(file("inputs.json")).into_owned(),
                ..Seed::default()
            };
            let (shader, inputs) = stored.load().expect("a seed is valid");
            Arc::new(Seed::learning(name, &shader, stored.facts, &inputs))
        })
    }

    /// The embedded seed with a name.
    pub fn named(name: &str) -> Option<&'static Arc<Seed>> {
        EMBEDDED.iter().position(|(known, _)| *known == name).map(Seed::numbered)
    }

    /// Fails if spirv-val is on the `PATH` and rejects the module. `verify` is not all of it, and
    /// nobody is to blame for what happens to an invalid module.
    pub fn validate(&self) -> Result<(), SeedError> {
        let bad = |cause| SeedError { part: "module", cause };
        let module = Module::from_bytes(&self.module).map_err(|cause| bad(cause.to_string()))?;
        Validation::admit(&module).map_err(bad)
    }

    /// Reads a Case's other inputs, given the loaded seed and its own inputs.
    pub fn other_inputs(text: &str, seed: &Shader, own: &Inputs) -> Result<Inputs, SeedError> {
        let bad =
            |cause: &dyn ToString| SeedError { part: "other inputs", cause: cause.to_string() };
        let read =
            Inputs::from_json(text).and_then(|it| it.complete(seed.module(), &Facts::default()));
        match read.map_err(|cause| bad(&cause))? {
            other if other.specialises_like(own) => Ok(other),
            _ => Err(bad(&"they have other specialisation constants")),
        }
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
