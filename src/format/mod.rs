//! The files that spirv-fuzz and spirv-morph share: protobuf messages, in binary and in JSON.

pub mod proto;
mod text;

pub use text::{TextError, decode_text};

use prost::{
    Message as _,
    encoding::{WireType, encode_key, encode_varint},
};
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
        match crate::ir::Module::has_magic(bytes) {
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

    /// The JSON of one encoded item of the list that the message holds.
    #[expect(clippy::expect_used, reason = "prost has just encoded it from the same schema")]
    fn item(&self, bytes: &[u8]) -> String {
        let kind = self.descriptor.fields().next().map(|field| field.kind());
        let item =
            kind.and_then(|kind| DynamicMessage::decode(kind.as_message()?.clone(), bytes).ok());
        item.and_then(|item| serde_json::to_string(&item).ok()).expect("a message has a JSON form")
    }

    /// The message's JSON, with each item on a line of its own.
    fn write(&self, items: impl Iterator<Item = Vec<u8>>) -> String {
        let key = self.descriptor.fields().next().map(|field| field.json_name().to_owned());
        let lines = Vec::from_iter(items.map(|bytes| format!("\n  {}", self.item(&bytes))));
        format!("{{\"{}\": [{}\n]}}\n", key.unwrap_or_default(), lines.join(","))
    }
}

/// Reads a `.facts` file.
pub fn read_facts(bytes: &[u8]) -> Result<Vec<Fact>, FormatError> {
    FACTS.refuse_module(bytes)?;
    Ok(FACTS.read::<FactSequence>(&decode_text(bytes)?)?.fact)
}

/// The text of a `.facts` file.
pub fn facts_to_json(facts: &[Fact]) -> String {
    FACTS.write(facts.iter().map(Fact::encode_to_vec))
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
    // Each envelope is field 1 of the sequence. Written by hand, it needs no copy of its message.
    let mut bytes = Vec::with_capacity(sequence.len() * 32);
    for message in sequence {
        encode_key(1, WireType::LengthDelimited, &mut bytes);
        encode_varint(message.encoded_len() as u64, &mut bytes);
        message.encode(&mut bytes);
    }
    bytes
}

/// The text of a `.transformations_json` file.
pub fn sequence_to_json(sequence: &[Message]) -> String {
    SEQUENCE.write(sequence.iter().map(envelope_bytes))
}

/// A transformation's name and fields on one line, for people.
pub fn describe(message: &Message) -> String {
    let envelope = SEQUENCE.item(&envelope_bytes(message)).replace('"', "");
    let fields = envelope.split_once(':').and_then(|(_, rest)| rest.strip_suffix('}'));
    let mut fields = fields.unwrap_or_default().to_owned();
    if let Some((cut, _)) = fields.char_indices().nth(240) {
        fields.replace_range(cut.., "…}");
    }
    format!("{} {fields}", message.name())
}

fn envelope_bytes(message: &Message) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.encode(&mut bytes);
    bytes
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
    fn json_has_a_line_for_each_message_with_its_fields_by_number() {
        let stored = fs::read(path("tests/data/golden/variant.transformations_json")).unwrap();
        let written = sequence_to_json(&read_sequence(&stored).unwrap());
        let value = |json| serde_json::from_slice::<serde_json::Value>(json).unwrap();
        assert_eq!(value(written.as_bytes()), value(&stored));
        let line = r#"  {"addConstantScalar":{"freshId":89,"typeId":13,"word":[1090519040],"isIrrelevant":true}},"#;
        assert!(written.lines().any(|written| written == line));
        let unnamed = [proto::AddSynonym { synonym_type: 99, ..Default::default() }.into()];
        assert_eq!(read_sequence(sequence_to_json(&unnamed).as_bytes()).unwrap(), unnamed);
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
