//! Facts that come with a module, checked against it as far as its text allows.

use super::{Datum, Facts};
use crate::{
    format::proto::{DataDescriptor, Fact, fact},
    ir::{Id, Module},
};
use spirv::Op;

/// A fact that cannot be about its module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("fact {number} does not fit the module: {cause}")]
pub struct FactError {
    /// Counted from 1.
    number: usize,
    cause: String,
}

impl Facts {
    /// The facts in a list, about a valid module.
    pub fn from_messages(module: &Module, messages: &[Fact]) -> Result<Facts, FactError> {
        let mut facts = Facts::default();
        for (message, number) in messages.iter().zip(1..) {
            let fact = message.fact.as_ref().ok_or_else(|| "it is empty".to_owned());
            fact.and_then(|fact| facts.add_message(module, fact))
                .map_err(|cause| FactError { number, cause })?;
        }
        Ok(facts)
    }

    fn add_message(&mut self, module: &Module, fact: &fact::Fact) -> Result<(), String> {
        use fact::Fact::*;
        let unrelated = |facts: &Facts, id: u32, is_pointer: bool| match module
            .def(id)
            .and_then(|def| def.ty())
        {
            _ if facts.data_of(id.into()).len() > 0 => {
                Err(format!("%{id} is in a synonym or an equation"))
            }
            Some(ty) if ty.is_pointer() == is_pointer => Ok(id),
            _ if is_pointer => Err(format!("%{id} is no pointer")),
            _ => Err(format!("%{id} is a pointer, or no value")),
        };
        match fact {
            ConstantUniformFact(fact) => self.add_uniform(module, fact)?,
            BlockIsDeadFact(fact) => {
                let id = fact.block_id;
                self.add_dead(module.find_block(id).ok_or_else(|| format!("%{id} is no block"))?);
            }
            FunctionIsLivesafeFact(fact) => {
                let id = fact.function_id;
                self.add_livesafe(
                    module.find_function(id).ok_or_else(|| format!("%{id} is no function"))?,
                );
            }
            IdIsIrrelevant(fact) => self.add_irrelevant(unrelated(self, fact.result_id, false)?),
            PointeeValueIsIrrelevantFact(fact) => {
                self.add_irrelevant_pointee(unrelated(self, fact.pointer_id, true)?)
            }
            DataSynonymFact(fact) => {
                let datum = |data: &Option<DataDescriptor>| {
                    data.as_ref()
                        .map(|data| Datum::at(data.object, &data.index))
                        .ok_or("it lacks a side")
                };
                let (a, b) = (datum(&fact.data1)?, datum(&fact.data2)?);
                if !self.add_synonym(module, a.clone(), b.clone()) {
                    return Err(format!("{a} and {b} are not relevant values of comparable types"));
                }
            }
            IdEquationFact(fact) => {
                let (id, operands) =
                    (Id::from(fact.lhs_id), fact.rhs_id.iter().map(Id::from).collect::<Vec<_>>());
                if !Op::from_u32(fact.opcode)
                    .is_some_and(|op| self.add_equation(module, id, op, &operands))
                {
                    return Err(format!(
                        "opcode {} makes no equation for {id} from {operands:?}",
                        fact.opcode
                    ));
                }
            }
        }
        Ok(())
    }
}
