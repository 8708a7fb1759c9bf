//! Whether a known entry still shows its bug.
//!
//! The embedded list is true of the pinned naga. With any other, an entry hides findings only while
//! its reproducer fails as the entry says. A fix for the reproducer alone counts as a fix, so the
//! fuzzer then reports what is left of the bug.

use super::{KnownEntry, KnownList, entry::FRONT};
use crate::{
    check::{
        CheckId, CheckKind, Compiler, Effort, Outcome, Pace, Reference, Signature, StageRecord,
        Verdict, skipped_stages,
    },
    compilers::{Naga, PINNED, PROCESS},
    corpus,
    execute::{
        Language, Validation,
        helpers::{Helper, Trouble},
    },
    format::decode_text,
    interp::Inputs,
    ir::Module,
    transform::Shader,
};
use std::{
    error::Error,
    fmt, fs,
    io::{self, Write},
    sync::OnceLock,
};

/// A deferred run of an entry's reproducer. The compiler is passed in, because calling naga from here
/// would compile its writers into this library as well as into the fuzz target.
pub struct Recheck {
    naga: &'static (dyn Compiler + Sync),
    holds: OnceLock<bool>,
}

impl fmt::Debug for Recheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.holds.fmt(f)
    }
}

/// What an entry's reproducer does now.
#[derive(Debug, PartialEq, Eq)]
pub enum Standing {
    /// It fails with one of the entry's signatures.
    Reproduces,
    /// It passes.
    Fixed,
    /// It fails in another way, or gets no verdict, as the text says.
    Changed(String),
    /// It was not run, for this reason.
    Unchecked(String),
}

impl Standing {
    /// One word.
    pub fn label(&self) -> &'static str {
        match self {
            Standing::Reproduces => "reproduces",
            Standing::Fixed => "fixed",
            Standing::Changed(_) => "changed",
            Standing::Unchecked(_) => "unchecked",
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Standing::Reproduces | Standing::Fixed => f.write_str(self.label()),
            Standing::Changed(why) | Standing::Unchecked(why) => {
                write!(f, "{} ({why})", self.label())
            }
        }
    }
}

impl KnownEntry {
    fn fails_at(&self, check: &CheckId) -> bool {
        self.signatures.iter().any(|signature| signature.is_of(check))
    }

    fn ends_process_of(&self, compiler: &dyn Compiler) -> bool {
        self.fails_at(&CheckId::new(compiler.name(), PROCESS, CheckKind::Compile))
    }

    fn needs_helper(&self, language: Language) -> bool {
        let route = format!("/{}-", language.title().to_lowercase());
        let is_of_helper = |signature: &Signature| {
            let text = signature.to_string();
            let stage = text.split_once(&route).and_then(|(_, rest)| rest.split_once(':'));
            text.contains("/output-")
                || stage.is_some_and(|(stage, _)| {
                    ["valid", "result", "bounds", "interface"].contains(&stage)
                })
        };
        self.signatures.iter().any(is_of_helper)
    }

    /// The helpers that its reproducer takes, to make a text or to judge one.
    pub fn helpers(&self) -> impl Iterator<Item = Helper> {
        let is_from_glsl = self.options.get(FRONT) == Some("glsl");
        let makers = is_from_glsl.then_some([Helper::Cross, Helper::Glslang]).into_iter().flatten();
        makers.chain(
            Language::ALL.into_iter().filter(|&it| self.needs_helper(it)).map(Language::helper),
        )
    }

    /// Whether it may hide findings. Standard error is told if it has just turned out not to.
    pub(super) fn still_holds(&self) -> bool {
        self.recheck
            .as_ref()
            .is_none_or(|it| *it.holds.get_or_init(|| self.holds(it.naga, &mut io::stderr())))
    }

