//! The checks of what a compiler has made: SPIR-V, or a pipeline on a device.

use super::{
    Artifact, CheckKind, Job, Pace, Rejection, Stages, generalise, interface,
    job::Trial,
    results::{Results, allowance_after, hasty_allowance_after},
    skipped::is_skipped,
};
use crate::{
    analysis::Analyses,
    execute::Validation,
    interp::{Inputs, Leeway, NoVerdict, Outputs, Program, Setting},
    ir::Module,
    verify::{self, Options, Rule},
};
use std::{borrow::Cow, fmt::Display, mem::replace};

/// Runs a compiler's output.
pub type Run<'a> = &'a dyn Fn(Setting<'_>) -> Result<Outputs, NoVerdict>;

fn invalid(kind: String, cause: &dyn Display) -> Rejection {
    Rejection::Error {
        kind,
        message: format!("the compiler's output is not valid SPIR-V: {cause}"),
    }
}

impl Stages<'_> {
    /// Checks SPIR-V that the compiler wrote by some route: that it is valid (stage `ROUTE-valid`,
    /// and `ROUTE-spirv-val` if there is time for that program), that a pipeline sees the input's
    /// interface in it (`ROUTE-interface`), and that it computes what the input does (`ROUTE-result`).
    pub fn output(&mut self, route: &str, words: &[u32]) {
        self.spirv_output(route, words, |output| Ok(Cow::Borrowed(output)));
    }

    /// [`Stages::output`], for an output that has the module's meaning only once it is restored.
    pub(crate) fn spirv_output(
        &mut self,
        route: &str,
        words: &[u32],
        restore: impl FnOnce(&Module) -> Result<Cow<'_, Module>, NoVerdict>,
    ) {
        // `Stages::id` alone would leave the result's check on, as that can do without this stage.
        if self.job.pace == Pace::Bare || is_skipped(&format!("{route}-valid")) {
            return;
        }
        let (writer, first, output) = (self.parent, self.count(), Module::from_words(words));
        let verify = |options| match &output {
            Ok(output) => verify::verify(output, &Analyses::default(), options)
                .map_err(|error| (Some(error.rule), invalid(format!("{:?}", error.rule), &error))),
            Err(error) => Err((None, invalid("Unreadable".into(), error))),
        };
        let mut broken = None;
        let validity = self.check(&format!("{route}-valid"), CheckKind::Valid, || {
            verify(Options::default()).map_err(|(rule, rejection)| {
                broken = rule;
                rejection
            })
        });
        // A layout that nothing reads changes no result, so that check lies beside this one.
        let has_meaning = validity.is_some()
            || matches!(broken, None | Some(Rule::ExplicitLayout))
                && verify(Options { allow_needless_layout: true, ..Options::default() }).is_ok();
        if let Some(output) = output.as_ref().ok().filter(|_| has_meaning) {
            let (valid, restored) = (self.parent, restore(output));
            let restored = restored.as_deref().map_err(Clone::clone);
            let program = restored.and_then(|output| Program::new(output, self.job.inputs));
            let run = |setting: Setting<'_>| program.as_ref().map_err(Clone::clone)?.run(setting);
            self.compare_runs(&format!("{route}-result"), &run);
            self.check_bounds(&format!("{route}-bounds"), &run);
            self.parent = valid;
            self.compare_interfaces(&format!("{route}-interface"), |source| {
                interface::compare(source, program.as_ref().map_err(Clone::clone)?)
            });
            self.parent = valid;
            // While helpers take turns, one output of each module has time for it.
            let has_turn = self.job.gate.is_none()
                || !self.verdict.stages.iter().any(|it| it.id.stage.ends_with("-spirv-val"));
            if validity.is_some() && !self.job.pace.is_quick() && has_turn {
                let source = self.job.module;
                let was_occasional = replace(&mut self.branch.is_occasional, true);
                self.check(&format!("{route}-spirv-val"), CheckKind::Valid, || {
                    ask_spirv_val(source, output)
                });
                self.branch.is_occasional = was_occasional;
            }
        }
        for failed in self.verdict.stages[first..].iter_mut() {
            failed.artifact = failed.outcome.finding().map(|_| Artifact::Spirv(words.to_vec()));
        }
        self.parent = writer;
    }

    /// Checks only what a module computes.
    pub(crate) fn compare_module(&mut self, stage: &str, output: &Module) {
        let program = Program::new(output, self.job.inputs);
        self.compare_runs(stage, &|setting| program.as_ref().map_err(Clone::clone)?.run(setting));
    }

    /// What is expected of the entry points that are left.
    pub(super) fn in_focus<'o>(&self, outputs: &'o Outputs) -> Cow<'o, Outputs> {
        match self.branch.entry.filter(|_| self.job.module.entry_points().nth(1).is_some()) {
            Some(entry) => Cow::Owned(outputs.only(&entry.into())),
            None => Cow::Borrowed(outputs),
        }
    }

    pub(super) fn compare_runs(&mut self, stage: &str, run: Run<'_>) {
        let Some(id) = self.id(stage, CheckKind::Result) else { return };
        let mut results = Results::default();
        let allowance = if self.job.is_hasty { hasty_allowance_after } else { allowance_after };
        let mut is_endless = false;
        let mut add =
            |results: &mut Results, expected: &Outputs, inputs: &Inputs, is_other: bool| {
                let actual = run(Setting { allowance: allowance(expected), ..Setting::on(inputs) });
                is_endless |= matches!(actual, Err(NoVerdict::Endless(_)));
                results.add(&self.in_focus(expected), actual.as_ref(), is_other.then_some(inputs));
            };
        if let Some(expected) = self.job.expected {
            add(&mut results, expected, self.job.inputs, false);
        }
        if !results.has_failed() {
            for Trial { inputs, expected } in
                self.trials.get_or_init(|| self.trials_with(Leeway::Shared))
            {
                if !results.has_failed() {
                    add(&mut results, expected, inputs, true);
                }
            }
        }
        self.verdict.is_hasty |= self.job.is_hasty && is_endless;
        self.record_results(id, results);
    }

    fn trials_with(&self, leeway: Leeway) -> Vec<Trial> {
        self.source().map_or(Vec::new(), |source| self.job.trials(source, leeway))
    }

    pub(super) fn compare_interfaces(
        &mut self,
        stage: &str,
        compare: impl FnOnce(&Program<'_>) -> Result<(), Rejection>,
    ) {
        if self.id(stage, CheckKind::Interface).is_none() {
            return;
        }
        let compared = self.source().map_err(|stop| stop.clone().into()).and_then(compare);
        self.check(stage, CheckKind::Interface, || compared);
    }

    /// Runs the module on a device (stage `run`), and checks what it computes there (`result`).
    #[cfg_attr(not(all(feature = "cli", feature = "vulkan")), allow(dead_code))]
    pub(crate) fn on_device(&mut self, run: impl Fn(&Inputs) -> Result<Outputs, Rejection>) {
        let Job { inputs, expected, .. } = self.job;
        let setting = Setting { leeway: Leeway::Any, ..Setting::on(inputs) };
        let own = expected.and_then(|_| self.source().ok()?.run(setting).ok());
        let trials = self.trials_with(Leeway::Any);
        let others = trials.iter().map(|trial| (&trial.expected, Some(&*trial.inputs)));
        let (mut results, mut culprit) = (Results::default(), None);
        let ran = self.run("run", || {
            // A shader that is undefined, or never ends, may crash or hang any driver.
            let mut outcome = Err(Rejection::Unsupported("the interpreter has no verdict".into()));
            for (expected, other) in own.iter().map(|expected| (expected, None)).chain(others) {
                match run(other.unwrap_or(inputs)) {
                    Ok(actual) => {
                        results.add(expected, Ok(&actual), other);
                        outcome = Ok(());
                    }
                    Err(refusal @ Rejection::Unsupported(_)) => outcome = outcome.or(Err(refusal)),
                    Err(error) => {
                        culprit = other.map(Inputs::to_json);
                        return Err(error);
                    }
                }
            }
            outcome
        });
        if let Some(finding) =
            self.verdict.stages.last_mut().and_then(|it| it.outcome.finding_mut())
        {
            finding.other_inputs = culprit;
        }
        if let Some(id) = ran.and(self.id("result", CheckKind::Result)) {
            self.record_results(id, results);
        }
    }
}

