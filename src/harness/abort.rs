//! Ends the process on a finding, which is how libFuzzer learns of it.

use crate::{check::Signature, status::note};
use std::fmt;

/// Prints a report with the lines by which libFuzzer and ClusterFuzz tell crashes apart.
pub fn abort(token: &str, signature: &Signature, text: impl fmt::Display) -> ! {
    note(format_args!("\n==== spirv-morph finding ====\n{text}\n{}", identity(token, signature)));
    std::process::abort()
}

/// The lines by which crashes are told apart. libFuzzer reads the first. ClusterFuzz takes the second
/// and the next two stack frames, and compares them exactly. Real frames change with inlining and with
/// the toolchain, so two fixed ones come first. With a colon before it, `assertion … failed` in a
/// signature would pass for glibc's and replace the token. `scripts/test-grouping` checks all this.
fn identity(token: &str, signature: &Signature) -> String {
    let summary = signature.to_string().replace(':', "");
    format!(
        "DEDUP_TOKEN: {token}\npanic: FuzzerHash={token} {summary}\n    \
         #0 0x0 in spirv_morph::finding\n    #1 0x0 in spirv_morph::harness"
    )
}
