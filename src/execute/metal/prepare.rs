//! Rewrites the little of MSL that no C++ header can give a meaning. Lines keep their numbers.

use crate::execute::{helpers::Trouble, is_name, pattern, tokens};
use std::borrow::Cow;

/// SPIRV-Cross defines this class with an overload for each address space, and here they are one.
const ARRAY_OF_SPIRV_CROSS: &str = "struct spvUnsafeArray\n{";

fn line_as_cpp(line: &str) -> Cow<'_, str> {
    let code = line.trim_start();
    if code.starts_with("#include") || code.starts_with("#pragma") {
        "".into()
    } else if code.starts_with("char _") {
        pattern!(r"char (_\w*pad\w*)\[(\d+)\];").replace(line, "morph_stage::Padding<$2> $1;")
    } else if code.starts_with("typedef ") {
        // This is how naga declares an array that is as long as its buffer.
        line.replace("[1];", "[1 << 16];").into()
    } else if code.starts_with("threadgroup ") && code.ends_with(';') && !code.contains(['&', '*'])
    {
        line.replacen("threadgroup", "static", 1).into()
    } else if code.contains("[[") {
        let line = pattern!(r"\[\[function_constant\(\d+\)\]\]").replace(line, "= {}");
        pattern!(r"\[\[[^\[\]]*\]\]").replace_all(&line, "").into_owned().into()
    } else {
        // Overloads that differ in their address space alone must stay apart.
        line.replace("threadgroup A *", "volatile A *").into()
    }
}

fn lanes(name: &str) -> Option<Vec<String>> {
    let lanes = name.chars().map(|letter| Some("xyzw".find(letter)?.to_string()));
    lanes.collect::<Option<Vec<_>>>().filter(|lanes| (2..=4).contains(&lanes.len()))
}

/// Makes each swizzle a call.
fn with_swizzles(text: &str) -> Result<String, Trouble> {
    let (mut changed, mut previous, mut rest) = (String::with_capacity(text.len()), "", text);
    for token in tokens(text) {
        rest = &rest[token.len()..];
        match is_name(token).then(|| lanes(token)).flatten() {
            Some(_) if previous != "." => {
                return Err(Trouble::unable("a name looks like a swizzle"));
            }
            Some(_)
                if pattern!(r"^ *(?:[-+*/%&|^]|<<|>>)?= ")
                    .is_match(rest.get(..8).unwrap_or("")) =>
            {
                return Err(Trouble::unable("a swizzle is assigned to"));
            }
            Some(lanes) => changed += &format!("template _swizzle<{}>()", lanes.join(", ")),
            None => changed += token,
        }
        previous = token;
    }
    Ok(changed)
}

pub fn as_cpp(text: &str) -> Result<String, Trouble> {
    let mut text = Vec::from_iter(text.lines().map(line_as_cpp)).join("\n");
    if let Some(start) = text.find(ARRAY_OF_SPIRV_CROSS)
        && let Some(length) = text[start..].find("\n};")
    {
        let blank = "\n".repeat(text[start..][..length].lines().count());
        text.replace_range(
            start..start + length + 2,
            &format!("using spvUnsafeArray = array<T, Num>{blank}"),
        );
    }
    with_swizzles(&text)
}
