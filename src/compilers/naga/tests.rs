//! A fault in naga's output is listed only if something other than our own judges sees it too.

use super::*;
use crate::{
    corpus::KNOWN,
    known::KnownList,
    testing::{Names, shader, spirv_val},
};

/// The name, the reproducer and naga's SPIR-V for each entry whose first signature holds `stage`.
fn outputs(stage: &str) -> Vec<(String, Module, Module)> {
    let compile = |name: String, signature: String| {
        let source = Module::from_bytes(KNOWN.read(&name, "spv")).unwrap();
        let mut module = read(&source, &source.to_le_bytes()).unwrap();
        if signature.starts_with("naga/wgsl") {
            let wgsl = writers::wgsl(&module, &validate(&module, None).unwrap()).unwrap();
            module = naga::front::wgsl::parse_str(&wgsl).unwrap();
        }
        let words =
            writers::spirv(&module, &validate(&module, None).unwrap(), (1, 3), Guards::On).unwrap();
        (name, source, Module::from_words(&words).unwrap())
    };
    let found = KnownList::embedded().0.into_iter().filter_map(|entry| {
        let signature = entry
            .signatures
            .first()
            .map(ToString::to_string)
            .filter(|text| text.contains(stage))?;
        Some(compile(entry.name, signature))
    });
    let found: Vec<_> = found.collect();
    assert!(!found.is_empty());
    found
}

#[test]
fn an_error_is_named_after_a_mistyped_value_only_if_that_leads_to_it() {
    let kind = |users: &str| {
        let body = format!(
            "%word = OpAccessChain %ptr_word %data %int_0 %int_0
            OpLine %file 1 1
            %signed = OpLoad %int %word
            %x = OpBitcast %uint %signed
            %shifted = OpShiftLeftLogical %int %x %x
            %again = OpShiftRightLogical %int %shifted %x
            {users}
            OpReturn"
        );
        let globals = "%file = OpString \"f\"\n%takes = OpTypeFunction %void %int %int %int";
        let source = Names::default().assemble(&shader(globals, &body));
        match validate(&read(&source, &source.to_le_bytes()).unwrap(), Some(&source)) {
            Err(Rejection::Error { kind, .. }) => kind,
            _ => String::new(),
        }
    };
    assert_eq!(kind("%sum = OpIAdd %int %again %int_1"), "Mistyped/OpShiftLeftLogical");
    assert_eq!(
        kind("%pair = OpCompositeConstruct %ivec2 %again %int_1"),
        "Mistyped/OpShiftLeftLogical"
    );
    let copied = "%copy = OpCopyObject %int %shifted\n%sum = OpIAdd %int %copy %int_1";
    assert_eq!(kind(copied), "Mistyped/OpShiftLeftLogical");
    assert!(kind("%minus = OpSNegate %uint %x").ends_with("/Negate"));
}

#[test]
fn spirv_val_confirms_every_known_invalid_output() {
    for (name, _, output) in outputs("-valid: ") {
        assert!(spirv_val(&output).is_err(), "{name}");
    }
}

#[cfg(feature = "vulkan")]
#[test]
fn lavapipe_confirms_every_known_wrong_result() {
    use crate::{
        execute::vulkan::Device,
        interp::{self, Comparison},
    };
    let device = Device::open(None).unwrap();
    for (name, source, output) in outputs("-result: ") {
        let inputs =
            Inputs::from_json(str::from_utf8(KNOWN.read(&name, "inputs.json")).unwrap()).unwrap();
        let inputs = inputs.complete(&source, &Default::default()).unwrap();
        let expected = interp::run(&source, &inputs).unwrap();
        let on_device =
            |module| interp::tests::compare(&expected, &device.run(module, &inputs).unwrap());
        assert_eq!(on_device(&source), Comparison::Equal, "{name}");
        assert!(matches!(on_device(&output), Comparison::Different(_)), "{name}");
    }
}

#[test]
fn the_version_in_reports_is_the_pinned_one() {
    assert!(
        include_str!("../../../Cargo.toml").contains(&format!("naga = {{ version = \"={PINNED}\""))
    );
}
