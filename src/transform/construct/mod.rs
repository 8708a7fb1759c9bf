//! Rewrites of switches and loops.

mod extent;
mod loops;
mod selector;
mod stretch;
mod switch;

mod add_switch_literals;
mod copy_exit_test_to_back_edge;
mod divert_switch_value;
mod make_back_edge_conditional;
mod move_continue_boundary;
mod move_exit_test_into_header;
mod peel_loop;
mod permute_switch_cases;
mod replace_conditional_with_switch;
mod replace_switch_case_with_conditional;
mod split_case_with_fall_through;
mod wrap_region_in_loop;
mod wrap_region_in_switch;
