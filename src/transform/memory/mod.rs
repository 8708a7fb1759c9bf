//! Transformations that load, store and route values through memory.

mod access_chain;
mod add_copy_memory;
mod load;
mod mutate_pointer;
mod push_id_through_variable;
mod replace_copy_memory_with_load_store;
mod replace_copy_object_with_store_load;
mod replace_load_store_with_copy_memory;
mod store;
mod swap_function_variables;
mod toggle_access_chain_instruction;

mod atomic;
#[cfg(test)]
mod fixture;
pub(super) mod interface;
pub(super) mod place;
pub(super) mod pointer;
pub(super) mod variable;
