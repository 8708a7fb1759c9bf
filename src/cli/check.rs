//! `spirv-morph check`.

use super::{
    options::{KnownArgs, SubjectArgs},
    shader::ShaderArgs,
};
use crate::{
    check::Outcome,
    execute::Validation,
    failure::{Failure, InFile, Status, say},
    files::Sources,
    known::Traits,
    session::{Session, Tolerance},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    shader: ShaderArgs,
    /// Also list the module's traits, which a known entry can name
    #[arg(long)]
    traits: bool,
    #[command(flatten)]
    known: KnownArgs,
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Args {
    pub fn run(self) -> Status {
        let (shader, inputs) = self.shader.load(Sources::default())?;
        Validation::admit(shader.module()).in_file(&self.shader.input)?;
        let compiler = self.subject.open(Default::default())?;
        let session = Session::new(compiler, self.known.list()?, Tolerance::None);
        let verdict = session.start(&shader, inputs).verdict;
        session.health()?;

        if self.traits {
            Traits::among(shader.module(), shader.analyses(), |_| true)
                .iter()
                .for_each(|name| say(format_args!("trait: {name}")));
        }
        say(format_args!("{:<22} pass", "morph/verify"));
        for (check, outcome) in verdict.outcomes() {
            let check = check.to_string();
            match outcome {
                Outcome::Pass => say(format_args!("{check:<22} pass")),
                Outcome::NoVerdict(reason) => {
                    say(format_args!("{check:<22} no verdict ({reason})"))
                }
                Outcome::Failed(_) => say(format_args!("{check:<22} FAILED")),
            }
        }
        let reports: String = verdict.findings().map(|finding| format!("\n{finding}")).collect();
        if reports.is_empty() { Ok(()) } else { Err(Failure::Finding(reports)) }
    }
}
