use super::{Kind, Spelling, print};
use crate::{
    case::Seed,
    execute::{Language, Translation, dispatch, helpers},
    generate::{Generator, embedded_donors},
    interp::Inputs,
    ir::Module,
    testing::{Names, shader},
    transform::Features,
};

fn every_kind(seed: u32) -> Spelling {
    Spelling::new(seed, Kind::ALL.iter().map(|&(kind, _)| kind))
}

#[track_caller]
fn expect_valid(text: &str, module: &Module) {
    helpers::choose(&[helpers::Helper::Tint]);
    let entry = module.entry_points().next().unwrap();
    let verdict = dispatch::validate(&Translation::declared(Language::Wgsl, text, entry));
    assert_eq!(verdict, Ok(()), "{text}");
}

#[test]
fn tint_accepts_the_seeds_and_their_variants_in_every_spelling() {
    let donors = embedded_donors();
    let generator = Generator {
        features: Features::empty(),
        max_transformations: 60,
        ..Generator::new(&donors)
    };
    let (mut printed, mut all) = ([0; 2], String::new());
    for (seed, number) in Seed::embedded().zip(0..) {
        let (original, inputs) = seed.load().unwrap();
        let mut variant = original.clone();
        generator.generate(&mut variant, number.into());
        for (shader, count) in [original, variant].iter().zip(&mut printed) {
            // `++` needs a plain literal 1, which the other kinds would respell.
            let terse = Spelling::new(number, [Kind::Nesting, Kind::Loops, Kind::Compound]);
            for spelling in [Spelling::default(), terse, every_kind(number)] {
                let Ok(text) = print(shader.module(), &inputs, spelling) else { continue };
                expect_valid(&text, shader.module());
                *count += usize::from(spelling == Spelling::default());
                all += &text;
            }
        }
    }
    assert!(printed.iter().all(|count| count * 5 >= Seed::embedded().len() * 4), "{printed:?}");
    let forms = [
        "    for (",
        "    while ",
        "    loop {",
        " += ",
        "++",
        "\nconst ",
        " override ",
        "\nalias ",
        "else if",
        " && ",
        "@size(",
        "@align(",
        "(*&",
        ".rg",
        "saturate(",
        "countLeadingZeros(",
        "pack4xI8(",
        "= 77;",
        "break if",
    ];
    assert_eq!(Vec::from_iter(forms.into_iter().filter(|form| !all.contains(form))), [""; 0]);
}

#[test]
fn what_would_be_an_error_in_a_constant_expression_is_left_to_run_time() {
    let globals = "%glsl = OpExtInstImport \"GLSL.std.450\"
        %big = OpConstant %int 2147483647
        %forty = OpConstant %int 40
        %huge = OpConstant %float 3e38
        %nan = OpConstant %float 0x1.8p+128
        %pair = OpConstantComposite %ivec2 %int_1 %int_2";
    let body = "%in = OpAccessChain %ptr_word %data %int_0 %int_0
        %x = OpLoad %int %in
        %a = OpSDiv %int %x %int_0
        %b = OpShiftLeftLogical %int %x %forty
        %c = OpShiftLeftLogical %int %big %int_1
        %d = OpFMul %float %huge %huge
        %e = OpFAdd %float %nan %huge
        %f = OpVectorExtractDynamic %int %pair %forty
        %g = OpBitFieldUExtract %int %x %forty %int_1
        %h = OpExtInst %int %glsl SClamp %x %int_2 %int_1
        %i = OpISub %int %int_1 %int_1
        %j = OpSMod %int %x %i
        OpReturn";
    let module = Names::default().assemble(&shader(globals, body));
    for spelling in (0..8).map(every_kind).chain([Spelling::default()]) {
        expect_valid(&print(&module, &Inputs::default(), spelling).unwrap(), &module);
    }
}

#[test]
fn what_wgsl_cannot_say_is_named() {
    for (seed, what) in [
        ("modular_power", "WGSL has no 64-bit integers"),
        ("slot_pool", "WGSL has no barriers in control flow that is not plainly uniform"),
        ("orbits", "WGSL has no ViewIndex"),
    ] {
        let (shader, inputs) = Seed::named(seed).unwrap().load().unwrap();
        let refusal = print(shader.module(), &inputs, Spelling::default()).unwrap_err();
        assert_eq!(refusal.to_string(), what);
    }
}
