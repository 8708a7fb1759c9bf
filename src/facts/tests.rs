use super::*;
use crate::{
    format::read_facts,
    testing::{Names, path, read_module, shader},
};
use rand_pcg::{Pcg32, rand_core::Rng};
use spirv::Op;

/// A module with `count` values named by number for each of some types.
fn values(names: &Names, globals: &str, types: &[&str], count: usize) -> Module {
    let undefs =
        types.iter().flat_map(|ty| (0..count).map(move |n| format!("%{ty}{n} = OpUndef %{ty}\n")));
    names.assemble(&shader(globals, &(undefs.collect::<String>() + "OpReturn")))
}

#[test]
fn every_synonym_that_equations_give_is_true_in_wrapping_arithmetic() {
    let names = Names::default();
    let module = values(&names, "", &["int"], 24);
    let id = |n: usize| names.id(&format!("int{n}"));
    let mut rng = Pcg32::new(7, 7);
    let mut inferred = 0;
    for _ in 0..300 {
        let mut facts = Facts::default();
        let mut value = vec![rng.next_u32(), rng.next_u32()];
        for n in 2..24 {
            let [a, b] = [(); 2].map(|()| n - 1 - rng.next_u32() as usize % n.min(5));
            let (op, operands, result) = match rng.next_u32() % 3 {
                0 => (Op::IAdd, vec![id(a), id(b)], value[a].wrapping_add(value[b])),
                1 => (Op::ISub, vec![id(a), id(b)], value[a].wrapping_sub(value[b])),
                _ => (Op::SNegate, vec![id(a)], value[a].wrapping_neg()),
            };
            assert!(facts.add_equation(&module, id(n), op, &operands));
            value.push(result);
        }
        for (a, b) in (0..24).flat_map(|a| (0..a).map(move |b| (a, b))) {
            if facts.are_synonyms(&Datum::whole(id(a)), &Datum::whole(id(b))) {
                assert_eq!(value[a], value[b]);
                inferred += 1;
            }
        }
    }
    assert!(inferred > 300, "only {inferred} synonyms were inferred");
}

#[test]
fn conversions_of_synonyms_are_synonyms_whichever_is_known_first() {
    let names = Names::default();
    let module = values(&names, "", &["int", "float"], 3);
    let whole = |name| Datum::whole(names.id(name));
    let mut facts = Facts::default();
    for (float, op, int) in [
        ("float0", Op::ConvertSToF, "int0"),
        ("float1", Op::ConvertSToF, "int1"),
        ("float2", Op::ConvertUToF, "int1"),
    ] {
        assert!(facts.add_equation(&module, names.id(float), op, &[names.id(int)]));
    }
    assert!(!facts.are_synonyms(&whole("float0"), &whole("float1")));
    facts.add_synonym(&module, whole("int0"), whole("int1"));
    assert!(facts.are_synonyms(&whole("float0"), &whole("float1")));
    assert!(!facts.are_synonyms(&whole("float0"), &whole("float2")));
}

#[test]
fn synonyms_go_down_to_parts_at_once_and_up_by_closure() {
    let names = Names::default();
    let module = values(&names, "", &["ivec2"], 3);
    let [a, b, c] = ["ivec20", "ivec21", "ivec22"].map(|name| Datum::whole(names.id(name)));
    let mut facts = Facts::default();
    facts.add_synonym(&module, a.clone(), b.clone());
    assert!(
        facts.are_synonyms(&a.part(1), &b.part(1)) && !facts.are_synonyms(&a.part(0), &b.part(1))
    );

    facts.add_synonym(&module, a.part(0), c.part(0));
    facts.close_over_composites(&module, 100);
    assert!(!facts.are_synonyms(&a, &c));
    facts.add_synonym(&module, b.part(1), c.part(1));
    facts.close_over_composites(&module, 2);
    assert!(!facts.are_synonyms(&a, &c));
    facts.close_over_composites(&module, 3);
    assert!(facts.are_synonyms(&a, &c));
}

