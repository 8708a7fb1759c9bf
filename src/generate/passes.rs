//! What the generator knows about particular passes.

use crate::transform::{Choices, Entry, Family};

/// Passes that only shuffle or annotate what is there. They open nothing up, so they run last.
const FINAL: &[&str] = &[
    "permute_phi_operands",
    "record_synonymous_constants",
    "swap_commutable_operands",
    "swap_function_variables",
    "swap_two_functions",
    "toggle_access_chain_instruction",
];

/// After any of the passes on the left, those on the right have new material.
const FOLLOW_UPS: &[(&str, &str)] = &[
    (
        "add_dead_block add_dead_break add_dead_continue",
        "store function_call replace_branch_from_dead_block_with_exit replace_opphi_id_from_dead_predecessor \
         replace_boolean_constant_with_constant_binary replace_irrelevant_id",
    ),
    (
        "add_synonym add_opphi_synonym add_bit_instruction_synonym add_loop_to_create_int_constant_synonym \
         composite_extract equation_instruction expand_vector_reduction push_id_through_variable",
        "replace_id_with_synonym add_opphi_synonym",
    ),
    (
        "composite_construct composite_insert vector_shuffle wrap_vector_synonym",
        "compute_data_synonym_fact_closure composite_extract make_vector_operation_dynamic",
    ),
    (
        "compute_in_vector_lane compute_lane_by_lane route_through_composite route_through_matrix",
        "make_vector_operation_dynamic route_through_aggregate replace_constant_with_uniform",
    ),
    ("route_through_matrix", "replace_linear_algebra_instruction route_through_composite"),
    (
        "route_through_aggregate route_through_twin nest_variable",
        "replace_load_store_with_copy_memory mutate_pointer outline_function",
    ),
    ("compute_data_synonym_fact_closure", "replace_id_with_synonym"),
    ("add_synonym", "replace_copy_object_with_store_load"),
    (
        "route_through_arithmetic route_through_bits route_through_conversion route_through_logic \
         rewrite_arithmetic rewrite_logic",
        "change_signedness rewrite_arithmetic rewrite_logic replace_constant_with_uniform \
         compute_in_vector_lane",
    ),
    ("add_capability", "route_through_conversion route_through_arithmetic route_through_bits"),
    (
        "add_local_variable add_global_variable access_chain",
        "access_chain load store mutate_pointer add_copy_memory",
    ),
    ("add_copy_memory replace_load_store_with_copy_memory", "replace_copy_memory_with_load_store"),
    (
        "promote_variable",
        "promote_variable replace_phi_with_variable hoist_instruction copy_operand_in_dominator \
         add_unreachable_block bypass_merge_block",
    ),
    ("replace_phi_with_variable push_id_through_variable", "promote_variable forward_to_load"),
    (
        "add_opphi_synonym add_loop_to_create_int_constant_synonym",
        "propagate_copy replace_phi_with_variable",
    ),
    (
        "push_id_through_variable replace_copy_memory_with_load_store",
        "replace_load_store_with_copy_memory",
    ),
    (
        "replace_boolean_constant_with_constant_binary",
        "replace_constant_with_uniform invert_comparison_operator",
    ),
    (
        "split_block",
        "add_dead_block add_dead_break add_dead_continue outline_function propagate_instruction_up move_block_down",
    ),
    (
        "add_loop_preheader add_loop_to_create_int_constant_synonym",
        "duplicate_region_with_selection add_dead_break add_dead_continue",
    ),
    (
        "duplicate_region_with_selection wrap_region_in_selection replace_opselect_with_conditional_branch",
        "flatten_conditional_branch swap_conditional_branch_operands propagate_instruction_up propagate_instruction_down",
    ),
    (
        "replace_conditional_with_switch wrap_region_in_switch",
        "split_case_with_fall_through add_switch_literals replace_switch_case_with_conditional",
    ),
    (
        "split_case_with_fall_through add_switch_literals",
        "add_switch_literals permute_switch_cases add_dead_break add_dead_continue",
    ),
    (
        "wrap_region_in_loop peel_loop",
        "move_continue_boundary make_back_edge_conditional replace_conditional_with_switch add_dead_continue",
    ),
    (
        "make_back_edge_conditional copy_exit_test_to_back_edge",
        "move_block_down move_continue_boundary",
    ),
    ("flatten_conditional_branch", "replace_opselect_with_conditional_branch merge_blocks"),
    (
        "propagate_instruction_up propagate_instruction_down",
        "move_instruction_down propagate_instruction_up propagate_instruction_down",
    ),
    (
        "replace_branch_from_dead_block_with_exit",
        "merge_function_returns wrap_early_terminator_in_function",
    ),
    (
        "add_unreachable_block wrap_tail_in_construct bypass_merge_block",
        "add_unreachable_store reorder_blocks remove_unreachable_block",
    ),
    ("add_dead_break add_dead_continue make_back_edge_conditional", "reorder_blocks"),
    (
        "wrap_region_in_loop wrap_region_in_switch",
        "add_unreachable_store promote_variable forward_to_load hoist_instruction copy_operand_in_dominator",
    ),
    ("add_function", "function_call"),
    (
        "add_probe",
        "promote_variable inline_function change_signedness replace_linear_algebra_instruction",
    ),
    (
        "function_call outline_function",
        "add_parameter permute_function_parameters replace_parameter_with_global replace_params_with_struct inline_function",
    ),
    (
        "add_parameter",
        "replace_irrelevant_id permute_function_parameters replace_params_with_struct",
    ),
    ("merge_function_returns wrap_early_terminator_in_function", "inline_function"),
    ("inline_function", "merge_blocks outline_function"),
];

pub fn is_final(entry: &Entry) -> bool {
    entry.family == Family::Hint || FINAL.contains(&entry.name)
}

/// The names of the passes worth running after one.
pub fn follow_ups(entry: &Entry) -> impl Iterator<Item = &'static str> {
    let rows = FOLLOW_UPS.iter().filter(|(causes, _)| {
        causes.contains(entry.name) && causes.split_whitespace().any(|name| name == entry.name)
    });
    rows.flat_map(|(_, next)| next.split_whitespace())
}

/// Swarm testing: runs that each lack some features find more than runs that all have everything.
pub fn thin_out(enabled: &mut Vec<&'static Entry>, choices: &Choices) {
    let kept: Vec<_> = enabled.iter().copied().filter(|_| choices.chance(50)).collect();
    if !kept.is_empty() {
        *enabled = kept;
    }
}

#[cfg(test)]
#[test]
fn every_name_is_a_transformation() {
    let rows = FOLLOW_UPS
        .iter()
        .flat_map(|(causes, next)| causes.split_whitespace().chain(next.split_whitespace()));
    let unknown: Vec<_> =
        rows.chain(FINAL.iter().copied()).filter(|name| Entry::named(name).is_none()).collect();
    assert_eq!(unknown, [""; 0]);
}
