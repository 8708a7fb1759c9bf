//! Writes encoded messages in protobuf's JSON mapping, with the fields in the order of their numbers.
//!
//! It goes by tables from the build script. prost-reflect, which reads JSON, takes several times
//! as long to write a sequence as replaying it takes.

use prost::encoding::{WireType, decode_key, decode_varint};

/// The fields of a message, by number.
pub struct Fields(&'static [Field]);

struct Field {
    number: u32,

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

impl Fields {
    /// A message whose one field is a list of messages, with each of them on a line of its own.
    pub fn one_per_line(&self, mut bytes: &[u8]) -> String {
        // Room that is never written costs nothing, and growing would copy.
        let mut out = String::with_capacity(64 + 16 * bytes.len());
        out.extend(["{", self.0.first().map_or("", |field| field.key), " ["]);
        let mut separator = "\n  ";
        while let Some((field, payload)) = self.split_off(&mut bytes) {
            out.push_str(std::mem::replace(&mut separator, ",\n  "));
            field.kind.write(payload, &mut out);
        }
        out + "\n]}\n"
    }

    /// Appends a message as prost encoded it, which leaves out defaults just as JSON does, and keeps the
    /// items of a list together.
    pub fn write(&self, mut bytes: &[u8], out: &mut String) {
        let mut last: Option<&Field> = None;
        out.push('{');
        while let Some((field, payload)) = self.split_off(&mut bytes) {
            if last.is_some_and(|last| last.number == field.number) {
                out.push(',');
            } else {
                push_if(last.is_some_and(|last| last.is_repeated), ']', out);
                push_if(last.is_some(), ',', out);
                out.push_str(field.key);
                push_if(field.is_repeated, '[', out);
            }
            field.kind.write(payload, out);
            last = Some(field);
        }
        push_if(last.is_some_and(|last| last.is_repeated), ']', out);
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
