//! naga-cli as the command. One run of it is several of the stages that known entries name.

use crate::{
    check::{CheckId, CheckKind},
    execute::Language,
};

/// The name of its program, and of the compiler that the known list is about.
pub const NAME: &str = "naga";

/// The path of a failure, with the stages of the linked naga that each check stands for.
pub fn stages_behind(path: &[CheckId], output: Option<Language>) -> Vec<CheckId> {
    let route = output.map_or("spv".into(), |language| language.title().to_lowercase());
    let behind = |check: &CheckId| {
        let stages = match check.stage.strip_prefix("output-") {
            Some("result") if output == Some(Language::Wgsl) => "wgsl-in wgsl-spv-result".into(),
            Some(rest) => format!("{route}-{rest}"),
            None => format!("spv-in validate overrides {route}-out"),
        };
        let id = |stage| CheckId::new(NAME, stage, CheckKind::Compile);
        Vec::from_iter(stages.split(' ').map(id).chain([check.clone()]))
    };
    path.iter().flat_map(behind).collect()
}
