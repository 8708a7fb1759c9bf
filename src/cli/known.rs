//! `spirv-morph known`.

use super::{
    Status,
    failure::{Failure, say},
    load::KnownArgs,
    subject::SubjectArgs,
};
use crate::oracle::{Compiler, KnownList, Naga};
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
        let list = KnownList::read(&self.known.known)
            .map_err(|error| Failure::Input(error.to_string()))?;
        let outside = self.subject.open(Default::default())?;
        let compiler = outside.as_deref().map_or(&Naga as &dyn Compiler, |outside| outside);
        let mut counts = BTreeMap::<_, usize>::new();
        for entry in list.0.iter().filter(|entry| entry.is_about(compiler)) {
            let standing = match outside {
                Some(_) => entry.standing(compiler),
                None => entry.standing_with_naga(),
            };
            outside.iter().try_for_each(|outside| outside.health())?;
            say(format_args!("{:<40} {standing}", entry.name));
            *counts.entry(standing.label()).or_default() += 1;
        }
        let counts: Vec<_> = counts.iter().map(|(label, n)| format!("{label} {n}")).collect();
        let counts = if counts.is_empty() { "no known entries".into() } else { counts.join(", ") };
        say(format_args!("{} {}: {counts}", compiler.name(), compiler.version()));
        Ok(())
    }
}
