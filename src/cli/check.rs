//! `spirv-morph check`.

use super::{
    Status,
    failure::{Failure, say},
    load::{KnownArgs, Sources},
    shader::ShaderArgs,
    subject::SubjectArgs,
};
use crate::oracle::{Compiler, Judge, Naga, Outcome, Traits};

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
        let outside = self.subject.open(Default::default())?;
        let compiler = outside.as_deref().map_or(&Naga as &dyn Compiler, |outside| outside);
        let (_, verdict) = Judge::start(&shader, inputs, Some(compiler), &self.known.list()?);
        outside.iter().try_for_each(|outside| outside.health())?;

        if self.traits {
            Traits::of(shader.module(), shader.analyses())
                .iter()
                .for_each(|name| say(format_args!("trait: {name}")));
        }
        say(format_args!("{:<22} pass", "morph/verify"));
        for (check, outcome) in &verdict.outcomes {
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
