//! `spirv-morph repro`.

use super::{
    Status,
    failure::{Failure, InFile, note, say},
    load::{KnownArgs, Sources},
    output::{Output, make_folder},
};
use crate::{
    format,
    harness::{Case, Form, Input, Runner, Tolerance},
    ir::Module,
    oracle::{KnownList, Naga},
};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// An artifact or a corpus file of the `naga` or `engine` target
    artifact: PathBuf,
    /// A folder for original.spv with its facts and inputs, variant.spv, variant.transformations,
    /// and variant.case, which every later release reads alike
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Stop at known findings too, as SPIRV_MORPH_KNOWN_FATAL=1 does
    #[arg(long)]
    no_known: bool,
    #[command(flatten)]
    known: KnownArgs,
}

impl Args {
    pub fn run(self) -> Status {
        let mut sources = Sources::default();
        let bytes = sources.bytes(&self.artifact)?;
        if Module::from_bytes(&bytes).is_ok() {
            return Err(Failure::in_file(
                &self.artifact,
                "this is a SPIR-V module, not an artifact; use `spirv-morph check`",
            ));
        }
        let input = Input::from_bytes(&bytes);
        match &input.0 {
            Form::Unreadable(error) => return Err(Failure::in_file(&self.artifact, error)),
            Form::Case(case) => _ = case.seed.load().in_file(&self.artifact)?,
            Form::Plan(_) => {
                note("note: this is a Plan, which means the same only to the release that made it")
            }
        }

        // An artifact does not say which target made it, and each resolves a Plan in its own way.
        let tolerance = if self.no_known { Tolerance::None } else { Tolerance::from_env() };
        let outcome = Runner::new(Some(Box::new(Naga)), self.known.list()?, tolerance)
            .run(&input)
            .and_then(|run| {
                Runner::new(None, KnownList::default(), Tolerance::None).run(&input).map(|_| run)
            });
        let write = |case, variant| {
            self.output
                .as_ref()
                .map_or(Ok(()), |folder| write_files(folder, case, variant, &sources))
        };
        match &outcome {
            Err(report) => {
                write(&report.case, &report.variant)?;
                Err(Failure::Finding(report.to_string()))
            }
            Ok(run) => {
                for (step, finding) in &run.known {
                    let name = finding.known_as.as_deref().unwrap_or_default();
                    say(format_args!(
                        "step {step} meets the known finding {name} ({}); --no-known stops there",
                        finding.signature
                    ));
                }
                run.result.iter().try_for_each(|(case, variant)| {
                    say(format_args!(
                        "no new finding in {} step(s) on seed {}",
                        case.steps.len(),
                        case.seed.name
                    ));
                    write(case, variant)
                })
            }
        }
    }
}

fn write_files(folder: &Path, case: &Case, variant: &Module, sources: &Sources) -> Status {
    let sequence: Vec<_> = case.transformations().cloned().collect();
    make_folder(folder)?;
    Output::default()
        .with(folder.join("original.spv"), &case.seed.module[..])
        .with(folder.join("original.facts"), format::facts_to_json(&case.seed.facts))
        .with(folder.join("original.inputs.json"), case.seed.inputs.as_str())
        .with(folder.join("variant.spv"), variant.to_bytes())
        .with(folder.join("variant.inputs.json"), case.seed.inputs.as_str())
        .with(folder.join("variant.transformations"), format::sequence_to_bytes(&sequence))
        .with(folder.join("variant.case"), case.to_bytes())
        .write(sources)
}
