//! Rewrites of how values flow: through phis, through variables, and out of constructs.

mod inside;
mod paths;

mod copy_operand_in_dominator;
mod forward_to_load;
mod hoist_instruction;
mod promote_variable;
mod propagate_copy;
mod replace_phi_with_variable;
