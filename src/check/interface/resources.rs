//! Compares the descriptors that two modules need.

use super::Change;
use crate::interp::Interface;

/// Fails if the output needs a descriptor that a pipeline for the source would not have.
pub fn compare([source, output]: [&Interface; 2]) -> Result<(), Change> {
    let change =
        |what: &dyn ToString| Err(Change::new("a resource is added or changed", what.to_string()));
    for new in &output.buffers {
        if !source
            .buffers
            .iter()
            .any(|old| (old.place, old.is_storage) == (new.place, new.is_storage))
        {
            return change(&new.place);
        }
    }
    for new in &output.images {
        let mut alike = source.images.iter().filter(|old| old.place() == new.place());
        if !alike.any(|old| new.can_be_bound_to(old)) {
            return change(&new.place());
        }
    }
    // A combined descriptor can serve as an image and as a sampler.
    let combined =
        source.images.iter().filter(|image| image.is_combined).map(|image| &image.binding);
    let samplers: Vec<_> = source.samplers.iter().chain(combined).collect();
    match output.samplers.iter().find(|binding| !samplers.contains(binding)) {
        Some(binding) => change(&format_args!("the sampler at {binding}")),
        None => Ok(()),
    }
}
