//! Runs MSL on the processor. clang compiles it as C++, with a header of ours for Metal's library
//! (`helpers/hosts/metal/`), and a runner calls its entry point once for each invocation.

mod entry;
mod glue;
mod job;
mod prepare;

use super::{
    Translation,
    helpers::{Helper, Trouble},
};
use crate::{
    interp::{Class, NoVerdict, Outputs, Port, Program, Qualifiers, Setting},
    ir::EntryPoint,
};
use glue::Glue;
use serde_json::json;

/// clang's errors that may only mean that our header lacks something.
const GAPS: &[&str] = &[
    "in namespace 'metal'",
    "in 'metal::",
    "no template named",
    "file not found",
    "is ambiguous",
    "no matching member function",
    "library.h",
];

/// The shader that clang's host has compiled last.
pub struct Executable<'a> {
    entry: EntryPoint<'a>,
    /// Why it cannot be run, if so.
    glue: Result<Glue, Trouble>,
}

fn clang(text: &str) -> Result<(), Trouble> {
    Helper::Clang.words(&json!({"text": text})).map(drop)
}

/// Whether an error is about a name of Metal's library, which the text does not declare.
fn is_gap(message: &str, text: &str) -> bool {
    let line = message.lines().find(|line| line.contains("error: ")).unwrap_or_default();
    let name = line.split('\'').nth(1).unwrap_or_default();
    // SPIRV-Cross leaves the namespace out, and starts the names of its own values with an underscore.
    let is_of_library = || {
        text.split("::").skip(1).any(|rest| super::tokens(rest).next() == Some(name))
            || text.contains("using namespace metal") && !name.starts_with('_')
    };
    let is_about_name = ["no matching function", "undeclared identifier", "unknown type name"];
    GAPS.iter().any(|gap| line.contains(gap))
        || is_about_name.iter().any(|error| line.contains(error)) && is_of_library()
}

/// Whether a text has a texture that cannot hold the levels which the interpreter's has.
pub fn lacks_levels(text: &str) -> bool {
    super::pattern!(r"texture1d\w*<\w+(, metal::access::sample)?>").is_match(text)
}

/// Compiles a text. It is rejected only if it is not MSL.
pub fn compile<'a>(
    translation: &Translation<'a, '_>,
    source: Result<&Program<'_>, &NoVerdict>,
) -> Result<Executable<'a>, Trouble> {
    let (text, entry) = (prepare::as_cpp(translation.text)?, translation.entry);
    let source = source.map_err(|stop| Trouble::Unable(stop.kind()));
    let mut glue = source.and_then(|source| Glue::new(translation, source));
    let mut compiled = clang(&format!("{text}\n{}", glue.as_ref().map_or("", |it| &it.code)));
    // An error in what we have added is not the text's.
    if glue.is_ok() && matches!(&compiled, Err(Trouble::Rejected(it)) if it.contains(glue::FILE)) {
        (glue, compiled) = (Err(Trouble::unable("its entry point cannot be called")), clang(&text));
    }
    let by_apple = || match Helper::Clang.name()?.contains("xcrun") {
        true => Helper::Clang.words(&json!({"as_written": translation.text})).map(drop),
        false => Err(Trouble::unable("Apple's compiler is not here")),
    };
    let compiled = match (compiled, by_apple()) {
        (_, Err(rejected @ Trouble::Rejected(_))) => Err(rejected),
        (Err(Trouble::Rejected(message)), apple) if apple.is_ok() || is_gap(&message, &text) => {
            Err(Trouble::unable("it needs something that our header for Metal lacks"))
        }
        (compiled, _) => compiled,
    };
    compiled.map(|()| Executable { entry, glue })
}

impl Executable<'_> {
    fn glue(&self) -> Result<&Glue, NoVerdict> {
        self.glue
            .as_ref()
            .map_err(|(Trouble::Unable(why) | Trouble::Rejected(why))| NoVerdict::unsupported(why))
    }

    /// Runs it on the inputs of its source, with the interpreter's choices.
    pub fn run(&self, source: &Program<'_>, setting: Setting<'_>) -> Result<Outputs, NoVerdict> {
        job::run(self.glue()?, source, self.entry, setting)
    }

    /// How it qualifies each of the source's stage inputs and outputs that it has.
    pub fn qualifiers(&self) -> Result<impl Fn(&Port) -> Option<Qualifiers>, NoVerdict> {
        let glue = self.glue()?;
        Ok(|port: &Port| {
            let ports = if port.is_output { &glue.outputs } else { &glue.inputs };
            let (_, qualifiers) = ports.iter().find(|(place, _)| *place == port.place)?;
            // Metal never interpolates an integer.
            Some(if port.number.class == Class::Float {
                *qualifiers
            } else {
                *qualifiers | Qualifiers::FLAT
            })
        })
    }
}

#[cfg(test)]
#[test]
fn only_a_name_of_the_library_can_be_a_gap_in_our_header() {
    let lacks = |name, text| is_gap(&format!("error: use of undeclared identifier '{name}'"), text);
    assert!(lacks("rint", "x = metal::rint(y);") && lacks("rint", "using namespace metal;"));
    assert!(!lacks("i", "metal::int2 x = i;") && !lacks("_123", "using namespace metal;"));
}
