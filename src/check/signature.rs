//! Names for failures that stay the same from input to input and from build to build.

use super::CheckId;
use std::fmt;

/// `ORACLE/STAGE: WHAT`, with no ids, paths or line numbers.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(transparent)]
pub struct Signature(String);

const WRONG_RESULT: &str = "wrong result";

impl Signature {
    /// A signature from parts that hold nothing particular to one input.
    pub fn new(oracle: &str, stage: &str, what: &str) -> Signature {
        Signature(format!("{oracle}/{stage}: {what}"))
    }

    /// The signature of every wrong result at a stage. Traits tell them apart.
    pub fn wrong_result(oracle: &str, stage: &str) -> Signature {
        Signature::new(oracle, stage, WRONG_RESULT)
    }

    /// The compiler's name, or `morph`.
    pub fn oracle(&self) -> &str {
        self.0.split_once('/').map_or("", |(oracle, _)| oracle)
    }

    /// Whether it has the three parts. One that was read from a file may not.
    pub fn is_well_formed(&self) -> bool {
        let check = self.0.split_once(": ").and_then(|(check, _)| check.split_once('/'));
        check.is_some_and(|(oracle, stage)| !oracle.is_empty() && !stage.is_empty())
    }

    /// Whether this check is the one that fails.
    pub fn is_of(&self, check: &CheckId) -> bool {
        self.0.starts_with(&format!("{check}: "))
    }

    /// Whether the check that fails is that of an output's interface.
    pub fn is_of_interface(&self) -> bool {
        self.0.split_once(": ").is_some_and(|(check, _)| check.ends_with("-interface"))
    }

    /// Whether this is a [`Signature::wrong_result`].
    pub fn is_wrong_result(&self) -> bool {
        self.0.split_once(": ").is_some_and(|(_, what)| what == WRONG_RESULT)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A message's first line, without its numbers, paths, quoted names and dumps of values.
pub fn generalise(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let line = line.split_once(" {").map_or(line, |(before, _)| before);
    // Rust's own messages quote code, which is the same every time.
    let quotes_code = line.starts_with("called `") || line.starts_with("assertion `");
    let mut general = String::new();
    for (n, piece) in line.split(['`', '"']).enumerate() {
        let is_quoted = n % 2 == 1;
        let words = piece
            .split_inclusive(' ')
            .map(|word| if word.contains(['/', '\\']) && word.len() > 3 { "_ " } else { word });
        for c in words.flat_map(str::chars).filter(|_| !is_quoted || quotes_code) {
            match c {
                '0'..='9' if general.ends_with('N') => {}
                '0'..='9' => general.push('N'),
                _ => general.push(c),
            }
        }
        if is_quoted && !quotes_code {
            general.push('_');
        }
    }
    general.trim().chars().take(100).collect()
}

/// The chain of variants in an error's `Debug` text, such as `Function/Expression/IndexOutOfBounds`.
/// It follows a field named `source` or `error`, or a tuple's first item.
pub fn variant_path(debug: &str) -> String {
    let mut path = Vec::new();
    let mut rest = Some(debug);
    while let Some(text) =
        rest.filter(|text| text.starts_with(char::is_uppercase) && path.len() < 6)
    {
        let (name, after) =
            text.split_at(text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()));
        path.push(name.to_owned());
        rest = after.strip_prefix('(');
        if let Some(message) = rest.and_then(|inner| inner.strip_prefix('"')) {
            path.push(generalise(&message.trim_end_matches(['"', ')']).replace("\\\"", "\"")));
        } else if let Some(fields) = after.strip_prefix(" {") {
            rest = [" source: ", " error: "]
                .iter()
                .find_map(|field| Some(fields.split_once(field)?.1));
        }
    }
    path.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_lose_what_is_particular() {
        for (message, general) in [
            (
                "index out of bounds: the len is 12 but the index is 345",
                "index out of bounds: the len is N but the index is N",
            ),
            (
                "no definition in scope for identifier: `_e17`\nnote",
                "no definition in scope for identifier: _",
            ),
            (
                "called `Option::unwrap()` on a `None` value",
                "called Option::unwrap() on a None value",
            ),
            ("cannot open /tmp/a1/x.spv now", "cannot open _ now"),
            ("unexpected Binary { op: Add, left: [3] }", "unexpected Binary"),
        ] {
            assert_eq!(generalise(message), general);
        }
    }

    #[test]
    fn variant_paths_follow_the_cause() {
        for (debug, path) in [
            (
                r#"Function { handle: [0], name: "f", source: Expression { handle: [9], source: Unary(Negate, [2]) } }"#,
                "Function/Expression/Unary/Negate",
            ),
            ("InvalidId(17)", "InvalidId"),
            (r#"Custom("no \"x1\" at 7")"#, "Custom/no _ at N"),
            ("Types { op: Add, lhs: Scalar(Sint) }", "Types"),
        ] {
            assert_eq!(variant_path(debug), path);
        }
    }
}
