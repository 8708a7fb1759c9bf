//! Pointers as cells hold them, and buffer addresses.

use crate::interp::{cell::Cell, limits::MAX_CELLS, shape::ShapeId, verdict::Fault};

/// The address of the first byte of device memory. Both halves of an address matter then.
pub const FIRST_ADDRESS: u64 = 1 << 32;

/// What pointers point into: an invocation's cells, workgroup memory, or a resource as one
/// variable sees it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(pub(super) u32);

impl Object {
    /// The cells of the invocation that holds the pointer.
    pub const OWN: Object = Object(0);
    pub const WORKGROUP: Object = Object(1);
    /// Where an index out of bounds leads, if that is defined.
    pub const NOWHERE: Object = Object(Object::MAX as u32 + 1);
    pub const MAX: usize = 1024;

    /// The object of the view with an index.
    pub fn of_view(index: usize) -> Object {
        Object(index as u32)
    }
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub object: Object,
    /// The pointee's. It carries the layout of a matrix, which the pointer's type does not.
    pub shape: ShapeId,
    pub offset: u32,
}

impl Pointer {
    /// Packs the three fields into 64 bits. They fit, since an offset is at most [`MAX_CELLS`].
    pub fn cell(self) -> Cell {
        let (object, shape) = (u64::from(self.object.0), u64::from(self.shape.0));
        Cell::exact(object << 52 | shape << 21 | u64::from(self.offset))
    }

    pub fn of(Cell { bits, taint, .. }: Cell) -> Result<Pointer, Fault> {
        if taint.is_undefined() {
            return Err(Fault::undefined("an undefined address", taint));
        }
        let shape = ShapeId((bits >> 21) as u32 & !(1 << 31));
        Ok(Pointer { object: Object((bits >> 52) as u32), shape, offset: bits as u32 & 0x1f_ffff })
    }

    /// This pointer, moved to a buffer address in memory of granules of so many bytes.
    pub fn at_address(self, address: Cell, granule: u32) -> Result<Cell, Fault> {
        let (byte, granule) = (address.bits.wrapping_sub(FIRST_ADDRESS), u64::from(granule));
        if !byte.is_multiple_of(granule) || byte / granule > MAX_CELLS.into() {
            return Err(Fault::undefined("an address outside device memory", address.taint));
        }
        Ok(Pointer { offset: (byte / granule) as u32, ..self }.cell().tainted(address.taint))
    }

    /// The buffer address of a pointer into device memory.
    pub fn address(pointer: Cell, granule: u32) -> Result<Cell, Fault> {
        let byte = u64::from(Pointer::of(pointer)?.offset) * u64::from(granule);
        Ok(Cell::new(FIRST_ADDRESS + byte, pointer.taint))
    }
}
