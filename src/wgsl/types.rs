//! The types of values.

use super::{
    Kind, Printed, Printer,
    expr::{Expr, Time},
    lacks, sure,
};
use crate::ir::{Id, Type, TypeKind};
use std::fmt;

/// WGSL's limit on the nesting of a type is 15, and a buffer's type may need wrappers.
const MAX_DEPTH: u32 = 7;

/// WGSL's limits on an array are far above this.
const MAX_LEAVES: u32 = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    I32,
    U32,
    F32,
    F16,
}

/// A scalar, or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simple {
    pub scalar: Scalar,
    pub lanes: u32,
}

impl Scalar {
    pub fn suffix(self) -> &'static str {
        ["", "i", "u", "f", "h"][self as usize]
    }

    pub fn times(self, lanes: u32) -> Simple {
        Simple { scalar: self, lanes }
    }

    pub fn is_int(self) -> bool {
        matches!(self, Scalar::I32 | Scalar::U32)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F16)
    }

    pub fn bytes(self) -> u32 {
        if self == Scalar::F16 { 2 } else { 4 }
    }
}

impl fmt::Display for Simple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = ["bool", "i32", "u32", "f32", "f16"][self.scalar as usize];
        if self.lanes == 1 { f.write_str(scalar) } else { write!(f, "vec{}<{scalar}>", self.lanes) }
    }
}

impl Simple {
    /// The same shape with another scalar.
    pub fn of(self, scalar: Scalar) -> Simple {
        Simple { scalar, ..self }
    }

    /// A constructor, or a conversion.
    pub fn make<'a>(self, parts: impl IntoIterator<Item = &'a Expr>) -> Expr {
        Expr::call(&self.to_string(), parts)
    }

    /// A small number in each lane.
    pub fn splat(self, number: u32) -> Expr {
        let one = Expr::literal(format!("{number}{}", self.scalar.suffix()));
        if self.lanes == 1 { one } else { self.make([&one]) }
    }
}

