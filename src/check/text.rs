//! The checks of text that a compiler has written. Real compilers are the judges.

use super::{CheckKind, Finding, Opinion, Rejection, Stages, generalise, interface, output::Run};
use crate::{
    analysis::Analyses,
    execute::{
        Language, Rebound, Resource, Slots, Translation, dispatch, glsl,
        helpers::Trouble,
        hlsl, is_name,
        metal::{self, Executable},
    },
    interp::{Binding, Inputs, NoVerdict, Program, Setting},
    ir::{Module, Section},
    verify,
};

/// A message is cut after so many lines.
const MESSAGE_LINES: usize = 8;

/// What a valid text has become.
pub enum Built<'a> {
    /// A module, or why there is none that can be believed.
    Module(Result<Box<Rebound>, NoVerdict>),
    Native(Executable<'a>),
}

/// The ways to look at what was built.
pub struct Runner<'a> {
    pub run: Run<'a>,
    pub compare_interfaces: &'a dyn Fn() -> Result<(), Rejection>,
}

/// The resource that a text means by a binding, if it has kept the source's numbers.
fn declared(at: Binding, translation: &Translation<'_, '_>) -> Option<Resource> {
    let module = translation.entry.inst().module();
    let has_sets = ["set = ", ", space"].iter().any(|word| translation.text.contains(word));
    let all = module.section(Section::Globals).filter_map(|variable| Binding::of(variable).ok());
    let mut alike = all.filter(|it| it.binding == at.binding && (it.set == at.set || !has_sets));
    let first = alike.next()?;
    alike.all(|other| other == first).then_some(Resource::Bound(first))
}

/// A helper's module, with the bindings of the source.
fn rebound(
    words: Result<Vec<u32>, Trouble>,
    translation: &Translation<'_, '_>,
) -> Result<Box<Rebound>, NoVerdict> {
    let words = words
        .map_err(|(Trouble::Unable(why) | Trouble::Rejected(why))| NoVerdict::unsupported(why))?;
    let options = verify::Options { allow_needless_layout: true, ..Default::default() };
    let module = Module::from_words(&words)
        .ok()
        .filter(|it| verify::verify(it, &Analyses::default(), options).is_ok());
    let mut module = module.ok_or(NoVerdict::unsupported("the helper's SPIR-V is not valid"))?;
    if translation.language == Language::Hlsl {
        hlsl::repair(&mut module);
    }
    let rebound = Rebound::new(module, |at| match translation.slots {
        _ if at.set == hlsl::SAMPLERS => Ok(Resource::Bound(at)),
        Slots::Mapped(slots) => match slots.iter().find(|(slot, _)| *slot == at) {
            Some((_, resource)) => Ok(resource.clone()),
            None => Err(NoVerdict::unbound(at)),
        },
        Slots::Declared if at == hlsl::UNNUMBERED => Ok(Resource::PushConstants),
        Slots::Declared => declared(at, translation)
            .ok_or(NoVerdict::unsupported("a binding cannot be matched with one of the source")),
    });
    rebound.map(Box::new)
}

impl<'a> Built<'a> {
    /// Fails if the text is not valid, or cannot be judged.
    pub fn of(
        translation: &Translation<'a, '_>,
        source: Result<&Program<'_>, &NoVerdict>,
    ) -> Result<Self, Trouble> {
        let words = match translation.language {
            Language::Glsl => glsl::validate(translation).map(|()| glsl::compile(translation))?,
            Language::Hlsl => Ok(hlsl::compile(translation)?),
            Language::Msl => return metal::compile(translation, source).map(Built::Native),
            Language::Wgsl => dispatch::validate_standard(translation)
                .and(Ok(Err(Trouble::unable("Tint gives no module"))))?,
        };
        Ok(Built::Module(rebound(words, translation)))
    }

    pub fn with_runner<T>(
        &self,
        translation: &Translation<'_, '_>,
        (source, inputs): (&Program<'_>, &Inputs),
        work: impl FnOnce(Runner<'_>) -> T,
    ) -> T {
        let entry = translation.entry;
        match self {
            Built::Native(executable) => work(Runner {
                run: &|setting| executable.run(source, setting),
                compare_interfaces: &|| {
                    interface::compare_qualifiers(source, entry, executable.qualifiers()?)
                },
            }),
            Built::Module(rebound) => {
                let ready = rebound
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|rebound| Ok((rebound, Program::new(&rebound.module, inputs)?)));
                let ready = || ready.as_ref().map_err(Clone::clone);
                work(Runner {
                    run: &|setting: Setting<'_>| {
                        ready().and_then(|(rebound, program)| rebound.run(program, entry, setting))
                    },
                    compare_interfaces: &|| {
                        let (_, program) = ready()?;
                        let own = program.module.entry_points().next();
                        let own = own.ok_or(NoVerdict::unsupported(
                            "the helper's module has no entry point",
                        ))?;
                        interface::compare_entry_points([source, program], [entry, own])
                    },
                })
            }
        }
    }
}

