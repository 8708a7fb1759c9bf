//! The types of memory: a buffer's layout, and the numbers that are atomic.
//!
//! WGSL has no strides and no row-major matrices, and an atomic is a type. Where that makes the type
//! of some memory differ from the type of its values, a [`Form`] says how.

use super::{Kind, Printed, Printer, lacks, sure, types::Simple};
use crate::ir::{IdMap, Type, TypeKind};
use spirv::Decoration;
use std::rc::Rc;

/// How a value lies in memory.
#[derive(Clone, Debug, Default)]
pub enum Form {
    /// As its own type.
    #[default]
    Plain,
    Atomic,
    /// Each element may be the member `m` of a struct that gives it its stride.
    Array {
        element: Rc<Form>,
        is_wrapped: bool,
    },
    Struct(Rc<[Form]>),
    /// An array of columns, or of rows.
    Matrix {
        is_row_major: bool,
        is_wrapped: bool,
    },
    /// A column of a row-major matrix: the lane of this index in each row.
    Column {
        index: String,
        is_wrapped: bool,
    },
}

/// A type of memory.
#[derive(Clone, Debug)]
pub struct Laid {
    pub name: String,
    pub form: Form,
    size: u32,
    align: u32,
}

/// What has been made of each struct that has no atomics.
pub type Layouts = IdMap<Printed<Laid>>;