impl Printer<'_> {
    pub(super) fn simple(&mut self, ty: Option<Type<'_>>) -> Printed<Simple> {
        let ty = sure(ty)?;
        let scalar = match ty.scalar().kind() {
            TypeKind::Bool => Scalar::Bool,
            TypeKind::Int { width: 32, signed: true } => Scalar::I32,
            TypeKind::Int { width: 32, signed: false } => Scalar::U32,
            TypeKind::Float { width: 32 } => Scalar::F32,
            TypeKind::Float { width: 16 } => {
                self.directives.insert("enable f16;");
                Scalar::F16
            }
            TypeKind::Int { width, .. } => return lacks(format!("{width}-bit integers")),
            TypeKind::Float { width } => return lacks(format!("{width}-bit floats")),
            _ => return lacks("operation of this kind on a composite or a pointer"),
        };
        if ty.lanes() > 4 {
            return lacks("vectors of more than four components");
        }
        Ok(scalar.times(ty.lanes()))
    }

    /// How many parts a type has, once it is specialised.
    pub(super) fn count(&self, ty: Type<'_>) -> Option<u32> {
        match ty.kind() {
            TypeKind::Array { .. } => self.folder.size(ty.def().id_at(1)),
            _ => ty.part_count(),
        }
    }

    /// The type of each part.
    pub(super) fn parts<'t>(&self, ty: Type<'t>) -> Printed<Vec<Type<'t>>> {
        let count = sure(self.count(ty).filter(|&count| count <= MAX_LEAVES))?;
        (0..count).map(|index| sure(ty.element().or(ty.part(index)))).collect()
    }

    pub(super) fn type_name(&mut self, ty: Type<'_>) -> Printed<String> {
        if let Some(name) = self.types.get(&ty.id()) {
            return Ok(name.clone());
        } else if ty.depth() > MAX_DEPTH || ty.leaves() > MAX_LEAVES {
            return lacks("types this deep or large");
        }
        let is_short = self.spelling.pick(Kind::ShortTypes, ty, 2) == 1;
        let mut name = match ty.kind() {
            TypeKind::Matrix { column, count } => {
                let Simple { scalar, lanes } = self.simple(Some(column))?;
                match is_short {
                    true => format!("mat{count}x{lanes}{}", scalar.suffix()),
                    false => format!("mat{count}x{lanes}<{}>", scalar.times(1)),
                }
            }
            TypeKind::Array { element, .. } => {
                format!("array<{}, {}>", self.type_name(element)?, self.length(ty)?)
            }
            TypeKind::RuntimeArray { element } => format!("array<{}>", self.type_name(element)?),
            TypeKind::Struct => return self.struct_name(ty),
            TypeKind::Pointer { .. } => return lacks("pointers as values"),
            _ => match self.simple(Some(ty))? {
                Simple { scalar, lanes: lanes @ 2.. } if is_short && scalar != Scalar::Bool => {
                    format!("vec{lanes}{}", scalar.suffix())
                }
                simple => simple.to_string(),
            },
        };
        if self.spelling.pick(Kind::Aliases, ty, 2) == 1 {
            let alias = format!("T{}", ty.id().get());
            self.declare(format!("alias {alias} = {name};"))?;
            name = alias;
        }
        self.types.insert(ty.id(), name.clone());
        Ok(name)
    }

    /// An array's length, as a constant expression.
    pub(super) fn length(&mut self, array: Type<'_>) -> Printed<String> {
        let count = sure(self.count(array).filter(|count| (1..=MAX_LEAVES).contains(count)))?;
        if !self.spelling.varies(Kind::Constants, array) {
            return Ok(count.to_string());
        }
        let name = self.fresh("length");
        self.declare(format!("const {name} = {count};"))?;
        Ok(name)
    }

    /// A struct keeps its layout if WGSL can give it that, so that it can be loaded and stored whole.
    fn struct_name(&mut self, ty: Type<'_>) -> Printed<String> {
        _ = self.laid_out(ty);
        if let Some(name) = self.types.get(&ty.id()) {
            return Ok(name.clone());
        }
        let mut members = Vec::new();
        for (index, member) in ty.parts().enumerate() {
            members.push(format!("m{index}: {}", self.type_name(member)?));
        }
        let name = format!("S{}", ty.id().get());
        self.declare_struct(&name, &members)?;
        self.types.insert(ty.id(), name.clone());
        Ok(name)
    }

    pub(super) fn declare_struct(&mut self, name: &str, members: &[String]) -> Printed<()> {
        if members.is_empty() {
            return lacks("empty structs");
        }
        self.declare(format!("struct {name} {{\n    {},\n}}", members.join(",\n    ")))
    }

    pub(super) fn zero(&mut self, ty: Type<'_>) -> Printed<Expr> {
        Ok(Expr::primary(format!("{}()", self.type_name(ty)?), Time::Constant))
    }

    /// An integer with the same bits and another signedness.
    pub(super) fn with_sign(&self, value: Expr, from: Simple, to: Scalar, about: Id) -> Expr {
        match from.scalar == to || !from.scalar.is_int() || !to.is_int() {
            true => value,
            false if self.spelling.varies(Kind::Bitcasts, about) && value.time == Time::Run => {
                Expr::call(&format!("bitcast<{}>", from.of(to)), [&value])
            }
            false => from.of(to).make([&value]),
        }
    }

    /// Some lanes of a vector.
    pub(super) fn swizzle(&self, vector: &Expr, lanes: &[u32], about: Id) -> Expr {
        let spell = |letters: &[u8], lanes: &[u32]| {
            String::from_iter(lanes.iter().map(|&lane| char::from(letters[lane as usize % 4])))
        };
        match (self.spelling.pick(Kind::Swizzles, about, 4), lanes) {
            (1, _) => vector.then(format_args!(".{}", spell(b"rgba", lanes))),
            (2, [lane]) => vector.then(format_args!("[{lane}]")),
            (3, _) => {
                let backwards: Vec<_> = lanes.iter().rev().copied().chain([0]).take(4).collect();
                let again: Vec<_> = (0..lanes.len() as u32).rev().collect();
                vector.then(format_args!(
                    ".{}.{}",
                    spell(b"xyzw", &backwards),
                    spell(b"xyzw", &again)
                ))
            }
            _ => vector.then(format_args!(".{}", spell(b"xyzw", lanes))),
        }
    }

    /// One part of a composite value.
    pub(super) fn part(&self, whole: &Expr, ty: Type<'_>, index: u32, about: Id) -> Expr {
        match ty.kind() {
            TypeKind::Struct => whole.then(format_args!(".m{index}")),
            TypeKind::Vector { .. } => self.swizzle(whole, &[index], about),
            _ => whole.then(format_args!("[{index}]")),
        }
    }

    /// A composite of its parts.
    pub(super) fn construct(&mut self, ty: Type<'_>, parts: &[Expr], about: Id) -> Printed<Expr> {
        let inferred = match ty.kind() {
            _ if self.spelling.pick(Kind::Literals, about, 3) != 1 => None,
            TypeKind::Vector { count, .. } => Some(format!("vec{count}")),
            TypeKind::Matrix { column, count } => Some(format!("mat{count}x{}", column.lanes())),
            TypeKind::Array { .. } => Some("array".to_owned()),
            _ => None,
        };
        let is_splat = ty.is_vector()
            && parts.len() == ty.lanes() as usize
            && parts.iter().all(|part| part.text == parts[0].text)
            && self.spelling.varies(Kind::Literals, about);
        let parts = if is_splat { &parts[..1] } else { parts };
        // The first part gives the others their type.
        let mut made = match (&inferred, parts) {
            (Some(name), [first, rest @ ..]) => {
                Expr::call(name, [first].into_iter().chain(rest.iter().map(Expr::loose)))
            }
            _ => Expr::call(&self.type_name(ty)?, parts.iter().map(Expr::loose)),
        };
        if let Some(name) =
            inferred.filter(|_| ty.is_vector() && parts.iter().all(|it| it.bare.is_some()))
        {
            made.bare = Some(Box::new(Expr::call(&name, parts.iter().map(Expr::loose))));
        }
        Ok(made)
    }
}
