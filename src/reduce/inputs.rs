//! Cuts the inputs down to what a reduced module reads.

use crate::{interp::Inputs, transform::Shader};
use serde_json::Value;

/// Drops the rows and the trailing words that the test does without. The result is complete, so
/// that nothing in a report depends on what a release makes up.
pub fn trim(shader: &Shader, inputs: &Inputs, test: &mut dyn FnMut(&Inputs) -> bool) -> Inputs {
    let mut best = inputs.clone();
    let Ok(mut tree) = serde_json::from_str::<Value>(&inputs.to_json()) else { return best };
    let mut attempt = |tree: &mut Value, path: &str, cut: &dyn Fn(&mut Value)| {
        let mut candidate = tree.clone();
        candidate.pointer_mut(path).map(cut);
        let is_complete = |inputs: &Inputs| inputs.is_complete(shader.module(), shader.facts());
        let accepted = Inputs::from_json(&candidate.to_string())
            .ok()
            .filter(|inputs| is_complete(inputs) && test(inputs));
        accepted.map(|inputs| (best, *tree) = (inputs, candidate)).is_some()
    };
    let length =
        |tree: &Value, path: &str| tree.pointer(path).and_then(Value::as_array).map_or(0, Vec::len);

    let keys: Vec<_> = tree.as_object().into_iter().flat_map(|keys| keys.keys().cloned()).collect();
    for key in keys {
        attempt(&mut tree, "", &|root| _ = root.as_object_mut().map(|keys| keys.remove(&key)));
        let list = format!("/{key}");
        let mut rows = vec![list.clone()];
        if tree[&key][0].is_object() {
            for row in (0..length(&tree, &list)).rev() {
                attempt(&mut tree, &list, &|rows| {
                    _ = rows.as_array_mut().map(|rows| rows.remove(row))
                });
            }
            rows = (0..length(&tree, &list)).map(|row| format!("{list}/{row}/words")).collect();
        }
        for words in rows {
            let mut too_few = 0;
            while too_few + 1 < length(&tree, &words) {
                // A few words are often enough, so short lengths are tried first.
                let keep = (2 * too_few + 1).min(too_few.midpoint(length(&tree, &words)));
                if !attempt(&mut tree, &words, &|words| {
                    _ = words.as_array_mut().map(|words| words.truncate(keep))
                }) {
                    too_few = keep;
                }
            }
        }
    }
    best
}
