//! The files that spirv-fuzz and spirv-morph share: protobuf messages, in binary and in JSON.

pub mod proto;
mod text;

pub use text::{TextError, decode_text};

use prost::Message as _;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};
use proto::{Fact, FactSequence, Message, Transformation, TransformationSequence};
use std::sync::LazyLock;

/// The longest sequence that is read.
pub const MAX_SEQUENCE_LENGTH: usize = 1_000_000;

/// Why bytes are no facts or no sequence.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum FormatError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error("not a {what} in JSON: {cause}")]
    Json { what: &'static str, cause: serde_json::Error },
    #[error("not a binary transformation sequence, or one that is cut short: {0}")]
    Binary(#[from] prost::DecodeError),
    #[error("this is a SPIR-V module, not a {0}")]
    Module(&'static str),
    #[error("transformation {0} is of a kind that this version does not know")]
    UnknownKind(usize),
    #[error("the sequence is longer than the limit of {MAX_SEQUENCE_LENGTH} transformations")]
    TooLong,
}

/// A message that has a JSON form.
struct Schema {
    what: &'static str,
    descriptor: LazyLock<MessageDescriptor>,
}

macro_rules! schema {
    ($what:literal, $file:literal, $message:literal) => {
        Schema {
            what: $what,
            descriptor: LazyLock::new(|| {
                let set = include_bytes!(concat!(env!("OUT_DIR"), "/", $file, ".descriptors"));
                descriptor(set, concat!("spvtools.fuzz.protobufs.", $message))
            }),
        }
    };
}

static FACTS: Schema = schema!("list of facts", "facts", "FactSequence");
static SEQUENCE: Schema =
    schema!("transformation sequence", "transformations", "TransformationSequence");

#[expect(clippy::expect_used, reason = "the build script made these bytes")]
fn descriptor(set: &[u8], name: &str) -> MessageDescriptor {
    let pool = DescriptorPool::decode(set).ok();
    pool.and_then(|pool| pool.get_message_by_name(name)).expect("the message is in proto/")
}

impl Schema {
    fn refuse_module(&self, bytes: &[u8]) -> Result<(), FormatError> {
        let magic = [spirv::MAGIC_NUMBER.to_le_bytes(), spirv::MAGIC_NUMBER.to_be_bytes()];
        match magic.iter().any(|magic| bytes.starts_with(magic)) {
            true => Err(FormatError::Module(self.what)),
            false => Ok(()),
        }
    }

    /// Blank text is the empty message.
    fn read<M: prost::Message + Default>(&self, text: &str) -> Result<M, FormatError> {
        if text.trim().is_empty() {
            return Ok(M::default());
        }
        let mut json = serde_json::Deserializer::from_str(text);
        let message = DynamicMessage::deserialize(self.descriptor.clone(), &mut json)
            .and_then(|message| json.end().map(|()| message))
            .map_err(|cause| FormatError::Json { what: self.what, cause })?;
        Ok(message.transcode_to()?)
    }

    #[expect(clippy::expect_used, reason = "the message and its descriptor come from one file")]
    fn write(&self, message: &impl prost::Message) -> serde_json::Value {
        let dynamic =
            DynamicMessage::decode(self.descriptor.clone(), &message.encode_to_vec()[..]).ok();
        dynamic
            .and_then(|dynamic| serde_json::to_value(dynamic).ok())
            .expect("a message has a JSON form")
    }
}

/// Reads a `.facts` file.
pub fn read_facts(bytes: &[u8]) -> Result<Vec<Fact>, FormatError> {
    FACTS.refuse_module(bytes)?;
    Ok(FACTS.read::<FactSequence>(&decode_text(bytes)?)?.fact)
}

/// The text of a `.facts` file.
pub fn facts_to_json(facts: &[Fact]) -> String {
    one_per_line("fact", &FACTS.write(&FactSequence { fact: facts.to_vec() }))
}

/// Reads a `.transformations` or `.transformations_json` file.
pub fn read_sequence(bytes: &[u8]) -> Result<Vec<Message>, FormatError> {
    SEQUENCE.refuse_module(bytes)?;
    // A binary sequence starts with a line feed, and its next byte can be a brace.
    let json = decode_text(bytes).ok().filter(|text| {
        let is_clean = !text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace());
        is_clean
            && text.trim_start().chars().next().is_none_or(|first| first == '{' || first == '[')
    });
    let sequence = match json {
        Some(text) => SEQUENCE.read(&text)?,
        None => TransformationSequence::decode(bytes)?,
    };
    unwrap_messages(sequence.transformation)
}

/// The messages inside their envelopes.
pub fn unwrap_messages(envelopes: Vec<Transformation>) -> Result<Vec<Message>, FormatError> {
    if envelopes.len() > MAX_SEQUENCE_LENGTH {
        return Err(FormatError::TooLong);
    }
    let numbered = envelopes.into_iter().zip(1..);
    numbered
        .map(|(envelope, n)| envelope.transformation.ok_or(FormatError::UnknownKind(n)))
        .collect()
}

/// The messages in the envelopes that files hold.
pub fn wrap_messages(messages: &[Message]) -> Vec<Transformation> {
    messages
        .iter()
        .map(|message| Transformation { transformation: Some(message.clone()) })
        .collect()
}

/// The bytes of a `.transformations` file.
pub fn sequence_to_bytes(sequence: &[Message]) -> Vec<u8> {
    TransformationSequence { transformation: wrap_messages(sequence) }.encode_to_vec()
}

/// The text of a `.transformations_json` file.
pub fn sequence_to_json(sequence: &[Message]) -> String {
    one_per_line("transformation", &sequence_value(sequence))
}

/// A transformation's name and fields on one line, for people.
pub fn describe(message: &Message) -> String {
    let sequence = sequence_value(std::slice::from_ref(message));
    let fields =
        sequence["transformation"][0].as_object().and_then(|envelope| envelope.values().next());
    let mut fields = fields.map(ToString::to_string).unwrap_or_default().replace('"', "");
    if let Some((cut, _)) = fields.char_indices().nth(240) {
        fields.replace_range(cut.., "…}");
    }
    format!("{} {fields}", message.name())
}

fn sequence_value(sequence: &[Message]) -> serde_json::Value {
    SEQUENCE.write(&TransformationSequence { transformation: wrap_messages(sequence) })
}

fn one_per_line(key: &str, message: &serde_json::Value) -> String {
    let items: Vec<_> =
        message[key].as_array().into_iter().flatten().map(|item| format!("\n  {item}")).collect();
    format!("{{\"{key}\": [{}\n]}}\n", items.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{files, path};
    use std::fs;

    #[test]
    fn sequences_survive_both_forms() {
        for file in files("tests/data/conformance/kinds", "transformations") {
            let bytes = fs::read(&file).unwrap();
            let sequence = read_sequence(&bytes).unwrap();
            assert!(sequence_to_bytes(&sequence) == bytes, "{}", file.display());
            assert_eq!(read_sequence(sequence_to_json(&sequence).as_bytes()).unwrap(), sequence);
        }
    }

    #[test]
    fn facts_read_alike_however_they_were_saved() {
        let text = fs::read_to_string(path("tests/data/conformance/shaders/gcd.facts")).unwrap();
        let clean = read_facts(text.as_bytes()).unwrap();
        assert_eq!(clean.len(), 12);
        let utf16 = |bytes: fn(u16) -> [u8; 2], bom: &str| {
            format!("{bom}{text}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
        };
        let forms = [
            format!("\u{feff}{text}").into_bytes(),
            text.replace('\n', "\r\n\r\n").into_bytes(),
            text.replace("constantWord", "constant_word").into_bytes(),
            utf16(u16::to_le_bytes, "\u{feff}"),
            utf16(u16::to_be_bytes, "\u{feff}"),
            utf16(u16::to_le_bytes, ""),
            facts_to_json(&clean).into_bytes(),
        ];
        for form in forms {
            assert_eq!(read_facts(&form).unwrap(), clean);
        }
        assert_eq!(read_facts(b"\xef\xbb\xbf \n").unwrap(), []);
    }

    #[test]
    fn errors_name_their_cause() {
        let error = |bytes: &[u8]| read_sequence(bytes).unwrap_err().to_string();
        assert!(error(b"{\"transformation\": [{\"splitBlok\": {}}]}").contains("splitBlok"));
        assert!(error(b"\x0a\x05\x12").contains("cut short"));
        assert!(error(b"\x0a\x03\xe2\x7f\x00").contains("transformation 1 is of a kind"));
        assert!(error(&spirv::MAGIC_NUMBER.to_le_bytes()).contains("SPIR-V module"));
    }
}
