//! Checks an output that guards its indices, on inputs that take an index of its source out of bounds.

use super::{CheckKind, Rejection, Stages, output::Run, results::allowance_after};
use crate::interp::{self, Comparison, Inputs, Outputs, Setting, allowance_beside};

/// What a compiler promises for an index that is out of bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// Some index in bounds takes its place.
    Restrict,
    /// A load gives zeros, and a store does nothing.
    ReadZero,
}

impl Stages<'_> {
    /// What the source computes if it reads zeros, on inputs that make it stray.
    fn straying(&self, inputs: &Inputs) -> Option<Outputs> {
        let steps = allowance_beside(self.job.expected.map(|outputs| outputs.steps));
        let (source, setting) = (self.source().ok()?, Setting::on(inputs).within(steps));
        source.run(setting).err().filter(|stop| stop.is_out_of_bounds())?;
        source.run(Setting { reads_zero: true, ..setting }).ok()
    }

    pub(super) fn check_bounds(&mut self, stage: &str, run: Run<'_>) {
        let Some(guard) = self.branch.guard else { return };
        // An output that is wrong within bounds would be wrong here too, and for the same cause.
        let last = self.verdict.stages.last().filter(|it| it.id.kind == CheckKind::Result);
        if last.is_some_and(|result| result.outcome.finding().is_some()) {
            return;
        }
        // The default guard is on at every step, and three more runs of each would cost too much.
        let is_routine =
            guard == Guard::Restrict && !self.branch.is_occasional && self.job.options.is_empty();
        if self.id(stage, CheckKind::Valid).is_none() || is_routine && self.job.pace.is_quick() {
            return;
        }
        let mut strays = (self.job.strays)();
        if self.job.pace.is_quick() && !strays.is_empty() {
            strays = vec![strays.swap_remove(self.job.module.size() % strays.len())];
        }
        let own = self.job.expected.is_none().then_some((self.job.inputs, false));
        let (mut outcome, mut culprit) = (None, None);
        for (inputs, is_other) in own.into_iter().chain(strays.iter().map(|it| (&**it, true))) {
            let Some(expected) = self.straying(inputs) else { continue };
            let actual =
                run(Setting { allowance: allowance_after(&expected), ..Setting::on(inputs) });
            let (kind, how) = match actual {
                Err(stop) if stop.is_out_of_bounds() => {
                    ("an index is not guarded", stop.to_string())
                }
                Err(_) => continue,
                Ok(actual) => match interp::compare(&self.in_focus(&expected), &actual) {
                    (Comparison::Different(difference), _) if guard == Guard::ReadZero => {
                        ("a guarded access has an effect, or reads no zero", difference.to_string())
                    }
                    _ => {
                        outcome = Some(Ok(()));
                        continue;
                    }
                },
            };
            let message = format!(
                "where an index of its source is out of bounds, in the compiler's output {kind}: {how}"
            );
            outcome = Some(Err(Rejection::Error { kind: kind.into(), message }));
            culprit = is_other.then(|| inputs.to_json());
            break;
        }
        let Some(outcome) = outcome else { return };
        self.check(stage, CheckKind::Valid, || outcome);
        if let Some(finding) =
            self.verdict.stages.last_mut().and_then(|it| it.outcome.finding_mut())
        {
            finding.other_inputs = culprit;
        }
    }
}