    fn holds(&self, naga: &dyn Compiler, log: &mut dyn Write) -> bool {
        match self.is_about(naga.name()).then(|| self.standing_in_process(naga)) {
            Some(stale @ (Standing::Fixed | Standing::Changed(_))) => {
                let (name, version) = (&self.name, naga.version());
                _ = writeln!(
                    log,
                    "spirv-morph: known entry {name} is {stale} in naga {version}, and hides no more findings"
                );
                false
            }
            _ => true,
        }
    }

    /// [`KnownEntry::standing`] with a compiler that runs in this process.
    pub fn standing_in_process(&self, compiler: &dyn Compiler) -> Standing {
        match self.ends_process_of(compiler) {
            true => Standing::Unchecked("it would end this process; use `known --naga`".into()),
            false => self.standing(compiler),
        }
    }

    /// Runs the reproducer through the compiler that the entry is about.
    pub fn standing(&self, compiler: &dyn Compiler) -> Standing {
        let (shader, inputs) = match self.reproducer() {
            Ok(reproducer) => reproducer,
            Err(cause) => return Standing::Unchecked(format!("its reproducer: {cause}")),
        };
        // Only the helpers that its signatures name are worth their time.
        let gate = |language, _: &str| self.needs_helper(language);
        let missing = || self.helpers().find_map(|helper| helper.name().err());
        if let Some(Trouble::Unable(why)) = (compiler.name() == Naga.name()).then(missing).flatten()
        {
            return Standing::Unchecked(why);
        }
        let is_for_spirv_val = |it: &Signature| it.to_string().contains("spirv-val: ");
        if self.signatures.iter().all(is_for_spirv_val)
            && let Validation::NotRun(why) = Validation::of(shader.module())
        {
            return Standing::Unchecked(format!("spirv-val: {why}"));
        }
        let mut reference = Reference::of(&shader, inputs);
        reference.options = self.options.clone().into();
        let effort = Effort { pace: Pace::Focused, gate: Some(&gate), ..Effort::THOROUGH };
        let verdict = reference.check_seed(&shader, Some(compiler), effort);
        if verdict.findings().any(|finding| self.signatures.contains(&finding.signature)) {
            return Standing::Reproduces;
        }
        let was_tried = |own| self.was_tried(own, &verdict);
        if let Some(skipped) = skipped_stages()
            && !self.signatures.iter().all(was_tried)
        {
            return Standing::Unchecked(skipped);
        } else if let Some(other) = verdict.findings().next() {
            return Standing::Changed(format!("now {}", other.signature));
        }

        // It counts as fixed only if the check that used to fail ran and gave a verdict.
        let own = || verdict.outcomes().filter(|(check, _)| self.fails_at(check));
        let has_run = self.ends_process_of(compiler) || own().next().is_some();
        let suspects: Vec<_> = if has_run { own().collect() } else { verdict.outcomes().collect() };
        let reason = suspects.into_iter().find_map(|(check, outcome)| match outcome {
            Outcome::NoVerdict(reason) => Some(format!("no verdict at {check}: {reason}")),
            _ => None,
        });
        reason
            .or((!has_run).then(|| "its check did not run".into()))
            .map_or(Standing::Fixed, Standing::Changed)
    }

    /// Whether a signature's check ran behind the entry's own front end. When one of naga's is skipped,
    /// the next takes its place and runs checks of the same names.
    fn was_tried(&self, signature: &Signature, verdict: &Verdict) -> bool {
        let front = self.options.get(FRONT).unwrap_or("spv");
        let is_own_start = |it: &StageRecord| {
            it.parent.is_none() && (it.id.compiler != Naga.name() || it.id.stage.starts_with(front))
        };
        let mut records = verdict.stages.iter().enumerate();
        records
            .any(|(nth, it)| signature.is_of(&it.id) && verdict.records_to(nth).any(is_own_start))
    }

