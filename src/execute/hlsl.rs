//! Compiles HLSL with dxc or Slang, and knows what they get wrong.

use super::{
    Translation,
    helpers::{Helper, Trouble},
    pattern, stage_name,
};
use crate::{
    interp::Binding,
    ir::{Inst, Instruction, Module, Section},
};
use serde_json::json;
use spirv::{Decoration, GlslStd450Op, Op};
use std::borrow::Cow;

/// Where a constant buffer with no register goes. SPIRV-Cross writes push constants so.
pub const UNNUMBERED: Binding = Binding { set: 250, binding: 0 };

/// Slang is another language, and rejects much that is HLSL. These of its errors are errors in both:
/// syntax, a `break` or a `return` that does not fit, two declarations of one name, and a missing member.
const ERRORS_IN_ANY_COMPILER: &[&str] =
    &["E20001", "E20002", "E30003", "E30006", "E30200", "E30027"];

/// What a helper computes wrongly: the start of its name, what it is, and a test of a line.
type Mistake = (&'static str, &'static str, fn(&str) -> bool);
const MISTAKES: &[Mistake] = &[
    ("Slang", "signed atomic minima and maxima", |line| {
        line.contains(".InterlockedM")
            && (line.trim_start().starts_with("int") || line.contains("int("))
    }),
    ("dxc", "frexp", |line| line.contains("frexp(")),
];

/// One line, as Vulkan's helpers need it. Lines keep their numbers.
fn for_vulkan(line: &str) -> Cow<'_, str> {
    // naga reaches each sampler through a heap, and through a buffer of indices into that.
    if line.contains("SamplerHeap[") || line.contains("SamplerIndexArray") {
        let direct = pattern!(r"^static const (Sampler\w+ \w+) = \w+\[\w+\[(\d+)\]\];$");
        return match direct.is_match(line) {
            true => direct.replace(line, "$1 : register(s$2, space251);"),
            false if line.contains(": register(") => "".into(),
            false => line.into(),
        };
    } else if [" : LOC", " : TEXCOORD", " : SV_Target"].iter().any(|it| line.contains(it))
        && !line.contains(") : SV_")
    {
        let declaration = pattern!(r"((?:\w+ )+\w+(?:\[\d+\])? : (?:LOC|TEXCOORD|SV_Target)(\d+))");
        return declaration.replace_all(line, "[[vk::location($2)]] $1");
    } else if line.starts_with("cbuffer ") && !line.contains("register(") {
        return format!("{line} : register(b{}, space{})", UNNUMBERED.binding, UNNUMBERED.set)
            .into();
    }
    line.into()
}

/// The set of the samplers that were taken out of a heap. All samplers are alike.
pub const SAMPLERS: u32 = 251;

/// Whether HLSL may have a function or a type of this name, which Slang lacks.
fn may_be_built_in(name: &str) -> bool {
    let lacking = pattern!(r"^(errorf|isnormal|noise|tex(\dD|CUBE)|dword|min\d\d)");
    let families =
        pattern!(r"^(Wave|Quad|Interlocked|Evaluate|Process|Get(Att|Ren)|D3D|Add|Check|Is)");
    lacking.is_match(name) || families.is_match(name) || name.contains("Barrier")
}

/// Whether one of Slang's errors is about types that no rule of HLSL makes fit.
fn is_misfit(error: &str) -> bool {
    let array_for_value = pattern!(r"expected an expression of type '[^'\[]*', got '[^']*\]'");
    let widening =
        pattern!(r"expected an expression of type 'vector<\w+,(\d)>', got 'vector<\w+,([234])>'");
    let index_into_scalar =
        pattern!(r"no subscript declarations found for type '(float|u?int|bool)'");
    // Only the text's own functions are sure to have no other overload.
    let arguments =
        pattern!(r"(?s)(too many|not enough) arguments to call.*candidate: [^\n]*\s+--> in\.hlsl");
    // A cast may flatten an array.
    let is_cast = pattern!(r"\| .*\([\w\[\]]+\)[\w(]").is_match(error);
    array_for_value.is_match(error) && !is_cast
        || widening.captures(error).is_some_and(|lanes| lanes[1] > lanes[2])
        || index_into_scalar.is_match(error)
        || arguments.is_match(error)
        || error.contains("arguments of type ()")
}

