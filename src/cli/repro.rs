//! `spirv-morph repro`.

use super::options::{KnownArgs, SubjectArgs};
use crate::{
    case::{Case, Form, Input},
    failure::{Failure, InFile, Status, say},
    files::{Output, Sources, make_folder},
    format,
    ir::Module,
    session::{Route, Session, Tolerance, Walk},
    status::note,
    triage::{case_file, require_linked},
};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// An artifact, a corpus file, a campaign's Case, or the folder of a report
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
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Args {
    pub fn run(mut self) -> Status {
        self.artifact = case_file(&self.artifact).unwrap_or(self.artifact);
        if !self.subject.is_given() {
            require_linked(&self.artifact)?;
        }
        let mut sources = Sources::default();
        let bytes = sources.bytes(&self.artifact)?;
        if Module::from_bytes(&bytes).is_ok() {
            return Err(Failure::in_file(
                &self.artifact,
                "this is a SPIR-V module, not an artifact; use `spirv-morph check`",
            ));
        }
        let input = Input::from_bytes(&bytes);
        if matches!(input.form, Form::Plan(_)) {
            note("note: this is a Plan, which means the same only to the release that made it");
        }
        let walk = |mut session: Session| {
            let (case, proposed) = session.pin(&input).in_file(&self.artifact)?;
            let route = Route { proposed: proposed.as_ref(), ..Route::default() };
            let walk = session.walk(&case, route).in_file(&self.artifact)?;
            session.health()?;
            Ok::<_, Failure>(walk)
        };
        let tolerance = Tolerance::asked_for(self.no_known);
        let compiler = self.subject.open(Default::default())?;
        let mut shown = walk(Session::new(compiler, self.known.list(&self.subject)?, tolerance))?;
        // An artifact does not say which target made it, and each resolves a Plan in its own way.
        if shown.hit.is_none() {
            shown = Some(walk(Session::engine())?).filter(|it| it.hit.is_some()).unwrap_or(shown);
        }
        let Walk { case, variant, hit, known, .. } = shown;
        if let Some(folder) = &self.output {
            write_files(folder, hit.as_ref().map_or(&case, |hit| &hit.case), &variant, &sources)?;
        }
        if let Some(hit) = hit {
            return Err(Failure::Finding(hit.to_string()));
        }
        for (step, finding) in &known {
            let (name, signature) =
                (finding.known_as.as_deref().unwrap_or_default(), &finding.signature);
            say(format_args!(
                "step {step} meets the known finding {name} ({signature}); --no-known stops there"
            ));
        }
        say(format_args!(
            "no new finding in {} step(s) on seed {}",
            case.steps.len(),
            case.seed.name
        ));
        Ok(())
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
        .with(folder.join("variant.inputs.json"), case.variant_inputs())
        .with(folder.join("variant.transformations"), format::sequence_to_bytes(&sequence))
        .with(folder.join("variant.case"), case.to_bytes())
        .write(sources)
}
