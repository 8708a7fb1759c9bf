//! The choices among ways to say one thing.

use crate::ir::Id;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        /// A family of spellings. Each is on or off for a whole text.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            /// Each with the name of its option.
            pub const ALL: &[(Kind, &str)] = &[$((Kind::$kind, concat!("wgsl.", $name)),)*];
        }
    };
}

kinds! {
    /// A value that is used once is written where it is used.
    Nesting = "nesting",
    /// `while` and `for`, where a loop has their shape.
    Loops = "loops",
    /// `else if`, `&&` and `||`, parentheses around conditions, and the forms of a case.
    Branches = "branches",
    /// `+=` and the like, `++` and `--`.
    Compound = "compound",
    /// `var` in the place of `let`, and declarations with types.
    Variables = "variables",
    /// `const`, in functions and outside.
    Constants = "constants",
    /// Abstract, hexadecimal and converted literals, and inferred and zero constructors.
    Literals = "literals",
    /// Operations on constants and overrides are left to the front end.
    Folding = "folding",
    /// A literal becomes an expression with its value.
    Formulas = "formulas",
    /// `vec2f` and the like.
    ShortTypes = "short-types",
    /// `alias`.
    Aliases = "aliases",
    /// Other declarations of a name, which the right one hides.
    Shadowing = "shadowing",
    /// Declarations in any order.
    Order = "order",
    /// `rgba`, indices and swizzles of swizzles.
    Swizzles = "swizzles",
    /// `&` and `*`, and accesses through a pointer.
    Pointers = "pointers",
    /// `@align`, and attributes that change nothing.
    Layout = "layout",
    /// Structs of stage inputs, and bare results.
    Interface = "interface",
    /// `bitcast` between integers, in the place of a conversion.
    Bitcasts = "bitcasts",
    /// This and those below are built-in functions that SPIR-V has no single instruction for.
    Saturate = "saturate",
    UnsignedAbs = "unsigned-abs",
    CountZeros = "count-zeros",
    IntegerDot = "integer-dot",
    PackedDot = "packed-dot",
    PackBytes = "pack-bytes",
    UnpackBytes = "unpack-bytes",
}

/// The default is the plainest text: one `let` for each instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spelling {
    /// Decides each choice, together with the id that it is about. So a choice stays as it is while
    /// the rest of the module is reduced.
    pub seed: u32,
    kinds: u32,
}

impl Spelling {
    pub fn new(seed: u32, kinds: impl IntoIterator<Item = Kind>) -> Spelling {
        Spelling { seed, kinds: kinds.into_iter().fold(0, |all, kind| all | 1 << kind as u32) }
    }

    pub(super) fn has(self, kind: Kind) -> bool {
        self.kinds >> kind as u32 & 1 == 1
    }

    /// One of so many ways. It is the first if the family is off.
    pub(super) fn pick(self, kind: Kind, about: impl Into<Id>, count: usize) -> usize {
        let key = [self.seed, kind as u32, about.into().get(), count as u32];
        let mix = |state: u64, word: u32| {
            let mixed = (state ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            mixed ^ mixed >> 29
        };
        if self.has(kind) { (key.into_iter().fold(1, mix) >> 16) as usize % count } else { 0 }
    }

    /// Whether to take another way than the plain one, which is so three times in four.
    pub(super) fn varies(self, kind: Kind, about: impl Into<Id>) -> bool {
        self.pick(kind, about, 4) != 0
    }
}
