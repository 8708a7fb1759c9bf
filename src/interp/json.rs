//! Writes inputs and outputs as JSON with one row of words to a line, which reads and diffs well.

use super::interface::{Binding, Place};

enum Entry {
    Value(String),
    List(Vec<String>),
}

#[derive(Default)]
pub struct Object(Vec<(&'static str, Entry)>);

/// A list of words, with `null` for those that are missing.
pub fn words(words: impl IntoIterator<Item = impl Into<Option<u32>>>) -> String {
    let text = |word: Option<u32>| word.map_or("null".into(), |word| word.to_string());
    format!("[{}]", words.into_iter().map(|word| text(word.into())).collect::<Vec<_>>().join(", "))
}

impl Object {
    pub fn value(&mut self, key: &'static str, text: String) {
        self.0.push((key, Entry::Value(text)));
    }

    /// Adds to the list under a key. The items of one list must come together.
    pub fn item(&mut self, key: &'static str, text: String) {
        match self.0.last_mut() {
            Some((last, Entry::List(items))) if *last == key => items.push(text),
            _ => self.0.push((key, Entry::List(vec![text]))),
        }
    }

    /// Adds a row of words. Places must come in their order.
    pub fn place(&mut self, place: Place, row: impl IntoIterator<Item = impl Into<Option<u32>>>) {
        let bound = |Binding { set, binding }| format!(r#""set": {set}, "binding": {binding}"#);
        let in_array = |at, element| format!(r#"{}, "element": {element}"#, bound(at));
        let (key, name) = match place {
            Place::PushConstants => return self.value("push_constants", words(row)),
            Place::DeviceMemory => return self.value("device_memory", words(row)),
            Place::Buffer(at, 0) => ("buffers", bound(at)),
            Place::Buffer(at, element) => ("buffers", in_array(at, element)),
            Place::Image(at, element) => ("images", in_array(at, element)),
            Place::Location(at) => ("locations", format!(r#""location": {at}"#)),
            Place::SecondSource(at) => ("locations", format!(r#""location": {at}, "index": 1"#)),
            Place::BuiltIn(builtin) => ("builtins", format!(r#""name": "{builtin:?}""#)),
        };
        self.item(key, format!(r#"{{{name}, "words": {}}}"#, words(row)));
    }

    pub fn finish(self) -> String {
        let entries = self.0.into_iter().map(|(key, entry)| match entry {
            Entry::Value(text) => format!("  \"{key}\": {text}"),
            Entry::List(items) => format!("  \"{key}\": [\n    {}\n  ]", items.join(",\n    ")),
        });
        match entries.collect::<Vec<_>>().join(",\n") {
            body if body.is_empty() => "{}\n".into(),
            body => format!("{{\n{body}\n}}\n"),
        }
    }
}