/// For each atomic number, the path of struct members that leads to it. Array indices are left out.
pub type AtomicPaths<'a> = &'a [&'a [u32]];

/// What a struct says of the matrices in one of its members.
#[derive(Clone, Copy, Default)]
struct Matrices {
    stride: u32,
    is_row_major: bool,
}

impl Laid {
    fn simple(simple: Simple) -> Laid {
        let (bytes, lanes) = (simple.scalar.bytes(), simple.lanes);
        let (size, align) = (bytes * lanes, bytes * lanes.next_power_of_two());
        Laid { name: simple.to_string(), form: Form::Plain, size, align }
    }

    fn stride(&self) -> u32 {
        self.size.next_multiple_of(self.align)
    }

    fn is_plain(&self) -> bool {
        matches!(self.form, Form::Plain)
    }
}

fn misfit<T>() -> Printed<T> {
    lacks("layout as tight as this buffer's")
}

impl Printer<'_> {
    /// The type of a buffer's block, or of a struct that could be in one.
    pub(super) fn laid_out(&mut self, ty: Type<'_>) -> Printed<Laid> {
        if let Some(laid) = self.layouts.get(&ty.id()) {
            return laid.clone();
        }
        let laid = self.lay_struct(ty, &[]);
        self.layouts.insert(ty.id(), laid.clone());
        laid
    }

    /// The type of a buffer's block that has atomics.
    pub(super) fn laid_out_with(
        &mut self,
        ty: Type<'_>,
        atomics: AtomicPaths<'_>,
    ) -> Printed<Laid> {
        if atomics.is_empty() { self.laid_out(ty) } else { self.lay_struct(ty, atomics) }
    }

    fn lay(&mut self, ty: Type<'_>, matrices: Matrices, atomics: AtomicPaths<'_>) -> Printed<Laid> {
        let mut laid = match ty.kind() {
            TypeKind::Struct => return self.laid_out_with(ty, atomics),
            TypeKind::Matrix { column, count } => {
                let (column, Matrices { stride, is_row_major }) =
                    (self.simple(Some(column))?, matrices);
                let (line, lines) = match is_row_major {
                    true => (column.scalar.times(count), column.lanes),
                    false => (column, count),
                };
                let (line, is_wrapped) = self.strided(Laid::simple(line), stride)?;
                let is_plain = !is_row_major && !is_wrapped;
                let form =
                    if is_plain { Form::Plain } else { Form::Matrix { is_row_major, is_wrapped } };
                Laid {
                    name: format!("array<{}, {lines}>", line.name),
                    form,
                    size: stride * lines,
                    ..line
                }
            }
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                let stride = sure(self.module.decoration(ty, Decoration::ArrayStride))?;
                let element = self.lay(element, matrices, atomics)?;
                let (element, is_wrapped) = self.strided(element, stride)?;
                let count = self.count(ty);
                let length = count.map_or(String::new(), |count| format!(", {count}"));
                let form = match element.is_plain() && !is_wrapped {
                    true => Form::Plain,
                    false => Form::Array { element: Rc::new(element.form), is_wrapped },
                };
                let size =
                    sure(stride.checked_mul(count.unwrap_or(1)).filter(|size| *size < 1 << 30))?;
                Laid {
                    name: format!("array<{}{length}>", element.name),
                    form,
                    size,
                    align: element.align,
                }
            }
            _ if atomics.is_empty() => Laid::simple(self.simple(Some(ty))?),
            _ => Laid { name: self.atomic_name(ty)?, form: Form::Atomic, size: 4, align: 4 },
        };
        if laid.is_plain() {
            laid.name = self.type_name(ty)?;
        }
        Ok(laid)
    }

    fn atomic_name(&mut self, ty: Type<'_>) -> Printed<String> {
        match self.simple(Some(ty))? {
            simple @ Simple { lanes: 1, scalar } if scalar.is_int() => {
                Ok(format!("atomic<{simple}>"))
            }
            _ => lacks("atomic floats, or atomic lanes of a vector"),
        }
    }

    /// An element with a stride, and whether that takes a struct around it.
    fn strided(&mut self, element: Laid, stride: u32) -> Printed<(Laid, bool)> {
        if stride == element.stride() {
            return Ok((element, false));
        } else if stride < element.size || !stride.is_multiple_of(element.align) {
            return misfit();
        }
        let name = self.fresh("Strided");
        self.declare_struct(&name, &[format!("@size({stride}) m: {}", element.name)])?;
        Ok((Laid { name, size: stride, ..element }, true))
    }

    fn lay_struct(&mut self, ty: Type<'_>, atomics: AtomicPaths<'_>) -> Printed<Laid> {
        let mut members = Vec::new();
        for (member, index) in ty.parts().zip(0..) {
            let decoration = |wanted| self.module.member_decoration(ty, index, wanted);
            let offset = sure(decoration(Decoration::Offset).filter(|offset| *offset < 1 << 30))?;
            let stride = decoration(Decoration::MatrixStride).unwrap_or(0).min(1 << 20);
            let matrices =
                Matrices { stride, is_row_major: decoration(Decoration::RowMajor).is_some() };
            members.push((offset, index, self.lay(member, matrices, &below(atomics, index))?));
        }
        let forms: Rc<[Form]> = members.iter().map(|(_, _, laid)| laid.form.clone()).collect();
        let is_plain = members.is_sorted_by_key(|&(offset, ..)| offset)
            && members.first().is_some_and(|&(offset, ..)| offset == 0)
            && members.iter().all(|(_, _, laid)| laid.is_plain());
        members.sort_by_key(|&(offset, ..)| offset);

        // A greater alignment could not be kept in an outer struct.
        let is_outermost = [Decoration::Block, Decoration::BufferBlock]
            .iter()
            .any(|&it| self.module.has_decoration(ty, it));
        let (mut lines, mut start, mut end, mut align) = (Vec::<String>::new(), 0, 0, 1);
        for (offset, index, laid) in members {
            if offset < end || !offset.is_multiple_of(laid.align) || end == 0 && offset == 2 {
                return misfit();
            }
            let varies = self.spelling.pick(Kind::Layout, ty.id().get() + index, 4);
            let fits = |align: &u32| end.next_multiple_of(*align) == offset;
            let larger = [8, 16]
                .into_iter()
                .filter(|&it| it > laid.align && is_outermost && varies >= 2)
                .find(fits);
            let own = larger.unwrap_or(laid.align);
            match lines.last_mut() {
                None if offset > 0 => {
                    lines.push(format!("@size({offset}) padding: u32"));
                    align = 4;
                }
                Some(last) if !fits(&own) || varies == 1 => {
                    last.insert_str(0, &format!("@size({}) ", offset - start))
                }
                _ => {}
            }
            let attribute = if varies >= 2 { format!("@align({own}) ") } else { String::new() };
            lines.push(format!("{attribute}m{index}: {}", laid.name));
            (start, end, align) = (
                offset,
                sure(offset.checked_add(laid.size).filter(|&end| end <= 1 << 31))?,
                align.max(own),
            );
        }
        let name = if is_plain { format!("S{}", ty.id().get()) } else { self.fresh("Memory") };
        self.declare_struct(&name, &lines)?;
        if is_plain {
            self.types.insert(ty.id(), name.clone());
        }
        let form = if is_plain { Form::Plain } else { Form::Struct(forms) };
        Ok(Laid { name, form, size: end.next_multiple_of(align), align })
    }

    /// The type of a workgroup's variable, which has no layout to keep.
    pub(super) fn with_atomics(
        &mut self,
        ty: Type<'_>,
        atomics: AtomicPaths<'_>,
    ) -> Printed<(String, Form)> {
        Ok(match ty.kind() {
            _ if atomics.is_empty() => (self.type_name(ty)?, Form::Plain),
            TypeKind::Array { element, .. } => {
                let (name, form) = self.with_atomics(element, atomics)?;
                let form = Form::Array { element: Rc::new(form), is_wrapped: false };
                (format!("array<{name}, {}>", self.length(ty)?), form)
            }
            TypeKind::Struct => {
                let (mut lines, mut forms) = (Vec::new(), Vec::new());
                for (member, index) in ty.parts().zip(0..) {
                    let (name, form) = self.with_atomics(member, &below(atomics, index))?;
                    lines.push(format!("m{index}: {name}"));
                    forms.push(form);
                }
                let name = self.fresh("Memory");
                self.declare_struct(&name, &lines)?;
                (name, Form::Struct(forms.into()))
            }
            _ => (self.atomic_name(ty)?, Form::Atomic),
        })
    }
}

/// The paths that go on in one member.
fn below<'a>(atomics: AtomicPaths<'a>, member: u32) -> Vec<&'a [u32]> {
    atomics.iter().filter_map(|path| path.strip_prefix(&[member])).collect()
}
