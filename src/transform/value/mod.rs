//! Transformations that compute a value in another way, or move its computation.

mod operands;
mod phis;

mod add_bit_instruction_synonym;
mod add_image_sample_unused_components;
mod add_loop_to_create_int_constant_synonym;
mod add_opphi_synonym;
mod add_synonym;
mod composite_construct;
mod composite_extract;
mod composite_insert;
mod compute_data_synonym_fact_closure;
mod equation_instruction;
mod expand_vector_reduction;
mod invert_comparison_operator;
mod make_vector_operation_dynamic;
mod move_instruction_down;
mod propagate_instruction_down;
mod propagate_instruction_up;
mod record_synonymous_constants;
mod replace_add_sub_mul_with_carrying_extended;
mod replace_boolean_constant_with_constant_binary;
mod replace_constant_with_uniform;
mod replace_id_with_synonym;
mod replace_irrelevant_id;
mod replace_linear_algebra_instruction;
mod replace_opphi_id_from_dead_predecessor;
mod swap_commutable_operands;
mod vector_shuffle;
mod wrap_vector_synonym;
