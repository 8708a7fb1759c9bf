//! `spirv-morph check`.

use super::{
    options::{KnownArgs, SubjectArgs},
    shader::ShaderArgs,
};
use crate::{
    case::{Options, PASSES},
    check::{Artifact, Finding, Outcome, Reference, StageRecord},
    execute::Validation,
    failure::{Failure, InFile, Status, say},
    files::{Loaded, Output, Sources, embedded, make_folder},
    known::Traits,
    session::{Session, Setup, Tolerance},
};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    shader: ShaderArgs,
    /// Also list the module's traits, which a known entry can name
    #[arg(long)]
    traits: bool,
    /// Sets options of naga's, which docs/naga.md lists, or `passes=A B` for a command
    #[arg(long = "option", value_name = "NAME=VALUE", value_delimiter = ',', value_parser = pair)]
    options: Vec<(String, String)>,
    /// A folder for the text that each stage has written
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    known: KnownArgs,
    #[command(flatten)]
    subject: SubjectArgs,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it must be NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

impl Args {
    pub fn run(self) -> Status {
        let mut sources = Sources::default();
        let (Loaded { shader, source, .. }, inputs) = self.shader.load(&mut sources)?;
        Validation::admit(shader.module()).in_file(&self.shader.input)?;
        let compiler = self.subject.open(Default::default())?;
        let session =
            Session::new(compiler.clone(), self.known.list(&self.subject)?, Tolerance::None);
        // An entry's options are naga's, and its reproducer may be given to any compiler.
        let own = embedded::options(&self.shader.input);
        let own = own.iter().filter(|_| !session.options().is_empty());
        let own = own.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let bad = |cause| Failure::Input(format!("--option: {cause}"));
        let (passes, others): (Vec<_>, _) =
            self.options.into_iter().partition(|(name, _)| name == PASSES);
        let mut options =
            Options::read(own.chain(others).collect(), session.options()).map_err(bad)?;
        if let Some(passes) = Options::from_iter(passes).passes() {
            if let Some(stray) = passes.iter().find(|pass| !compiler.passes().contains(pass)) {
                return Err(bad(format!("the compiler has no pass {stray}")));
            }
            options = options.with_passes(&passes);
        }
        let setup = Setup { options: &options, source: source.as_ref(), ..Setup::default() };
        let verdict = session.start_with(&shader, Reference::of(&shader, inputs), setup).verdict;
        session.health()?;
        if let Some(folder) = &self.output {
            write_texts(folder, &verdict.stages, &sources)?;
        }

        if self.traits {
            Traits::among(shader.module(), shader.analyses(), |_| true)
                .iter()
                .for_each(|name| say(format_args!("trait: {name}")));
        }
        say(format_args!("{:<22} pass", "morph/verify"));
        let records = verdict.reference.iter().map(|_| None).chain(verdict.stages.iter().map(Some));
        for (nth, ((check, outcome), record)) in verdict.outcomes().zip(records).enumerate() {
            // Each front end starts a paragraph.
            if nth > 1 && record.is_some_and(|record| record.parent.is_none()) {
                say("");
            }
            let words = record.map(|record| record.words).filter(|words| words.total() > 0);
            let check = check.to_string();
            match (outcome, words) {
                (Outcome::Pass, Some(words)) => say(format_args!("{check:<22} pass ({words})")),
                (Outcome::Pass, None) => say(format_args!("{check:<22} pass")),
                (Outcome::NoVerdict(why), _) => say(format_args!("{check:<22} no verdict ({why})")),
                (Outcome::Failed(_), _) => say(format_args!("{check:<22} FAILED")),
            }
        }
        verdict.changes.fixed.iter().for_each(|signature| say(format_args!("fixed: {signature}")));
        let reports: String = verdict.findings().map(report).collect();
        if reports.is_empty() { Ok(()) } else { Err(Failure::Finding(reports)) }
    }
}

/// Each file is called after its stage, and after the first stage of its branch if that comes later.
fn write_texts(folder: &Path, records: &[StageRecord], sources: &Sources) -> Status {
    let (mut output, mut names, mut front) = (Output::default(), Vec::new(), "");
    for record in records {
        if record.parent.is_none() {
            front = &record.id.stage;
        }
        let Some(Artifact::Text { language, text }) = &record.artifact else { continue };
        let mut name = format!("{}.{}", record.id.stage, language.extension());
        if names.contains(&name) {
            name = format!("{front}.{name}");
        }
        output = output.with(folder.join(&name), text.as_str());
        names.push(name);
    }
    make_folder(folder)?;
    output.write(sources)
}

/// A finding, with its inputs on one line if they are not those that were given.
fn report(finding: &Finding) -> String {
    let line =
        |text: &String| format!("inputs: {}\n", Vec::from_iter(text.split_whitespace()).join(" "));
    format!("\n{finding}{}", finding.other_inputs.as_ref().map(line).unwrap_or_default())
}