/// The rest of Slang's message, from the first error that any compiler would give. An error about a
/// name or about syntax may follow from an earlier one, so it counts only if it is the first.
fn certain_error(message: &str) -> Option<&str> {
    let unknown = pattern!(r"^error\[E30015\]: (?s:.*?)undefined identifier '(\w+)'");
    let mut errors = message.match_indices("error[").map(|(at, _)| &message[at..]).enumerate();
    let is_certain = |(nth, rest): &(usize, &str)| {
        let own = rest.split("\nerror[").next().unwrap_or(rest);
        let is_unknown = unknown.captures(own).is_some_and(|name| !may_be_built_in(&name[1]));
        let has_code = ERRORS_IN_ANY_COMPILER.iter().any(|code| own[6..].starts_with(code));
        *nth == 0 && (is_unknown || has_code) || is_misfit(own)
    };
    errors.find(is_certain).map(|(_, rest)| rest)
}

/// The SPIR-V for a text, which is rejected only if it is not HLSL.
pub fn compile(translation: &Translation<'_, '_>) -> Result<Vec<u32>, Trouble> {
    let lines: Vec<_> = translation.text.lines().map(for_vulkan).collect();
    let (text, stage) = (lines.join("\n"), stage_name(translation.entry)?);
    if text.contains("SamplerHeap[") {
        return Err(Trouble::unable("it indexes an array of samplers"));
    }
    let own_name = translation.entry.name();
    let is_kept = text.contains(&format!(" {own_name}("));
    let entry = translation.name.unwrap_or(if is_kept { &own_name } else { "main" });
    let helper = Helper::Hlsl.name()?;
    match Helper::Hlsl.words(&json!({"text": text, "entry": entry, "stage": stage})) {
        Err(Trouble::Rejected(message)) if helper.starts_with("Slang") => {
            Err(certain_error(&message).map_or_else(
                || Trouble::unable("Slang rejects it, for a reason that may be its own"),
                |error| Trouble::Rejected(error.to_owned()),
            ))
        }
        Err(Trouble::Rejected(message)) if is_limit_of_dxc(&message) => {
            Err(Trouble::unable("dxc cannot make SPIR-V of it"))
        }
        result => result,
    }
}

/// Whether dxc's first error is about its SPIR-V back end, and not about the text. Later errors may
/// follow from the first, and the other lines quote the text.
fn is_limit_of_dxc(message: &str) -> bool {
    const WORDS: [&str; 7] = [
        "SPIR-V",
        "Vulkan",
        "unimplemented",
        "unsupported",
        "not supported",
        "fatal error",
        "entry point",
    ];
    let first = message.lines().find(|line| line.contains("error: ")).unwrap_or(message);
    WORDS.iter().any(|word| first.contains(word))
}

/// Something in a text that the helper is known to compute wrongly.
pub fn mistake_in(text: &str) -> Option<String> {
    let helper = Helper::Hlsl.name().ok()?;
    let mut known = MISTAKES.iter().filter(|(name, ..)| helper.starts_with(name));
    let (name, what, _) = known.find(|(.., is_in)| text.lines().any(is_in))?;
    Some(format!("{name} is known to get {what} wrong"))
}

/// Puts right what the helpers' SPIR-V says and HLSL does not.
pub fn repair(module: &mut Module) {
    keep_unsigned_magnitudes(module);
    allow_aliases(module);
}

/// Slang has a variable for each type that a raw buffer is reached with, and does not say that they alias.
fn allow_aliases(module: &mut Module) {
    let bound: Vec<_> =
        module.globals().filter_map(|it| Some((it.id(), Binding::of(it).ok()?))).collect();
    for &(id, at) in &bound {
        if bound.iter().any(|other| other.0 != id && other.1 == at) {
            let decoration =
                Instruction::new(Op::Decorate).ids([id]).literals([Decoration::Aliased as u32]);
            module.edit().append_to(Section::Annotations, decoration);
        }
    }
}

/// Both helpers take an unsigned operand of `abs` for a signed one, where HLSL leaves it as it is.
fn keep_unsigned_magnitudes(module: &mut Module) {
    let is_wrong = |inst: &Inst<'_>| {
        inst.glsl_op() == Some(GlslStd450Op::SAbs)
            && inst.ty().is_some_and(|ty| !ty.scalar().is_signed())
    };
    let copy = |inst: Inst<'_>| {
        Instruction::value(Op::CopyObject, inst.type_id(), inst.id()).ids([inst.id_at(2)])
    };
    for (handle, copy) in
        Vec::from_iter(module.insts().filter(is_wrong).map(|inst| (inst.handle(), copy(inst))))
    {
        module.edit().replace(handle, copy);
    }
}

#[cfg(test)]
#[test]
fn only_the_first_error_of_dxc_can_excuse_a_text() {
    let fault = "in.hlsl:3:9: error: use of undeclared identifier 'x'\n  // entry point\n";
    let limit = "in.hlsl:7:1: error: this is not supported with SPIR-V\n";
    assert!(is_limit_of_dxc(&[limit, fault].concat()));
    assert!(!is_limit_of_dxc(&[fault, limit, "fatal error: too many errors"].concat()));
}
