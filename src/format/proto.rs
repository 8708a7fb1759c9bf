//! The messages of `proto/`. Each transformation also has a short name, such as `SplitBlock`.

#[allow(missing_docs, clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/proto.rs"));
}

pub use generated::{spirv_morph as case, spvtools::fuzz::protobufs::*};

/// Any one transformation.
pub type Message = transformation::Transformation;

/// The message of one kind of transformation.
pub trait Kind: Into<Message> + Clone {
    /// Its field number in the message `Transformation`.
    const NUMBER: u32;
    /// Its field name, which is what users call it.
    const NAME: &'static str;

    /// The message, if it is of this kind.
    fn of(message: &Message) -> Option<&Self>;
    /// [`Kind::of`], to change it.
    fn of_mut(message: &mut Message) -> Option<&mut Self>;
}

macro_rules! kinds {
    ($($number:literal $name:literal $variant:ident $message:ident)*) => {
        $(
            #[doc = concat!("The message of `", $name, "`.")]
            pub type $variant = $message;

            impl From<$message> for Message {
                fn from(message: $message) -> Message {
                    Message::$variant(message.into())
                }
            }

            impl Kind for $message {
                const NUMBER: u32 = $number;
                const NAME: &'static str = $name;

                fn of(message: &Message) -> Option<&Self> {
                    if let Message::$variant(inner) = message { Some(inner) } else { None }
                }

                fn of_mut(message: &mut Message) -> Option<&mut Self> {
                    if let Message::$variant(inner) = message { Some(inner) } else { None }
                }
            }
        )*

        impl Message {
            /// Its [`Kind::NUMBER`].
            pub fn number(&self) -> u32 {
                match self { $(Message::$variant(_) => $number,)* }
            }

            /// Its [`Kind::NAME`].
            pub fn name(&self) -> &'static str {
                match self { $(Message::$variant(_) => $name,)* }
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/kinds.rs"));
pub(crate) use with_kinds;

with_kinds!(kinds);
