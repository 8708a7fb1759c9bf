//! What an image's format keeps of a texel.

use super::Image;
use crate::interp::{
    cell::{Cell, Class, Number, Taint},
    float::Real,
};
use spirv::ImageFormat::*;

/// How each channel is stored.
enum Encoding {
    Whole,
    Half,
    /// A fixed-point number from a least value to 1, in so many steps for each unit.
    Normalised {
        least: f64,
        steps: f64,
    },
    Integer {
        width: u8,
    },
    /// Its channels differ.
    Packed,
}

impl Image {
    /// How many channels its format has. The others read as 0, and alpha as 1.
    pub fn channels(&self) -> u32 {
        match self.format {
            R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i | R32ui | R16ui
            | R8ui => 1,
            Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm | Rg32i | Rg16i | Rg8i | Rg32ui
            | Rg16ui | Rg8ui => 2,
            R11fG11fB10f => 3,
            _ => 4,
        }
    }

    fn encoding(&self) -> Encoding {
        match self.format {
            Unknown | Rgba32f | Rg32f | R32f | Rgba32i | Rg32i | R32i | Rgba32ui | Rg32ui
            | R32ui => Encoding::Whole,
            Rgba16f | Rg16f | R16f => Encoding::Half,
            Rgba8 | Rg8 | R8 => Encoding::Normalised { least: 0.0, steps: 255.0 },
            Rgba16 | Rg16 | R16 => Encoding::Normalised { least: 0.0, steps: 65535.0 },
            Rgba8Snorm | Rg8Snorm | R8Snorm => Encoding::Normalised { least: -1.0, steps: 127.0 },
            Rgba16Snorm | Rg16Snorm | R16Snorm => {
                Encoding::Normalised { least: -1.0, steps: 32767.0 }
            }
            Rgba8i | Rg8i | R8i | Rgba8ui | Rg8ui | R8ui => Encoding::Integer { width: 8 },
            Rgba16i | Rg16i | R16i | Rgba16ui | Rg16ui | R16ui => Encoding::Integer { width: 16 },
            _ => Encoding::Packed,
        }
    }

    /// Whether its format keeps every value as it is.
    #[cfg(feature = "vulkan")]
    pub fn is_lossless(&self) -> bool {
        matches!(self.encoding(), Encoding::Whole)
    }

    /// The least value of a normalised format.
    pub fn least_value(&self) -> Option<f64> {
        match self.encoding() {
            Encoding::Normalised { least, .. } => Some(least),
            _ => None,
        }
    }

    /// What a channel holds once a value is written to it.
    pub(super) fn stored(&self, cell: Cell) -> Cell {
        let x = Real::of(cell, self.number);
        match (self.encoding(), self.number.class) {
            (Encoding::Whole, _) => cell,
            (Encoding::Half, Class::Float) => x.or(x.resized(Number::float(16))).cell(),
            (Encoding::Normalised { least, steps }, Class::Float) => {
                let x = x.max(x.constant(least)).min(x.constant(1.0));
                x.within(x.value, x.permitted().widened(1.0 / steps)).cell()
            }
            (Encoding::Integer { width }, Class::Signed) => {
                let fits =
                    Number::unsigned(width).signed(cell.bits) == self.number.signed(cell.bits);
                cell.tainted(Taint::INEXACT.when(!fits))
            }
            (Encoding::Integer { width }, _) => {
                cell.tainted(Taint::INEXACT.when(cell.bits >> width != 0))
            }
            _ => cell.tainted(Taint::INEXACT),
        }
    }
}
