//! The tightest layout that alignment allows (std430). Any other counts as padded. Every matrix is
//! taken for column-major, as naga's SPIR-V reader takes it.

use crate::ir::Type;
use spirv::{Decoration, Op};
use std::iter::successors;

/// The offsets and strides that a type has in the tightest layout, each with its member.
pub fn tight_decorations(ty: Type<'_>) -> Vec<(Option<u32>, Decoration, u64)> {
    let mut found = Vec::new();
    if !ty.is_struct() {
        // An element keeps its own padding, which is not the array's.
        let stride = ty.element().map(|element| {
            let tight = tight_layout(element);
            Layout { size: tight.size.max(declared_size(element)), ..tight }.stride()
        });
        found.extend(stride.map(|stride| (None, Decoration::ArrayStride, stride)));
        return found;
    }
    let mut end = 0u64;
    for (member, index) in ty.parts().zip(0..) {
        let layout = tight_layout(member);
        let offset = end.next_multiple_of(layout.align);
        end = offset + layout.size;
        found.push((Some(index), Decoration::Offset, offset));
        if let Some(column) = successors(Some(member), |ty| ty.element()).find(|ty| ty.is_vector())
        {
            found.push((Some(index), Decoration::MatrixStride, tight_layout(column).stride()));
        }
    }
    found
}

/// Whether a type's offsets or strides differ from the tightest.
pub fn has_padding(ty: Type<'_>) -> bool {
    loose_decorations(ty).next().is_some()
}

/// Whether it is an array whose elements lie further apart than they must.
pub fn has_padded_stride(ty: Type<'_>) -> bool {
    loose_decorations(ty).any(|(_, decoration, _)| decoration == Decoration::ArrayStride)
}

/// Whether a member is an array of matrices whose columns lie further apart than they must.
pub fn has_padded_matrices(ty: Type<'_>) -> bool {
    loose_decorations(ty).any(|(member, decoration, _)| {
        let member = member.and_then(|index| ty.part(index));
        decoration == Decoration::MatrixStride
            && member.is_some_and(|it| it.def().op() != Op::TypeMatrix)
    })
}

/// The alignment of a type, in bytes.
pub fn alignment(ty: Type<'_>) -> u64 {
    tight_layout(ty).align
}

fn loose_decorations(ty: Type<'_>) -> impl Iterator<Item = (Option<u32>, Decoration, u64)> {
    let module = ty.def().module();
    tight_decorations(ty).into_iter().filter(move |&(member, decoration, tight)| {
        let given = match member {
            Some(member) => module.member_decoration(ty, member, decoration),
            None => module.decoration(ty, decoration),
        };
        given.is_some_and(|given| u64::from(given) != tight)
    })
}

#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    align: u64,
}

impl Layout {
    fn stride(self) -> u64 {
        self.size.next_multiple_of(self.align)
    }
}

/// Where a type ends under its offsets and array strides as they are.
fn declared_size(ty: Type<'_>) -> u64 {
    let (module, mut last, mut start) = (ty.def().module(), ty, 0u64);
    while last.is_struct() {
        let offset = |member| module.member_decoration(last, member, Decoration::Offset);
        let members =
            last.parts().zip(0..).filter_map(|(part, member)| Some((offset(member)?, part)));
        let Some((offset, member)) = members.max_by_key(|&(offset, _)| offset) else { break };
        (last, start) = (member, start + u64::from(offset));
    }
    let array = module.decoration(last, Decoration::ArrayStride).zip(last.part_count());
    let size = array.map(|(stride, count)| u64::from(stride) * u64::from(count));
    start + size.unwrap_or_else(|| tight_layout(last).size).min(u32::MAX.into())
}

fn tight_layout(ty: Type<'_>) -> Layout {
    let empty = Layout { size: 0, align: 1 };
    match (ty.width(), ty.element()) {
        (_, Some(element)) if ty.def().op() == Op::TypeRuntimeArray => {
            Layout { size: 0, ..tight_layout(element) }
        }
        // Structs may nest exponentially, and the number of scalars bounds the work.
        _ if ty.leaves() == 0 || ty.is_struct() && ty.leaves() > 1 << 16 => empty,
        (Some(width), _) => {
            let size = u64::from(width / 8 * ty.lanes());
            Layout { size, align: size.next_power_of_two() }
        }
        (None, Some(element)) => {
            let element = tight_layout(element);
            let size = element.stride() * u64::from(ty.part_count().unwrap_or(1));
            Layout { size: size.min(u32::MAX.into()), ..element }
        }
        (None, None) => {
            let members = ty.parts().map(tight_layout).fold(empty, |so_far, member| Layout {
                size: so_far.size.next_multiple_of(member.align) + member.size,
                align: so_far.align.max(member.align),
            });
            Layout { size: members.stride(), ..members }
        }
    }
}