    /// Its module, and complete inputs.
    pub fn reproducer(&self) -> Result<(Shader, Inputs), Box<dyn Error>> {
        let read = |extension: &str| match &self.folder {
            Some(folder) => fs::read(folder.join(format!("{}.{extension}", self.name))),
            None => Ok(corpus::KNOWN.read(&self.name, extension).to_vec()),
        };
        let shader = Shader::new(Module::from_bytes(&read("spv")?)?, Default::default())?;
        let inputs = match read("inputs.json") {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Inputs::default(),
            bytes => Inputs::from_json(&decode_text(&bytes?)?)?,
        };
        let inputs = inputs.complete(shader.module(), shader.facts())?;
        Ok((shader, inputs))
    }
}

impl KnownList {
    /// The list as it holds for the naga that is linked in. Standard error is told what it loses.
    #[inline]
    pub fn for_linked_naga(mut self) -> KnownList {
        if Naga.version() != PINNED {
            self.drop_stale(&Naga, &mut io::stderr());
        }
        self
    }

    fn drop_stale(&mut self, naga: &'static (dyn Compiler + Sync), log: &mut dyn Write) {
        self.0.retain_mut(|entry| {
            // A helper takes too long to be run for every entry at each start.
            let is_slow = entry.helpers().next().is_some();
            entry.recheck = is_slow.then(|| Recheck { naga, holds: OnceLock::new() }.into());
            is_slow || entry.holds(naga, log)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{Rejection, Stages};

    /// A naga whose stages give these results, up to the first that is an error.
    struct Scripted(Vec<(&'static str, Result<(), Rejection>)>);

    impl Compiler for Scripted {
        fn name(&self) -> &str {
            "naga"
        }

        fn version(&self) -> String {
            "0".into()
        }

        fn compile(&self, stages: &mut Stages<'_>) {
            self.0.iter().try_for_each(|(stage, result)| stages.run(stage, || result.clone()));
        }
    }

    fn entry(name: &str) -> KnownEntry {
        KnownList::embedded().0.into_iter().find(|entry| entry.name == name).unwrap()
    }

    #[test]
    fn only_a_pass_of_its_own_check_is_a_fix() {
        let error = || Err(Rejection::Error { kind: "Other".into(), message: String::new() });
        let unsupported = || Err(Rejection::Unsupported("this".into()));
        for (stages, expected) in [
            (vec![("validate", Ok(()))], "fixed"),
            (vec![("validate", Ok(())), ("glsl-out", unsupported())], "fixed"),
            (vec![("validate", error())], "changed (now naga/validate: Other)"),
            (vec![("validate", Ok(())), ("spv-out", error())], "changed (now naga/spv-out: Other)"),
            (vec![("validate", unsupported())], "changed (no verdict at naga/validate: this)"),
            (vec![("spv-in", unsupported())], "changed (no verdict at naga/spv-in: this)"),
            (vec![("spv-in", Ok(()))], "changed (its check did not run)"),
        ] {
            let standing = entry("snegate_unsigned_type").standing(&Scripted(stages));
            assert_eq!(standing.to_string(), expected);
        }
    }

    #[test]
    fn only_fixed_and_changed_entries_are_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let copy = |name: &str, signature: &str, module: &[u8]| {
            let json = format!(r#"{{"title": "t", "signatures": ["{signature}"]}}"#);
            fs::write(folder.path().join(format!("{name}.json")), json).unwrap();
            fs::write(folder.path().join(format!("{name}.spv")), module).unwrap();
        };
        let (good, bad) =
            (corpus::SEEDS.read("crc32", "spv"), corpus::KNOWN.read("select_composite", "spv"));
        copy("mended", "naga/validate: Old", good);
        copy("moved", "naga/validate: Old", bad);
        copy("unreadable", "naga/validate: Old", b"");
        copy("fatal", "naga/process: SIGSEGV", good);
        copy("foreign", "other/compile: Old", good);

        let (mut list, mut log) = (KnownList::read(&[folder.path().into()]).unwrap(), Vec::new());
        let before = list.0.len();
        list.drop_stale(&Naga, &mut log);
        let log = String::from_utf8(log).unwrap();
        assert!(
            log.contains("mended is fixed in naga") && log.contains("moved is changed"),
            "{log}"
        );
        assert_eq!(list.0.len(), before - 2, "{log}");
    }
}