/// The first error in a helper's message, without its place, and without the names and types that
/// it quotes.
fn kind_of(message: &str) -> String {
    let is_error = |line: &&str| line.to_lowercase().contains("error");
    let line = message.lines().find(is_error).or(message.lines().next()).unwrap_or_default();
    let place =
        crate::execute::pattern!(r"^.*?(?:ERROR: (?:\d+:\d+: )?|error(?:\[\w+\])?: |line \d+: )");
    let line = place.replace(line, "");
    let pieces = line.split('\'').enumerate().map(|(nth, piece)| match piece.trim() {
        quoted if nth % 2 == 1 && (quoted.is_empty() || is_name(quoted) || quoted.len() > 3) => "_",
        _ => piece,
    });
    let line = String::from_iter(pieces);
    let cause = line.split([';', '(']).next().unwrap_or_default().split(": no operation").next();
    generalise(cause.unwrap_or_default())
}

fn rejection(trouble: Trouble, language: Language) -> Rejection {
    match trouble {
        Trouble::Unable(why) => Rejection::Unsupported(why),
        Trouble::Rejected(message) => {
            let (title, helper) = (language.title(), language.helper().name().unwrap_or_default());
            let start = Vec::from_iter(message.lines().take(MESSAGE_LINES)).join("\n");
            let message =
                format!("the compiler's output is not valid {title}. {helper} says: {start}");
            Rejection::Error { kind: kind_of(&start), message }
        }
    }
}

impl<'a> Stages<'a> {
    /// Checks one entry point of a text that the compiler wrote by some route, if a helper has time for
    /// it: that it is valid (stage `ROUTE-valid`), that it computes what the input does
    /// (`ROUTE-result`), and that a pipeline sees the same stage in it (`ROUTE-interface`).
    ///
    /// `doubt` is asked after a wrong result. It says whether the fault may lie before the writer.
    pub(crate) fn text_output(
        &mut self,
        route: &str,
        translation: &Translation<'a, '_>,
        doubt: &dyn Fn(&Self, CheckKind, &Finding) -> Option<String>,
    ) {
        let (valid, language) = (format!("{route}-valid"), translation.language);
        if self.id(&valid, CheckKind::Valid).is_none()
            || !self.job.admits(language, translation.text)
        {
            return;
        }
        let (writer, first, outer) = (self.parent, self.count(), self.branch.clone());
        (self.branch.entry, self.branch.is_occasional) = (Some(translation.entry), true);
        let built =
            Built::of(translation, self.source()).map_err(|trouble| rejection(trouble, language));
        if let Some(built) = self.check(&valid, CheckKind::Valid, || built)
            && language != Language::Wgsl
            && let Some(source) = self.shared_source()
        {
            built.with_runner(
                translation,
                (&source, self.job.inputs),
                |Runner { run, compare_interfaces }| {
                    let valid = self.parent;
                    self.compare_runs(&format!("{route}-result"), run);
                    self.check_bounds(&format!("{route}-bounds"), run);
                    self.parent = valid;
                    self.compare_interfaces(&format!("{route}-interface"), |_| {
                        compare_interfaces()
                    });
                },
            );
        }
        self.review(first, |stages, kind, finding| match doubt(stages, kind, finding) {
            Some(why) => Opinion::Disagrees(why),
            None => stages.on_output(translation, kind, finding),
        });
        if let Ok(helper) = language.helper().name() {
            let remark = match language {
                Language::Msl if helper.contains("xcrun") => format!(
                    "{helper} compiled it. It ran as C++, with spirv-morph's header for Metal's library."
                ),
                Language::Msl => format!(
                    "{helper} compiled it as C++, with spirv-morph's header for Metal's library. Apple's compiler has not seen it."
                ),
                _ => format!("The text was given to {helper}."),
            };
            let findings =
                self.verdict.stages[first..].iter_mut().filter_map(|it| it.outcome.finding_mut());
            findings.for_each(|finding| finding.detail += &format!("\n{remark}"));
        }
        self.branch = outer;
        self.parent = writer;
    }
}
