//! What a report shows of a failure, in the terms of the compiler's own users.

use super::{Artifact, Compiler, Finding, Job, Verdict};
use crate::{
    execute::{Language, stage_name},
    panics::with_stacks,
};
use serde::{Deserialize, Serialize};

/// The module's file in a report, and in the commands that the report gives.
pub const REDUCED_MODULE: &str = "reduced.spv";

/// A file that a compiler reads or writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub contents: Artifact,
}

/// How to see a failure without spirv-morph.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Method {
    /// Lines for a shell.
    Commands(Vec<String>),
    /// A program, and the sentence that says why no command will do.
    Rust { why: String, code: String },
}

/// One failure, with the files on either side of the compiler.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exhibit {
    /// The failure, as this input has it.
    pub finding: Finding,
    /// The text that was compiled in place of the module.
    pub input: Option<Document>,
    pub output: Option<Document>,
    pub method: Option<Method>,
}

impl Exhibit {
    /// The best that a compiler can show. The job runs only the checks that lead to the finding.
    pub fn by(compiler: &dyn Compiler, job: Job<'_>, finding: &Finding) -> Option<Exhibit> {
        compiler.exhibit(job, finding).or_else(|| Exhibit::observe(compiler, job, finding))
    }

    /// What any compiler shows when it runs the job again. None if the failure does not come again.
    pub fn observe(compiler: &dyn Compiler, job: Job<'_>, finding: &Finding) -> Option<Exhibit> {
        Exhibit::among(&with_stacks(|| job.run(compiler)), job, finding)
    }

    fn among(verdict: &Verdict, job: Job<'_>, wanted: &Finding) -> Option<Exhibit> {
        let is_it = |found: &Finding| found.signature == wanted.signature;
        let last = verdict.stages.iter().position(|it| it.outcome.finding().is_some_and(is_it))?;
        let failed = &verdict.stages[last];
        let document = |stem: &str, contents: &Artifact| Document {
            name: format!("{stem}.{}", extension(contents, job)),
            contents: contents.clone(),
        };
        let (mut input, mut output) = (None, None);
        for record in verdict.records_to(last).filter(|it| it.id.compiler == failed.id.compiler) {
            match &record.artifact {
                // A first stage keeps the text that a front end is to read.
                Some(text @ Artifact::Text { .. }) if record.parent.is_none() => {
                    input = Some(document("reduced", text));
                }
                Some(written) => output = output.or(Some(document("output", written))),
                None => {}
            }
        }
        Some(Exhibit { finding: failed.outcome.finding()?.clone(), input, output, method: None })
    }

    /// The name of the file that the compiler reads.
    pub fn input_name(&self) -> &str {
        self.input.as_ref().map_or(REDUCED_MODULE, |input| &input.name)
    }
}

/// Tools tell the stage of GLSL by its extension.
fn extension(contents: &Artifact, job: Job<'_>) -> &'static str {
    match contents {
        Artifact::Spirv(_) => "spv",
        Artifact::Text { language: Language::Glsl, .. } => {
            let stage = job.module.entry_points().next().and_then(|entry| stage_name(entry).ok());
            stage.unwrap_or("glsl")
        }
        Artifact::Text { language, .. } => language.extension(),
    }
}
