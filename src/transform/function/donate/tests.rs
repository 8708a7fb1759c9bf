use super::*;
use crate::{
    testing::{files, read_module, spirv_val},
    transform::{Choices, Donor, FreshIds, Policy, Shader, fixture::Fixture},
};

fn propose<T>(
    shader: &mut Shader,
    features: Features,
    seed: u64,
    donors: &[Module],
    run: impl for<'a> FnOnce(&mut Proposer<'a>) -> T,
) -> T {
    let (choices, mut ids) = (Choices::new(seed), FreshIds::above(shader.module(), []));
    let policy = Policy {
        features,
        donors: &donors.iter().cloned().map(Donor::from).collect::<Vec<_>>(),
        excluded: &[],
        for_spirv_fuzz: false,
        max_words: usize::MAX,
        max_transformations: usize::MAX,
    };
    run(&mut Proposer::new(shader, &mut ids, &choices, policy))
}

/// Donates a module's first function to a compute shader, calls it, and gives the opcodes that came.
fn donated(donor: &Fixture, features: Features, is_livesafe: bool) -> Vec<Op> {
    let mut shader = Fixture::new("", &format!("{}OpReturn", "OpNop\n".repeat(10))).shader;
    let id = propose(&mut shader, features, 1, &[donor.shader.module().clone()], |p| {
        let id = donate_function(
            p,
            p.donors()[0].module().unwrap().functions().next().unwrap(),
            is_livesafe,
        )
        .unwrap();
        p.call_somewhere(id).map(|()| id).unwrap()
    });
    assert_eq!((shader.verify(), spirv_val(shader.module())), (Ok(()), Ok(())));
    assert_eq!(shader.facts().is_livesafe(id), is_livesafe);
    shader.module().insts().map(|inst| inst.op()).collect()
}

#[test]
fn every_modest_function_comes_along_and_nearly_all_can_be_livesafe() {
    let all = [files("corpus/seeds", "spv"), files("tests/data/ordinary", "spv")].concat();
    let donors: Vec<_> = all.iter().map(|file| read_module(file)).collect();
    let (mut count, mut livesafe) = (0, 0);
    // A switch has no stand-in for a selector whose type cannot come along.
    let switches_on_64_bits = |n: usize| {
        donors[n]
            .insts()
            .any(|inst| inst.op() == Op::Switch && inst.type_at(0).unwrap().width() == Some(64))
    };
    for (n, file) in all.iter().enumerate().filter(|&(n, _)| !switches_on_64_bits(n)) {
        let mut others = donors.iter().cycle().skip(n * 7 + 1);
        let module = others.find(|module| spirv_val(module).is_ok()).unwrap();
        let mut shader = Shader::new(module.clone(), Default::default()).unwrap();
        propose(&mut shader, Features::all(), n as u64, &donors, |p| {
            for function in
                p.donors()[n].module().unwrap().functions().filter(|&f| fits(f, MAX_WORDS))
            {
                for is_livesafe in [false, true] {
                    let id = donate_function(p, function, is_livesafe)
                        .unwrap_or_else(|e| panic!("{} {function:?}: {e}", file.display()));
                    assert_eq!(p.call_somewhere(id), Ok(()), "{}", file.display());
                    livesafe += usize::from(p.cx().facts.is_livesafe(id));
                }
                count += 1;
            }
        });
        assert_eq!(spirv_val(shader.module()), Ok(()), "{}", file.display());
    }
    println!("{livesafe} of {count} functions were made livesafe");
    assert!(count > all.len() / 2 && livesafe * 10 >= count * 9);
}

#[test]
fn what_the_recipient_lacks_gives_way() {
    let donor = Fixture::new(
        "; spv1.4
         OpCapability Int64
         %glsl = OpExtInstImport \"GLSL.std.450\"
         OpEntryPoint Fragment %main \"main\" %data
         OpExecutionMode %main OriginUpperLeft
         %long = OpTypeInt 64 1",
        "%p = OpAccessChain %ptr_word %data %int_0 %int_3
         %old = OpAtomicIAdd %int %p %uint_1 %uint_0 %int_1
         %wide = OpSConvert %long %old
         %narrow = OpSConvert %int %wide
         %real = OpConvertSToF %float %narrow
         %slope = OpDPdx %float %real
         %sine = OpExtInst %float %glsl Sin %slope
         %pair = OpCompositeConstruct %vec2 %sine %sine
         %chosen = OpSelect %vec2 %true %pair %pair
         OpKill",
    );
    let ops = donated(&donor, Features::all(), false);
    for gone in [Op::AtomicIAdd, Op::SConvert, Op::DPdx, Op::ExtInst, Op::Select, Op::Kill] {
        assert!(!ops.contains(&gone), "{gone:?}");
    }
    assert!(
        [Op::AccessChain, Op::ConvertSToF, Op::CompositeConstruct]
            .iter()
            .all(|op| ops.contains(op))
    );
}

#[test]
fn divisors_are_guarded_and_specialised_operations_come_only_where_they_can() {
    let donor = Fixture::new(
        "%spec = OpSpecConstant %int 5\n%sum = OpSpecConstantOp %int IAdd %spec %int_1",
        "%rest = OpSMod %int %sum %sum\nOpReturn",
    );
    let ops = donated(&donor, Features::all(), true);
    assert!(ops.windows(3).any(|ops| ops == [Op::BitwiseAnd, Op::BitwiseOr, Op::SMod]));
    assert!(!ops.contains(&Op::SpecConstantOp));
    assert!(donated(&donor, Features::all(), false).contains(&Op::SpecConstantOp));
    assert!(!donated(&donor, Features::empty(), false).contains(&Op::SpecConstantOp));
}

#[test]
fn nothing_comes_without_a_donor() {
    let mut shader = Fixture::new("", "OpReturn").shader;
    assert!(propose(&mut shader, Features::all(), 1, &[], donate).is_err());
    assert_eq!(shader.module().functions().len(), 1);
}
