//! The checks of one module, and what their failures are called.
//!
//! Three kinds of check can fail. Ours: the variant computes something else than its seed, or a
//! fact is false. The compiler's: it panics, rejects valid input, or writes output that is invalid,
//! has another interface or computes something else. Neither: the compiler says that it does not support the input, or
//! the interpreter is not sure, and there is no verdict.

mod bounds;
mod compiler;
mod exhibit;
mod finding;
mod id;
mod interface;
mod job;
mod opinion;
mod output;
mod reference;
mod results;
mod signature;
mod skipped;
mod stack;
mod stages;
mod text;
mod verdict;

pub use bounds::Guard;
pub use compiler::{CannotRun, Compiler, Rejection};
pub use exhibit::{Document, Exhibit, Method, REDUCED_MODULE};
pub use finding::{Blame, Finding, Outcome};
pub use id::{CheckId, CheckKind};
pub use job::{Gate, Job, Pace};
pub use opinion::Opinion;
pub use reference::{Effort, Reference};
pub use signature::{Signature, generalise};
pub use skipped::{skipped_stages, unmet_stages};
pub use stack::Stack;
pub use stages::{Branch, Stages, take_compiler_time};
pub use verdict::{Artifact, Changes, StageRecord, Verdict};
