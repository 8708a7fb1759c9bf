//! `spirv-morph known`.

use super::options::{KnownArgs, SubjectArgs};
use crate::{
    check::Compiler,
    compilers::Naga,
    failure::{Status, say},
    known::KnownList,
};
use std::collections::BTreeMap;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    known: KnownArgs,
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Args {
    pub fn run(self) -> Status {
        let list = KnownList::read(&self.known.known)?;
        let compiler = self.subject.open(Default::default())?;
        let mut counts = BTreeMap::<_, usize>::new();
        for entry in list.0.iter().filter(|entry| entry.is_about(compiler.name())) {
            let standing = match self.subject.is_given() || compiler.name() != Naga.name() {
                true => entry.standing(&*compiler),
                false => entry.standing_in_process(&Naga),
            };
            compiler.health()?;
            say(format_args!("{:<40} {standing}", entry.name));
            *counts.entry(standing.label()).or_default() += 1;
        }
        let counts: Vec<_> = counts.iter().map(|(label, n)| format!("{label} {n}")).collect();
        let counts = if counts.is_empty() { "no known entries".into() } else { counts.join(", ") };
        say(format_args!("{} {}: {counts}", compiler.name(), compiler.version()));
        Ok(())
    }
}
