//! Second opinions. A helper can be wrong, so its word against a compiler is put to another route.

use super::{
    CheckKind, Finding, Outcome, Rejection, Stages, interface,
    results::{Results, allowance_after},
    text::Built,
};
use crate::{
    execute::{Language, Translation, cross, dispatch, glsl, helpers::Trouble, hlsl, metal},
    interp::{Leeway, NoVerdict, Outputs, Program, Setting, find_entry_point},
    ir::{EntryPoint, Inst, Module, Section},
};
use spirv::Op;
use std::cmp::Ordering;

/// What another route says of a failure.
#[derive(Clone, Debug)]
pub enum Opinion {
    /// It bears the finding out, as this sentence says.
    Agrees(String),
    /// The failure may be the helper's, for a reason that has nothing particular to one input.
    Disagrees(String),
    /// It cannot say, for this reason.
    None(String),
}

impl Opinion {
    fn or_else(self, other: impl FnOnce() -> Opinion) -> Opinion {
        match self {
            Opinion::None(first) => match other() {
                Opinion::None(second) => Opinion::None(format!("{first}; {second}")),
                opinion => opinion,
            },
            opinion => opinion,
        }
    }
}

impl From<Trouble> for Opinion {
    fn from((Trouble::Unable(why) | Trouble::Rejected(why)): Trouble) -> Opinion {
        Opinion::None(why)
    }
}

/// Whether Mesa gets past the line that glslang has rejected. An error in another line confirms nothing.
fn mesa_accepts_line_of(finding: &Finding, text: &Translation<'_, '_>) -> Result<bool, Trouble> {
    match dispatch::validate(text) {
        Err(Trouble::Rejected(said)) => match glsl::place_of_errors(&said, &finding.detail) {
            Ordering::Less => Err(Trouble::unable("Mesa stops at an earlier line")),
            place => Ok(place == Ordering::Greater),
        },
        other => other.map(|()| true),
    }
}

impl<'a> Stages<'a> {
    /// How many checks have been recorded.
    pub(crate) fn count(&self) -> usize {
        self.verdict.stages.len()
    }

    /// Whether the check of a number has run, and passed.
    pub(crate) fn has_passed(&self, index: usize) -> bool {
        self.verdict.stages.get(index).is_some_and(|record| record.outcome == Outcome::Pass)
    }

    /// Puts each failure from the check of a number on to another route.
    pub(crate) fn review(
        &mut self,
        first: usize,
        ask: impl Fn(&Self, CheckKind, &Finding) -> Opinion,
    ) {
        for index in first..self.count() {
            let record = &self.verdict.stages[index];
            let Some(finding) = record.outcome.finding() else { continue };
            let remark = match ask(self, record.id.kind, finding) {
                Opinion::Agrees(sentence) => sentence,
                Opinion::None(why) => format!("No second route could confirm this: {why}."),
                Opinion::Disagrees(why) => {
                    self.verdict.stages[index].outcome = Outcome::NoVerdict(why);
                    continue;
                }
            };
            if let Some(finding) = self.verdict.stages[index].outcome.finding_mut() {
                finding.detail = format!("{}\n{remark}", finding.detail.trim_end());
            }
        }
    }

