//! A fault in naga's output is listed only if something other than our own judges sees it too.

use super::{fronts::read_spirv, *};
use crate::{
    check::Rejection,
    execute::helpers::{self, Helper},
    interp::Inputs,
    ir::Module,
    known::KnownList,
    testing::{Names, shader, spirv_val},
};
use ::spirv::Op;
use std::cell::RefCell;

/// naga, from the front end of its options to the SPIR-V of one route.
struct Route {
    is_through_wgsl: bool,
    output: RefCell<Vec<u32>>,
}

impl Compiler for Route {
    fn name(&self) -> &str {
        "route"
    }

    fn version(&self) -> String {
        String::new()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let (Job { module: source, inputs, .. }, settings) =
            (stages.job, Settings(stages.job.options));
        let front = Front::ALL.into_iter().find(|it| it.name() == settings.get(FRONT)).unwrap();
        let ready = |module| {
            let ir = Ir::validated(module, None).unwrap();
            ir.resolved(source, inputs, None).unwrap().unwrap_or(ir)
        };
        let mut ir = ready(front.read(stages, settings).module.unwrap());
        if self.is_through_wgsl {
            ir = ready(fronts::read_wgsl(&wgsl::write(&ir, settings).unwrap()).unwrap());
        }
        self.output.replace(spirv::write(&ir, source, settings).unwrap());
    }
}

/// The name, the reproducer, its inputs and naga's SPIR-V for each entry whose first signature
/// holds `stage`.
fn outputs(stage: &str) -> Vec<(String, Module, Inputs, Module)> {
    helpers::choose(&[Helper::Cross, Helper::Glslang]);
    let found = KnownList::embedded().0.into_iter().filter_map(|entry| {
        let signature = entry.signatures.first()?.to_string();
        let route = signature.split_once(stage)?.0;
        let route = Route { is_through_wgsl: route.ends_with("wgsl-"), output: Default::default() };
        let (shader, inputs) = entry.reproducer().unwrap();
        Job { options: &entry.options, ..Job::new(shader.module(), &inputs, None) }.run(&route);
        let output = Module::from_words(&route.output.take()).expect(&entry.name);
        Some((entry.name, shader.into_module(), inputs, output))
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
        match Ir::validated(read_spirv(&source, &source.to_le_bytes()).unwrap(), Some(&source)) {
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
    for (name, _, _, output) in outputs("spv-valid: ") {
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
    for (name, source, inputs, output) in outputs("spv-result: ") {
        let expected = interp::run(&source, &inputs).unwrap();
        let on_device =
            |module| interp::tests::compare(&expected, &device.run(module, &inputs).unwrap());
        assert_eq!(on_device(&source), Comparison::Equal, "{name}");
        // A barrier that has become too narrow leaves a race, which a device need not lose.
        let scopes = |module: &Module| {
            let barriers = module.insts_of(Op::ControlBarrier);
            barriers.map(|it| it.def_at(0).unwrap().word(0)).max()
        };
        let is_narrower = scopes(&source).is_some_and(|scope| scopes(&output) > Some(scope));
        assert!(is_narrower || matches!(on_device(&output), Comparison::Different(_)), "{name}");
    }
}

#[test]
fn the_version_in_reports_is_the_pinned_one() {
    assert!(
        include_str!("../../../Cargo.toml").contains(&format!("naga = {{ version = \"={PINNED}\""))
    );
}
