//! Which entry point is compared with which.

use super::*;

/// The outputs of entry points written as `MODEL:NAME:N`, each of which stores its N.
fn outputs(entries: &str) -> Outputs {
    let stage = |entry: &str| {
        let [model, name, value] = entry.split(':').collect::<Vec<_>>().try_into().unwrap();
        let (model, mode) = match model {
            "c" => ("GLCompute", "LocalSize 1 1 1"),
            _ => ("Fragment", "OriginUpperLeft"),
        };
        let globals =
            format!("OpEntryPoint {model} %main \"{name}\"\nOpExecutionMode %main {mode}");
        let body = format!(
            "%p = OpAccessChain %ptr_word %data %int_0 %int_0\nOpStore %p %int_{value}\nOpReturn"
        );
        let module = testing::Names::default().assemble(&testing::shader(&globals, &body));
        run(&module, &counting()).unwrap().stages.remove(0)
    };
    Outputs { stages: entries.split(' ').map(stage).collect(), ..Outputs::default() }
}

#[test]
fn order_and_unambiguous_renaming_are_no_difference() {
    for (expected, actual) in [
        ("c:a:1 c:b:2", "c:b:2 c:a:1"),
        ("c:a:1 f:a:2", "f:a:2 c:a_1:1"),
        ("c:kernel:1", "c:main:1"),
        ("c:loop:1 c:b:2", "c:b:2 c:main:1"),
        ("c:k1:1 c:k2:2", "c:k2_:2 c:k1_:1"),
        ("c:a:1 c:a_:2", "c:a_:2 c:a:1"),
    ] {
        assert_eq!(compare(&outputs(expected), &outputs(actual)), Comparison::Equal, "{actual}");
    }
}

#[test]
fn ambiguous_renaming_gives_no_verdict() {
    for (expected, actual) in [
        ("c:a:1 c:b:2", "c:x:2 c:y:1"),
        ("c:a_:1 c:a:2", "c:a:1 c:a_1:2"),
        ("f:a:3 c:a:1 c:a_1:2", "f:a:3 c:a_1:1 c:a_1_:2"),
    ] {
        let comparison = compare(&outputs(expected), &outputs(actual));
        assert!(matches!(comparison, Comparison::Unsure(_)), "{actual}: {comparison:?}");
    }
}

#[test]
fn a_difference_names_its_entry_point() {
    for (expected, actual, message) in [
        ("c:a:1 c:b:2", "c:b:3 c:a:1", "compute entry point `b`, word 0"),
        ("c:a:1 c:b:2 c:c:2", "c:x:1 c:y:2 c:c:3", "compute entry point `c`, word 0"),
        ("c:a:1 c:b:2", "c:a:1", "expected `b`, actual none"),
        ("c:a:1", "c:a:1 c:b:2", "expected none, actual `b`"),
        ("c:a:1", "f:a:1", "the compute entry points that have no partner: expected `a`"),
    ] {
        let comparison = compare(&outputs(expected), &outputs(actual));
        let Comparison::Different(difference) = comparison else { panic!("{comparison:?}") };
        assert!(difference.to_string().contains(message), "{difference}");
    }
}