    /// Whether a run is right on the inputs of a finding.
    fn is_right(
        &self,
        finding: &Finding,
        (entry, leeway): (EntryPoint<'_>, Leeway),
        run: impl FnOnce(Setting<'_>) -> Result<Outputs, NoVerdict>,
    ) -> Result<bool, Trouble> {
        let (inputs, unable) =
            (finding.inputs(self.job.inputs), |stop: &NoVerdict| Trouble::Unable(stop.kind()));
        let source = self.source().map_err(unable)?;
        let expected =
            source.run(Setting { leeway, ..Setting::on(&inputs) }).map_err(|it| unable(&it))?;
        let actual = run(Setting { allowance: allowance_after(&expected), ..Setting::on(&inputs) });
        let mut results = Results::default();
        results.add(&expected.only(&entry.into()), actual.as_ref(), None);
        match results.outcome(|_| finding.clone()) {
            Some(Outcome::Pass) => Ok(true),
            Some(Outcome::Failed(_)) => Ok(false),
            // To end at all is to do better than an output that is undefined or endless.
            _ if actual.is_ok() && !finding.detail.contains(Results::DIFFERS) => Ok(true),
            Some(Outcome::NoVerdict(why)) => Err(Trouble::Unable(why)),
            None => Err(Trouble::unable("there is nothing to compare")),
        }
    }

    /// Whether SPIR-V for the same entry point fails the kind of check that a text has failed.
    pub(crate) fn fails_too(&self, words: &[u32], kind: CheckKind, finding: &Finding) -> bool {
        let fails = || {
            let (module, entry) = (Module::from_words(words).ok()?, self.branch.entry?);
            let (source, program) =
                (self.source().ok()?, Program::new(&module, self.job.inputs).ok()?);
            let own = find_entry_point(&module, entry.model()?, &entry.name())?;
            match kind {
                CheckKind::Result => {
                    let run = |setting: Setting<'_>| Ok(program.run(setting)?.only(&own.into()));
                    self.is_right(finding, (entry, Leeway::Shared), run)
                        .ok()
                        .map(|is_right| !is_right)
                }
                CheckKind::Interface => {
                    let compared =
                        interface::compare_entry_points([source, &program], [entry, own]);
                    Some(matches!(compared, Err(Rejection::Error { .. })))
                }
                CheckKind::Compile | CheckKind::Valid => None,
            }
        };
        fails().unwrap_or(false)
    }

    /// Whether Mesa or Tint accepts a text, and for a wrong result whether it is right there.
    fn is_fine_on_stack(
        &self,
        text: &Translation<'_, '_>,
        is_result: bool,
        finding: &Finding,
    ) -> Result<bool, Trouble> {
        match dispatch::validate(text) {
            Err(Trouble::Rejected(_)) if !is_result => return Ok(false),
            Err(Trouble::Rejected(_)) => {
                return Err(Trouble::unable("the second compiler rejects the text"));
            }
            Ok(()) if is_result => {}
            other => return other.map(|()| true),
        }
        self.is_right(finding, (text.entry, Leeway::Any), |setting| {
            let run = dispatch::run(text, self.source().map_err(Clone::clone)?, setting.inputs);
            run.map_err(|(Trouble::Unable(why) | Trouble::Rejected(why))| {
                NoVerdict::unsupported(why)
            })
        })
    }

    /// Whether a text that no compiler under test has touched passes the kind of check that failed.
    pub(crate) fn passes(
        &self,
        text: &Translation<'_, '_>,
        kind: CheckKind,
        finding: &Finding,
    ) -> Result<bool, Trouble> {
        let built = match Built::of(text, self.source()) {
            Err(Trouble::Rejected(_)) => return Ok(false),
            built => built?,
        };
        let source = self.source().map_err(|stop| Trouble::Unable(stop.kind()))?;
        built.with_runner(text, (source, self.job.inputs), |runner| match kind {
            CheckKind::Result => self.is_right(finding, (text.entry, Leeway::Shared), runner.run),
            CheckKind::Interface => Ok((runner.compare_interfaces)().is_ok()),
            CheckKind::Compile | CheckKind::Valid => Ok(true),
        })
    }

    /// The opinion of a control: SPIRV-Cross's translation of the same module, through the same helper.
    fn control(&self, of: &Translation<'_, '_>, kind: CheckKind, finding: &Finding) -> Opinion {
        let (mut module, title) =
            (self.job.inputs.baked_into(self.job.module), of.language.title());
        // SPIRV-Cross lets some names through that a helper refuses, and changes others.
        let names = module
            .section(Section::Debug)
            .filter(|it| matches!(it.op(), Op::Name | Op::MemberName));
        for name in Vec::from_iter(names.map(Inst::handle)) {
            module.edit().remove(name);
        }
        let text = match cross::translate(&module, of.entry, of.language) {
            Ok(text) => text,
            Err(why) => return Opinion::None(why),
        };
        match self.passes(&Translation::declared(of.language, &text, of.entry), kind, finding) {
            Ok(true) => Opinion::Agrees(format!(
                "As a control, SPIRV-Cross's {title} for the same module passes this check with the same helper."
            )),
            Ok(false) => {
                Opinion::Disagrees(format!("SPIRV-Cross's {title} fails with this helper too"))
            }
            Err(trouble) => trouble.into(),
        }
    }

    /// The second opinion on a failure of a text that a compiler wrote.
    pub(super) fn on_output(
        &self,
        text: &Translation<'_, '_>,
        kind: CheckKind,
        finding: &Finding,
    ) -> Opinion {
        let is_result = kind == CheckKind::Result;
        if text.language == Language::Hlsl
            && kind != CheckKind::Valid
            && let Some(mistake) = hlsl::mistake_in(text.text)
        {
            return Opinion::Disagrees(mistake);
        }
        if text.language == Language::Msl && is_result && metal::lacks_levels(text.text) {
            return Opinion::Disagrees(
                "Metal's textures of one dimension have only one level".into(),
            );
        }
        // A driver may well give the right values for a shader that is undefined.
        let is_for_mesa = text.language == Language::Glsl
            && !glsl::is_for_vulkan(text.text)
            && (kind == CheckKind::Valid || is_result && finding.detail.contains(Results::DIFFERS));
        let is_fine_with_mesa = || match is_result {
            true => self.is_fine_on_stack(text, true, finding),
            false => mesa_accepts_line_of(finding, text),
        };
        let mesa = match is_for_mesa.then(is_fine_with_mesa) {
            Some(Ok(true)) => Opinion::Disagrees("Mesa does not bear glslang out".into()),
            Some(Ok(false)) => Opinion::Agrees("It fails with Mesa too.".into()),
            Some(Err(trouble)) => trouble.into(),
            None if text.language == Language::Wgsl => {
                Opinion::Agrees("Tint is WGSL's reference compiler.".into())
            }
            None => return self.control(text, kind, finding),
        };
        mesa.or_else(|| match glsl::mistake_in(text.text).filter(|_| is_result) {
            Some(mistake) => Opinion::Disagrees(mistake),
            None => self.control(text, kind, finding),
        })
    }

    /// Tint's opinion on WGSL whose module from naga computes something else.
    pub(crate) fn on_wgsl_result(&self, text: &Translation<'_, '_>, finding: &Finding) -> Opinion {
        match self.is_fine_on_stack(text, true, finding) {
            Ok(true) => {
                Opinion::Disagrees("Tint does not bear naga's reading of the WGSL out".into())
            }
            Ok(false) => Opinion::Agrees(
                "naga made the module that was run, and the WGSL is wrong with Tint too.".into(),
            ),
            Err(Trouble::Unable(why) | Trouble::Rejected(why)) => {
                Opinion::None(format!("naga made the module that was run, and as for Tint, {why}"))
            }
        }
    }

    /// Tint's opinion on WGSL that a compiler was given and has failed on.
    pub(crate) fn on_wgsl_input(
        &self,
        text: &Translation<'_, '_>,
        kind: CheckKind,
        finding: &Finding,
    ) -> Opinion {
        match self.is_fine_on_stack(text, false, finding) {
            Ok(true) if kind == CheckKind::Result => {
                match self.is_fine_on_stack(text, true, finding) {
                    Ok(true) => Opinion::Agrees(
                        "With Tint, the WGSL that it was given computes what is expected.".into(),
                    ),
                    Ok(false) => Opinion::Disagrees(
                        "the WGSL that it was given is wrong with Tint too".into(),
                    ),
                    Err(_) => Opinion::Agrees(
                        "Tint accepts the WGSL that it was given, but cannot run it here.".into(),
                    ),
                }
            }
            Ok(true) => Opinion::Agrees("Tint accepts the WGSL that it was given.".into()),
            Ok(false) => Opinion::Disagrees("Tint rejects the WGSL that it was given".into()),
            Err(trouble) => trouble.into(),
        }
    }

    /// glslang's opinion on GLSL that a compiler was given and has failed on.
    pub(crate) fn on_glsl_input(
        &self,
        text: &Translation<'_, '_>,
        kind: CheckKind,
        finding: &Finding,
    ) -> Opinion {
        let passes = match glsl::validate_for_vulkan(text) {
            Err(Trouble::Rejected(_)) => Ok(false),
            _ => self.passes(text, kind, finding),
        };
        match passes {
            Ok(true) => Opinion::Agrees(
                "With glslang, the GLSL that it was given passes this check.".into(),
            ),
            Ok(false) => {
                Opinion::Disagrees("the GLSL that it was given fails with glslang too".into())
            }
            // SPIRV-Cross is wrong too often for its GLSL to count unchecked.
            Err(Trouble::Unable(why) | Trouble::Rejected(why)) => Opinion::Disagrees(why),
        }
    }
}