#[test]
fn closing_after_every_synonym_relates_what_closing_once_does() {
    let names = Names::default();
    let module = values(&names, "%pair = OpTypeStruct %ivec2 %ivec2", &["pair"], 6);
    let whole = |n: u32| Datum::whole(names.id(&format!("pair{}", n % 6)));
    let mut rng = Pcg32::new(8, 8);
    let mut related = 0;
    for _ in 0..200 {
        let (mut often, mut once) = (Facts::default(), Facts::default());
        for _ in 0..24 {
            let path = [rng.next_u32() % 2, rng.next_u32() % 2];
            let [a, b] = [(); 2].map(|()| Datum::at(whole(rng.next_u32()).id, &path));
            often.add_synonym(&module, a.clone(), b.clone());
            often.close_over_composites(&module, 100);
            once.add_synonym(&module, a, b);
        }
        once.close_over_composites(&module, 100);
        for (a, b) in (0..6).flat_map(|a| (0..a).map(move |b| (whole(a), whole(b)))) {
            let lanes = [[0, 0], [0, 1], [1, 0], [1, 1]];
            let is_alike =
                |path: &[u32; 2]| once.are_synonyms(&Datum::at(a.id, path), &Datum::at(b.id, path));
            let expected = lanes.iter().all(is_alike);
            assert_eq!([&often, &once].map(|facts| facts.are_synonyms(&a, &b)), [expected; 2]);
            related += usize::from(expected);
        }
    }
    assert!(related > 100, "{related}");
}

#[test]
fn a_synonym_of_deeply_nested_arrays_is_bounded() {
    let names = Names::default();
    let nest =
        (1..12).map(|n| format!("%a{n}x = OpTypeArray %a{}x %uint_8\n", n - 1)).collect::<String>();
    let module = values(&names, &format!("%a0x = OpTypeArray %int %uint_8\n{nest}"), &["a11x"], 2);
    let mut facts = Facts::default();
    assert!(facts.add_synonym(
        &module,
        Datum::whole(names.id("a11x0")),
        Datum::whole(names.id("a11x1"))
    ));
    assert!(facts.related_data().len() <= 2 * 4096);
}

#[test]
fn irrelevant_ids_stay_out_of_synonyms_and_equations() {
    let names = Names::default();
    let module = values(&names, "", &["int"], 2);
    let (local, one, two) = (names.id("int0"), names.id("int_1"), names.id("int_2"));
    let mut facts = Facts::default();
    facts.add_irrelevant(one);
    assert!(!facts.add_synonym(&module, Datum::whole(local), Datum::whole(one)));
    assert!(!facts.add_equation(&module, local, Op::IAdd, &[two, one]));
    facts.add_dead(names.id("entry"));
    assert!(!facts.add_synonym(&module, Datum::whole(local), Datum::whole(two)));
    assert!(facts.related_data().is_empty());
}

#[test]
fn a_fact_that_does_not_fit_says_why() {
    let module = read_module(&path("tests/data/conformance/shaders/gcd.spv"));
    let uniform = |binding: u32, index: &str, words: &str| {
        format!(
            r#"{{"constantUniformFact": {{"constantWord": {words},
                "uniformBufferElementDescriptor": {{"binding": {binding}, "index": {index}}}}}}}"#
        )
    };
    let good = uniform(0, "[0, 1]", "[1]");
    for (fact, cause) in [
        (uniform(7, "[0, 0]", "[1]"), "nothing at set 0, binding 7"),
        (uniform(1, "[0, 0]", "[1]"), "no uniform buffer"),
        (uniform(0, "[0, 4]", "[1]"), "no integer or float"),
        (uniform(0, "[0, 0]", "[1, 2]"), "takes 1 word"),
        (uniform(0, "[0, 1]", "[2]"), "another value"),
        (r#"{"blockIsDeadFact": {"blockId": 2}}"#.into(), "%2 is no block"),
        (r#"{"functionIsLivesafeFact": {"functionId": 2}}"#.into(), "%2 is no function"),
        (r#"{"idIsIrrelevant": {"resultId": 2}}"#.into(), "no value"),
        (r#"{"pointeeValueIsIrrelevantFact": {"pointerId": 2}}"#.into(), "no pointer"),
        (
            r#"{"dataSynonymFact": {"data1": {"object": 2}, "data2": {"object": 3}}}"#.into(),
            "comparable",
        ),
        (r#"{"idEquationFact": {"lhsId": 2, "opcode": 128}}"#.into(), "makes no equation"),
        ("{}".into(), "it is empty"),
    ] {
        let messages = read_facts(format!(r#"{{"fact": [{good}, {fact}]}}"#).as_bytes()).unwrap();
        let error = Facts::from_messages(&module, &messages).err().unwrap().to_string();
        assert!(error.starts_with("fact 2 ") && error.contains(cause), "{error}");
    }
}
