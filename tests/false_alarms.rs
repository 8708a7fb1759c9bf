//! Correct compilers must not be blamed, and faulty ones must still be caught on the same shaders.

#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod common;

use common::{FINDING, built};

#[test]
fn entry_points_may_be_listed_in_another_order() {
    let dir = built("entry_order_kernels.spvasm");
    let said = dir.morph(&["check", "a.spv", "--naga"]).expect(0);
    assert!(!said.contains("wrong result") && !said.contains("no verdict"), "{said}");

    let swap = r#"s/"main"/"was"/; s/"other"/"main"/; s/"was"/"other"/"#;
    let said = dir.check_edited(swap).expect(FINDING);
    assert!(said.contains("compute entry point `other`, word 0"), "{said}");
}

#[test]
fn a_campaign_reports_nothing_about_the_order_of_functions() {
    let dir = built("entry_order_clean.spvasm");
    let swap = ["generate", "a.spv", "--only", "swap_two_functions", "--max-transformations", "1"];
    dir.morph(&[&swap[..], &["--seed", "1", "-o", "swapped.spv"]].concat()).expect(0);
    assert!(dir.read("swapped.spv") != dir.read("a.spv"));
    dir.morph(&["check", "swapped.spv", "--naga"]).expect(0);

    let campaign = ["campaign", "a.spv", "--naga", "--runs", "20", "--seed", "1", "-j", "1"];
    let said = dir.morph(&[&campaign[..], &["-o", "out"]].concat()).expect(0);
    assert!(said.contains("compared, and equal") && said.contains("\n0 finding(s)"), "{said}");
}

#[test]
fn a_sum_may_be_regrouped() {
    let dir = built("reassoc.comp");
    let said = dir.morph(&["check", "a.spv", "--compiler", "spirv-opt -O {in} -o {out}"]).expect(0);
    assert!(said.contains("output-result pass"), "{said}");
    #[cfg(feature = "vulkan")]
    dir.morph(&["check", "a.spv", "--vulkan"]).expect(0);
}

#[test]
fn a_sum_that_is_exact_in_every_grouping_is_still_judged() {
    let said = built("dyadic_sum.comp").check_edited("s/OpFAdd/OpFSub/").expect(FINDING);
    assert!(said.contains("wrong result"), "{said}");
}

#[test]
#[cfg(feature = "vulkan")]
fn the_driver_is_not_blamed_for_an_input_that_it_was_not_given() {
    let said = built("point_coord.frag").morph(&["check", "a.spv", "--vulkan"]).expect(0);
    assert!(said.contains("built-in PointCoord"), "{said}");
}
