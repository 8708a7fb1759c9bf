//! What a compiler under test has to provide.

use super::{CheckId, Exhibit, Finding, Job, Stages, signature::variant_path};
use crate::{case::OptionSpec, ir::Module, transform::Features};
use std::{error::Error, iter::successors};

/// A compiler that takes SPIR-V. [`Harness::new`](crate::Harness::new) fuzzes one, and
/// `fuzz/examples/own_compiler.rs` in the repository is a whole target.
///
/// ```
/// use spirv_morph::{Compiler, Harness, Stages};
///
/// struct Copier;
///
/// impl Compiler for Copier {
///     fn name(&self) -> &str {
///         "copier"
///     }
///
///     fn version(&self) -> String {
///         "1.0".into()
///     }
///
///     fn compile(&self, stages: &mut Stages<'_>) {
///         let words = stages.words();
///         if let Some(output) = stages.run("copy", || Ok(words.clone())) {
///             stages.output("spv", &output);
///         }
///     }
/// }
///
/// let harness = Harness::new(Copier);
/// ```
pub trait Compiler {
    /// A short name for signatures.
    fn name(&self) -> &str;

    /// Its version, for reports.
    fn version(&self) -> String;

    /// What it can be given. Only this crate can name the type.
    #[doc(hidden)]
    fn features(&self) -> Features {
        Features::all()
    }

    /// The options that a job can set. Only this crate can name the type.
    #[doc(hidden)]
    fn options(&self) -> &'static [OptionSpec] {
        &[]
    }

    /// The passes that it runs, if a job can choose among them.
    #[doc(hidden)]
    fn passes(&self) -> &[String] {
        &[]
    }

    /// A path of checks, with the stages that known entries name for them. Only this crate can name
    /// the type.
    #[doc(hidden)]
    fn stages_behind(&self, path: &[CheckId]) -> Vec<CheckId> {
        path.to_vec()
    }

    /// What a report shows of a finding, if it knows more than a run of the job reveals. Only this
    /// crate can name the types.
    #[doc(hidden)]
    fn exhibit(&self, _: Job<'_>, _: &Finding) -> Option<Exhibit> {
        None
    }

    /// Whether its output of a module is meant to get remainders of negative integers right.
    #[doc(hidden)]
    fn keeps_negative_remainders(&self, _: &Module) -> bool {
        false
    }

    /// Fails if some compilation had no verdict because the compiler could not be started. Only
    /// this crate can name the type.
    #[doc(hidden)]
    fn health(&self) -> Result<(), CannotRun> {
        Ok(())
    }

    /// Compiles [`Stages::words`], with each part of the work inside [`Stages::run`]. The same
    /// words must always come to the same.
    fn compile(&self, stages: &mut Stages<'_>);
}

/// Why a stage gave no result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Rejection {
    /// The compiler says that it does not support this, which is no finding. The summary counts
    /// each reason, so it should hold nothing particular to this input.
    Unsupported(String),
    /// Any other error. The input is valid, so this is a finding.
    Error {
        /// What tells it from other bugs: the kind of error, with no ids, names or positions.
        kind: String,
        /// The whole message.
        message: String,
    },
}

impl Rejection {
    /// A [`Rejection::Error`] whose kind is the chain of variants in the error's `Debug` text.
    pub fn error(error: &dyn Error) -> Rejection {
        let causes: Vec<_> =
            successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
        Rejection::Error { kind: variant_path(&format!("{error:?}")), message: causes.join(": ") }
    }
}

/// Why a compiler cannot be run at all. It is never a finding.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct CannotRun(pub(crate) String);
