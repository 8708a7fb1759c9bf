//! The input that corpus files and artifacts hold: a whole seed and concrete transformations.
//!
//! The file is [`MAGIC`], the format version and a CRC-32 of the rest (both 32-bit little-endian),
//! and then the message `Case` of `proto/case.proto`.

mod input;
mod options;
mod pin;
mod plan;
mod seed;
mod source;

pub use input::{Form, Input};
pub use options::{OptionSpec, Options, PASSES};
pub use pin::{Draft, Pinned, Pinner};
pub use plan::{MAX_STEPS, Plan, Proposal};
pub use seed::{Seed, SeedError};
pub use source::{Source, SourceKind};

use crate::format::{
    self,
    proto::{Message, case as wire},
};
use prost::Message as _;
use std::sync::Arc;

/// Its second byte is even, so the mutator never writes a Plan that starts with it.
pub const MAGIC: &[u8; 8] = b"SPVMORPH";

/// The newest format. A Case is written in the oldest that holds it.
const VERSION: u32 = 2;

/// A seed and the steps that were applied to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// What the steps start from.
    pub seed: Arc<Seed>,
    /// The oracles run after each.
    pub steps: Vec<Step>,
    /// A last step whose proposer panicked.
    pub unresolved: Option<Proposal>,
    /// The text of other inputs than the seed's, which the last variant runs on too.
    pub other_inputs: Option<String>,
    /// What the compiler is set to, for the seed and every step.
    pub options: Options,
}

/// The transformations that one run of a pass gave.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The name of its pass. It steers the fuzzer, and changes no module.
    pub pass: String,
    /// In order.
    pub transformations: Vec<Message>,
}

impl Step {
    /// What tells it from other steps.
    pub fn to_bytes(&self) -> Vec<u8> {
        format::sequence_to_bytes(&self.transformations)
    }
}

/// Why bytes that start like a Case are none.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CaseError {
    /// Byte-level damage must never pass for a compiler bug.
    #[error(
        "the Case is damaged or cut short: its checksum does not match (is libFuzzer's -max_len below its size?)"
    )]
    Damaged,
    /// It may mean something that this version would misread.
    #[error(
        "the Case has format version {0}, but this spirv-morph reads up to version {VERSION}; use a newer one"
    )]
    Newer(u32),
    /// The checksum is right, but what it covers is not.
    #[error("the Case cannot be read: {0}")]
    Malformed(String),
}

impl Case {
    /// A Case with no steps.
    pub fn of(seed: Arc<Seed>) -> Case {
        Case {
            seed,
            steps: Vec::new(),
            unresolved: None,
            other_inputs: None,
            options: Options::default(),
        }
    }

    /// The name and the contents of a seed's file in a corpus. The checksum keeps two shaders of one
    /// name apart, in this run and in later ones.
    pub fn corpus_file(seed: &Arc<Seed>) -> (String, Vec<u8>) {
        let bytes = Case::of(seed.clone()).to_bytes();
        (format!("{}-{:08x}.case", seed.name, crc32fast::hash(&bytes)), bytes)
    }

    /// Every transformation, in order.
    pub fn transformations(&self) -> impl Iterator<Item = &Message> {
        self.steps.iter().flat_map(|step| &step.transformations)
    }

    /// The text of the inputs that its last variant is meant for.
    pub fn variant_inputs(&self) -> &str {
        self.other_inputs.as_deref().unwrap_or(&self.seed.inputs)
    }

    /// The file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Seed { name, module, facts, inputs, source } = Seed::clone(&self.seed);
        let step = |step: &Step| wire::Step {
            pass: step.pass.clone(),
            transformation: format::wrap_messages(&step.transformations),
        };
        let option = |(name, value): (&str, &str)| wire::CompilerOption {
            name: name.to_owned(),
            value: value.to_owned(),
        };
        let is_plain = self.other_inputs.is_none() && self.options.is_empty() && source.is_none();
        let payload = wire::Case {
            seed_name: name,
            module,
            fact: facts,
            inputs,
            step: self.steps.iter().map(step).collect(),
            unresolved: self
                .unresolved
                .map(|step| wire::UnresolvedStep { pass: step.pass.into(), choices: step.choices }),
            other_inputs: self.other_inputs.clone().unwrap_or_default(),
            option: self.options.iter().map(option).collect(),
            source: source.map(Into::into),
        }
        .encode_to_vec();
        let version = if is_plain { 1 } else { VERSION };
        [MAGIC, &version.to_le_bytes()[..], &crc32fast::hash(&payload).to_le_bytes(), &payload]
            .concat()
    }

    /// Reads what follows [`MAGIC`] in a file.
    pub fn from_body(body: &[u8]) -> Result<Case, CaseError> {
        let (version, rest) = body.split_first_chunk().ok_or(CaseError::Damaged)?;
        let (checksum, payload) = rest.split_first_chunk().ok_or(CaseError::Damaged)?;
        let version = u32::from_le_bytes(*version);
        if version > VERSION {
            return Err(CaseError::Newer(version));
        } else if version == 0 || crc32fast::hash(payload) != u32::from_le_bytes(*checksum) {
            return Err(CaseError::Damaged);
        }
        let malformed = |cause: &dyn ToString| CaseError::Malformed(cause.to_string());
        let case = wire::Case::decode(payload).map_err(|cause| malformed(&cause))?;
        let steps = case.step.into_iter().map(|step| {
            let transformations =
                format::unwrap_messages(step.transformation).map_err(|cause| malformed(&cause))?;
            Ok(Step { pass: step.pass, transformations })
        });
        Ok(Case {
            seed: Arc::new(Seed {
                name: case.seed_name,
                module: case.module,
                facts: case.fact,
                inputs: case.inputs,
                source: case
                    .source
                    .map(Source::try_from)
                    .transpose()
                    .map_err(|it| malformed(&it))?,
            }),
            steps: steps.collect::<Result<_, _>>()?,
            unresolved: case
                .unresolved
                .map(|step| Proposal { pass: step.pass as u16, choices: step.choices }),
            other_inputs: Some(case.other_inputs).filter(|text| !text.is_empty()),
            options: case.option.into_iter().map(|it| (it.name, it.value)).collect(),
        })
    }
}