/// Fails if spirv-val rejects an output but not its source.
fn ask_spirv_val(source: &Module, output: &Module) -> Result<(), Rejection> {
    match Validation::of(output) {
        Validation::Accepted(_) => Ok(()),
        Validation::NotRun(reason) => Err(Rejection::Unsupported(format!("spirv-val: {reason}"))),
        Validation::Rejected(_) if Validation::of(source).is_rejection() => {
            Err(Rejection::Unsupported("spirv-val rejects the input too".into()))
        }
        Validation::Rejected(message) => {
            Err(invalid(rule_in(&message), &format_args!("spirv-val says: {message}")))
        }
    }
}

/// The rule that a message of spirv-val is about: Vulkan's name for it, or else the first line
/// without the ids in it.
fn rule_in(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    if let Some((name, _)) = line.split_once("[VUID-").and_then(|(_, rest)| rest.split_once(']')) {
        return format!("VUID-{name}");
    }
    let text = line.splitn(3, ": ").last().unwrap_or_default();
    let words = text.split(' ').map(|word| if word.contains('%') { "_" } else { word });
    generalise(&words.collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
#[test]
fn a_rule_has_nothing_of_one_module() {
    for (message, rule) in [
        (
            "error: line 9: [VUID-StandaloneSpirv-Flat-04744] Fragment input 7",
            "VUID-StandaloneSpirv-Flat-04744",
        ),
        (
            "error: line 31: ID '12[%count]' has 2 uses: here\n  %12 = OpLoad",
            "ID _ has N uses: here",
        ),
    ] {
        assert_eq!(rule_in(message), rule);
    }
}
