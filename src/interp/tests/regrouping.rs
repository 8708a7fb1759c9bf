//! Float arithmetic is exact only if it is so in every grouping. As written, all of this is exact.

use super::*;

/// Whether a body's result `r` must have the interpreter's bits.
fn is_exact(body: &str) -> bool {
    let source = format!(
        "layout(binding = 0) buffer Data {{ float r, spare; int v[6]; }};
         float less_one(float a) {{ return a - 1; }}
         void main() {{
             float one = v[0] - 1, three = v[1], tenth = 0.1, big = 16777216.0;
             {body}
         }}"
    );
    let outputs = run(&glsl("comp", &source), &counting()).unwrap();
    let region = outputs.stages[0].regions.values().next().unwrap();
    let has_range = region.floats.iter().any(|it| it.byte == 0 && !it.range.is_point());
    !has_range && !(region.words[0].taint | outputs.stages[0].steering).is_inexact()
}

#[test]
fn what_some_grouping_rounds_is_inexact() {
    for body in [
        "r = (one - 1) + tenth;",
        "r = (big - big) + one + one;",
        "r = (one + 2) - (big + 2);",
        "r = (three - 2) * tenth;",
        "r = -(one - 1) + tenth;",
        "r = abs(one - 1) + tenth;",
        "r = max(one - 1, -1) + tenth;",
        "r = ldexp(one - 1, 2) + tenth;",
        "r = less_one(one) + tenth;",
        "spare = one - 1; r = spare + tenth;",
        "r = (v[0] > 0 ? less_one(one) : 5) + tenth;",
        "r = intBitsToFloat(floatBitsToInt(one * 2 - 1)) * tenth;",
        "r = float(double(one - 1) + double(tenth));",
        "float s = one; for (int i = 0; i < 2; i++) s += i == 0 ? -1 : tenth; r = s;",
        "r = dot(vec3(one, -1, tenth), vec3(1));",
        "r = (mat2(one, 0, -1, 0) * vec2(1)).x + tenth;",
        "r = fma(one, one, -1) + tenth;",
        "r = mix(big, tenth, one);",
        "float huge = ldexp(one, 100), tiny = ldexp(one, -100); r = huge * tiny * huge;",
        "float16_t h = float16_t(one); r = float((h * 2048.0hf - 2048.0hf) + h + h);",
        "r = int(((one - 1) + tenth) * 10);",
        "if ((one - 1) + tenth == tenth) r = 5;",
        "if (one - 1 < 1e-9) r = 5;",
        "r = step(1e-9, one - 1);",
    ] {
        assert!(!is_exact(body), "{body}");
    }
}

#[test]
fn what_no_grouping_rounds_is_exact() {
    for body in [
        "r = (one - 1) + 0.125;",
        "r = (three - 0.25) * (three + 1.5) * 7 - three;",
        "r = tenth - 0.125;",
        "r = tenth * 2 - tenth;",
        "r = (tenth - 0.125) * 4 + 0 * three;",
        "r = floor(one - 1) + tenth;",
        "r = dot(vec3(one, three, 0.5), vec3(three)) + fma(three, three, 0.25);",
        "r = mix(one, three, 0.75);",
        "float s = 0; for (int i = 0; i < 500; i++) s += three * 0.25; r = s;",
        "if (one - 1 < tenth) r = 5;",
        "if (tenth - 0.1 == 0) r = 5;",
        "precise float p = (one - 1) + tenth; r = p;",
        "precise float p = one - 1; r = p + tenth;",
    ] {
        assert!(is_exact(body), "{body}");
    }
}
