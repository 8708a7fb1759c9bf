//! The one type that the fuzz targets take.

use super::{Case, CaseError, MAGIC, Plan, Proposal};
use crate::format;
use arbitrary::{Arbitrary, Unstructured};
use rustc_hash::FxBuildHasher;
use std::{fmt, hash::BuildHasher};

/// A fuzzer input. Bytes that start like a Case file are read as one, and any others are a Plan.
/// Its `Debug` lists the steps, which is what `cargo fuzz fmt` prints.
pub struct Input {
    pub(crate) form: Form,
    /// A hash of the bytes.
    pub(crate) digest: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Plan(Plan),
    Case(Case),
    Unreadable(CaseError),
}

impl Form {
    pub fn from_bytes(bytes: &[u8]) -> Form {
        match bytes.strip_prefix(MAGIC) {
            Some(body) => Case::from_body(body).map_or_else(Form::Unreadable, Form::Case),
            None => {
                Form::Plan(Plan::arbitrary_take_rest(Unstructured::new(bytes)).unwrap_or_default())
            }
        }
    }
}

impl Input {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Input {
        Input { form: Form::from_bytes(bytes), digest: FxBuildHasher.hash_one(bytes) }
    }
}

impl<'a> Arbitrary<'a> for Input {
    fn arbitrary(u: &mut Unstructured<'a>) -> arbitrary::Result<Input> {
        u.bytes(u.len()).map(Input::from_bytes)
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let proposal = |f: &mut fmt::Formatter<'_>, number: usize, step: &Proposal| {
            write!(
                f,
                "\nstep {number}: {} (unresolved, choices {:#x})",
                step.entry().name,
                step.choices
            )
        };
        match &self.form {
            Form::Unreadable(error) => write!(f, "{error}"),
            Form::Plan(plan) => {
                write!(f, "Plan on seed {}, {} step(s)", plan.seed().name, plan.steps().len())?;
                plan.steps()
                    .iter()
                    .zip(1..)
                    .try_for_each(|(step, number)| proposal(f, number, step))
            }
            Form::Case(case) => {
                write!(f, "Case on seed {}, {} step(s)", case.seed.name, case.steps.len())?;
                for (step, number) in case.steps.iter().zip(1..) {
                    write!(f, "\nstep {number}: {}", step.pass)?;
                    step.transformations
                        .iter()
                        .try_for_each(|message| write!(f, "\n    {}", format::describe(message)))?;
                }
                case.unresolved.iter().try_for_each(|step| proposal(f, case.steps.len() + 1, step))
            }
        }
    }
}
