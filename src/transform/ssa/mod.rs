//! Rewrites of how values flow: through phis, through variables, and out of constructs.

mod inside;
mod paths;

mod copy_operand_in_dominator;
mod forward_to_load;
mod hoist_instruction;
mod promote_variable;
mod propagate_copy;
mod replace_phi_with_variable;

use super::Entry;
use crate::format::proto::*;

pub(super) const ENTRIES: &[Entry] = &[
    Entry::of::<CopyOperandInDominator>(6),
    Entry::of::<ForwardToLoad>(5),
    Entry::of::<HoistInstruction>(8),
    Entry::of::<PromoteVariable>(10),
    Entry::of::<PropagateCopy>(3),
    Entry::of::<ReplacePhiWithVariable>(4),
];
