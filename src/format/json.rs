//! Writes encoded messages in protobuf's JSON mapping, with the fields in the order of their names.
//!
//! It goes by tables from the build script. prost-reflect, which reads JSON, takes several times
//! as long to write a sequence as replaying it takes.

use prost::encoding::{WireType, decode_key, decode_varint};
use smallvec::SmallVec;

/// The fields of a message, by number.
pub struct Fields(&'static [Field]);

struct Field {
    number: u32,
    /// Its place among the message's fields in the order of their names.
    rank: u16,
    /// With its quotes and its colon.
    key: &'static str,
    is_repeated: bool,
    kind: Kind,
}

enum Kind {
    Uint32,
    Uint64,
    Bool,
    String,
    Enum(&'static [(i32, &'static str)]),
    Message(&'static Fields),
}

// A `Fields` for each message, named as it is: `FACT`, `TRANSFORMATION_SPLIT_BLOCK`.
include!(concat!(env!("OUT_DIR"), "/json.rs"));

/// An object with one field, a list, that has each of these messages on a line of its own.
pub fn one_per_line<M>(
    key: &str,
    fields: &Fields,
    messages: &[M],
    encode: impl Fn(&M, &mut Vec<u8>),
) -> String {
    let (mut out, mut bytes) = (format!("{{\"{key}\": ["), Vec::new());
    // Room that is never written costs nothing, and growing would copy.
    out.reserve(messages.len() * 256);
    for (n, message) in messages.iter().enumerate() {
        out.push_str(if n == 0 { "\n  " } else { ",\n  " });
        bytes.clear();
        encode(message, &mut bytes);
        fields.write(&bytes, &mut out);
    }
    out + "\n]}\n"
}

impl Fields {
    /// Appends a message as prost encoded it, which leaves out defaults just as JSON does.
    pub fn write(&self, mut bytes: &[u8], out: &mut String) {
        let mut present = SmallVec::<[_; 8]>::new();
        while let Some(field) = self.split_off(&mut bytes) {
            present.push(field);
        }
        present.sort_by_key(|(field, _)| field.rank);
        out.push('{');
        for (n, same) in present.chunk_by(|a, b| a.0.number == b.0.number).enumerate() {
            let field = same[0].0;
            push_if(n > 0, ',', out);
            out.push_str(field.key);
            push_if(field.is_repeated, '[', out);
            for (n, (_, payload)) in same.iter().enumerate() {
                push_if(n > 0, ',', out);
                field.kind.write(payload, out);
            }
            push_if(field.is_repeated, ']', out);
        }
        out.push('}');
    }

    /// The next field and its payload: a message, a string, or one or more numbers.
    #[inline]
    fn split_off<'b>(&self, bytes: &mut &'b [u8]) -> Option<(&'static Field, &'b [u8])> {
        bytes.first()?;
        let (number, wire_type) = decode_key(bytes).ok()?;
        let length = match wire_type {
            WireType::LengthDelimited => decode_varint(bytes).ok()? as usize,
            _ => bytes.iter().position(|byte| byte & 0x80 == 0)? + 1,
        };
        let at = self.0.binary_search_by_key(&number, |field| field.number).ok()?;
        Some((&self.0[at], bytes.split_off(..length)?))
    }
}

impl Kind {
    fn write(&self, mut payload: &[u8], out: &mut String) {
        match self {
            Kind::Message(fields) => return fields.write(payload, out),
            Kind::String => {
                let text = serde_json::Value::from(String::from_utf8_lossy(payload));
                return out.push_str(&text.to_string());
            }
            _ => {}
        }
        while let Ok(number) = decode_varint(&mut payload) {
            match self {
                Kind::Bool => out.push_str(if number == 0 { "false" } else { "true" }),
                Kind::Enum(names) => match names.iter().find(|name| name.0 == number as i32) {
                    Some((_, name)) => out.extend(["\"", name, "\""]),
                    None => out.push_str(&(number as i32).to_string()),
                },
                Kind::Uint64 => out.push_str(&format!("\"{number}\"")),
                _ => write_decimal(number as u32, out),
            }
            if payload.is_empty() {
                break;
            }
            out.push(',');
        }
    }
}

#[inline]
fn push_if(is_due: bool, mark: char, out: &mut String) {
    if is_due {
        out.push(mark);
    }
}

fn write_decimal(number: u32, out: &mut String) {
    if number >= 10 {
        write_decimal(number / 10, out);
    }
    out.push(char::from(b'0' + (number % 10) as u8));
}
