//! `spirv-morph check`.

use super::{
    options::{KnownArgs, SubjectArgs},
    shader::ShaderArgs,
};
use crate::{
    check::{Finding, Outcome},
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
            let record = verdict.stages.iter().find(|record| record.id == *check);
            let words = record.map(|record| record.words).filter(|words| words.total() > 0);
            let check = check.to_string();
            match (outcome, words) {
                (Outcome::Pass, Some(words)) => say(format_args!("{check:<22} pass ({words})")),
                (Outcome::Pass, None) => say(format_args!("{check:<22} pass")),
                (Outcome::NoVerdict(why), _) => say(format_args!("{check:<22} no verdict ({why})")),
                (Outcome::Failed(_), _) => say(format_args!("{check:<22} FAILED")),
            }
        }
        let reports: String = verdict.findings().map(report).collect();
        if reports.is_empty() { Ok(()) } else { Err(Failure::Finding(reports)) }
    }
}

/// A finding, with its inputs on one line if they are not those that were given.
fn report(finding: &Finding) -> String {
    let line =
        |text: &String| format!("inputs: {}\n", Vec::from_iter(text.split_whitespace()).join(" "));
    format!("\n{finding}{}", finding.other_inputs.as_ref().map(line).unwrap_or_default())
}
