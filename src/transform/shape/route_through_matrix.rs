//! Passes a value through a transpose or a product that leaves it exact.
//!
//! The product is worked out symbolically. An entry of the result equals the value if one of its terms
//! is the value times one and the others are zeros. For a float those must be negative zeros, the only
//! thing that leaves every float alone when added, and none may come from the value, which could be
//! infinite. An integer sends only low bits, which a float holds exactly.

use super::{
    parts::{entries, exact_part, steady_constant, vector_of},
    rewrite::{Detour, Outlet, Rewrite, straight_line},
};
use crate::transform::prelude::*;
use Axis::*;

/// A dimension in the product of an `M` by `K` and a `K` by `N` matrix, or a size of one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Axis {
    One,
    M,
    K,
    N,
}

/// The axes of the columns and of the rows. A vector is one column.
type Form = [Axis; 2];

/// A size or a position for each [`Axis`].
type Coordinates = [u32; 4];

/// Each opcode with the forms of its operands and of its result.
const OPERATIONS: [(Op, &[Form], Form); 8] = [
    (Op::Transpose, &[[N, M]], [M, N]),
    (Op::VectorTimesScalar, &[[One, M], [One, One]], [One, M]),
    (Op::MatrixTimesScalar, &[[N, M], [One, One]], [N, M]),
    (Op::VectorTimesMatrix, &[[One, K], [N, K]], [One, N]),
    (Op::MatrixTimesVector, &[[K, M], [One, K]], [One, M]),
    (Op::MatrixTimesMatrix, &[[K, M], [N, K]], [N, M]),
    (Op::OuterProduct, &[[One, M], [One, N]], [N, M]),
    (Op::Dot, &[[One, K], [One, K]], [One, One]),
];

/// Twice this still fits in a float's 24 bits, so the interpreter can show a sum exact in any order.
const MAX_MASK: i64 = (1 << 22) - 1;

fn along(form: Form, coordinates: Coordinates) -> [u32; 2] {
    form.map(|axis| coordinates[axis as usize])
}

/// The columns and rows of a scalar, vector or matrix.
fn dimensions(ty: Type<'_>) -> [u32; 2] {
    match ty.kind() {
        TypeKind::Matrix { column, count } => [count, column.lanes()],
        _ => [1, ty.lanes()],
    }
}

fn type_of(float: Type<'_>, [columns, rows]: [u32; 2]) -> Result<Type<'_>, Refusal> {
    let column = vector_of(float, rows)?;
    let matrix = || float.def().module().matrix_type(column, columns);
    if columns == 1 { Ok(column) } else { matrix().or_refuse("a matrix type is missing") }
}

/// The path to a column and row, without the indices that a vector or a scalar lacks.
fn path_to(position: &[u32], dimensions: [u32; 2]) -> Vec<u32> {
    position.iter().zip(dimensions).filter(|&(_, size)| size > 1).map(|(&n, _)| n).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Number(f64),
    /// This lane of the value.
    Lane(u32),
}

/// An operand of the product, and its entries column by column.
struct Factor<'m> {
    id: Id,
    ty: Type<'m>,
    cells: Vec<Cell>,
}

impl<'m> Factor<'m> {
    fn constant(cx: Context<'m>, id: u32) -> Result<Self, Refusal> {
        let constant = steady_constant(cx, id)?;
        let number = |entry: Scalar<'_>| entry.float().filter(|x| x.is_finite()).map(Cell::Number);
        let cells = entries(constant.def).and_then(|all| all.into_iter().map(number).collect());
        let cells =
            cells.ok_or(Refusal::of(id, "is no matrix, vector or scalar of finite floats"))?;
        Ok(Factor { id: constant.id(), ty: constant.ty, cells })
    }

    fn cell(&self, [column, row]: [u32; 2]) -> Cell {
        self.cells[(column * dimensions(self.ty)[1] + row) as usize]
    }
}

/// The lane of the value that a sum of products is sure to equal.
fn lane_of_sum(terms: impl Iterator<Item = [Cell; 2]>, zero_has_sign: bool) -> Option<u32> {
    let mut found = None;
    for term in terms {
        match term {
            [Cell::Lane(lane), Cell::Number(1.0)] | [Cell::Number(1.0), Cell::Lane(lane)]
                if found.is_none() =>
            {
                found = Some(lane)
            }
            [Cell::Number(a), Cell::Number(b)]
                if (a == 0.0 || b == 0.0) && (!zero_has_sign || (a * b).is_sign_negative()) => {}
            _ => return None,
        }
    }
    found
}

impl Transformation for RouteThroughMatrix {
    const ROLE: Role = Role::new(Family::Shape, 10);
    straight_line!();

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (op, forms, result) = p.one_of(OPERATIONS);
        let side = p.below(forms.len());
        let own = forms[side];
        // The lanes of a vector must not meet in a sum.
        let (takes_vector, wants_float) = (matches!(own[1], M | N), p.chance(70));
        let is_float = |ty: Type<'_>| {
            ty.scalar().is_float() && ty.width() != Some(64) && (takes_vector || ty.is_scalar())
        };
        let start = require(wants_float, "an integer will do")
            .and_then(|()| p.find_detour(|d| is_float(d.value.ty)))
            .or_else(|_| p.find_detour(|d| is_float(d.value.ty) || d.value.ty.is_int()))?;
        let mut message = Self { operand: start.operand, opcode: op as u32, ..Self::default() };

        let ty = p.cx().ty(start.ty)?;
        let (mut float, lanes, is_int) = (ty.scalar().id(), ty.lanes(), ty.is_int());
        if is_int {
            let positive = u64::MAX >> (65 - ty.width().unwrap_or(32));
            let mask = p.one_of([0xff, 0xffff, MAX_MASK as u64]) & positive;
            message.mask_id = p.scalar_constant(start.ty, mask, Relevance::Relevant)?.get();
            float = p.float_type(32)?;
        }
        let mut sizes = [1, p.between(2, 4), p.between(2, 4), p.between(2, 4)];
        if lanes > 1 {
            sizes[own[1] as usize] = lanes;
        }
        let spot = sizes.map(|size| p.between(0, size - 1));
        declare_type(p, float, along(result, sizes))?;

        let position = along(own, spot);
        message.path = path_to(&position[..if lanes > 1 { 1 } else { 2 }], along(own, sizes));
        if !message.path.is_empty() {
            let number = |p: &Proposer<'_>, _| p.one_of([-1, -2, -3, if is_int { 2 } else { -4 }]);
            message.background_id = constant(p, float, along(own, sizes), number)?;
        }
        if let Some(&other) = forms.get(1 - side) {
            let one = along(other, spot);
            let number = |p: &Proposer<'_>, at: [u32; 2]| match at == one {
                true => 1,
                false if (0..2).all(|n| other[n] == K || at[n] == one[n]) => 0,
                false => p.one_of([2, 3, -2]),
            };
            message.factor_id = constant(p, float, along(other, sizes), number)?;
            message.factor_is_first = side == 1;
        }
        p.apply(message)
    }
}

impl RouteThroughMatrix {
    fn write<'m>(&self, cx: Context<'m>, code: &mut Expansion<'_>) -> Result<Outlet<'m>, Refusal> {
        let detour = Detour::at(cx, self.operand)?;
        let (value, ty) = (detour.value.id(), detour.value.ty);
        if !ty.is_int() {
            // Arithmetic on doubles need only be as precise as that on floats.
            let fits = ty.scalar().is_float() && ty.width() != Some(64);
            detour.value.such_that(fits, "is no integer, and no float of up to 32 bits")?;
            return Ok(Outlet::Through(detour, self.pass(cx, (value, ty), true, code)?));
        }
        let mask = steady_constant(cx, self.mask_id)?.of_type(ty)?;
        let fits = mask.def.constant().is_some_and(|mask| (0..=MAX_MASK).contains(&mask.signed()));
        mask.such_that(fits, "keeps more bits than a float is sure to")?;
        let float = cx.module.float_type(32).or_refuse("the float type is missing")?;
        let (there, back) = match ty.is_signed() {
            true => (Op::ConvertSToF, Op::ConvertFToS),
            false => (Op::ConvertUToF, Op::ConvertFToU),
        };
        let low = code.emit(Op::BitwiseAnd, ty, &[value, mask.id()]);
        let high = code.emit(Op::BitwiseXor, ty, &[value, low]);
        let sent = code.emit(there, float, &[low]);
        let received = self.pass(cx, (sent, float), false, code)?;
        let low = code.emit(back, ty, &[received]);
        Ok(Outlet::Through(detour, code.emit(Op::BitwiseOr, ty, &[high, low])))
    }

    /// The factor that holds the value.
    fn carrier<'m>(
        &self,
        cx: Context<'m>,
        (value, ty): (Id, Type<'m>),
        code: &mut Expansion<'_>,
    ) -> Result<Factor<'m>, Refusal> {
        let lanes = (0..ty.lanes()).map(Cell::Lane);
        if self.background_id == 0 {
            return Ok(Factor { id: value, ty, cells: lanes.collect() });
        }
        let mut carrier = Factor::constant(cx, self.background_id)?;
        require(
            exact_part(carrier.ty, &self.path)? == ty,
            "the part has another type than the value",
        )?;
        let size = |depth| carrier.ty.walk(&self.path[..=depth]).map_or(0, Type::leaves);
        let first: u32 = self.path.iter().enumerate().map(|(depth, n)| n * size(depth)).sum();
        carrier.cells.iter_mut().skip(first as usize).zip(lanes).for_each(|(to, lane)| *to = lane);
        carrier.id = code.insert_at(carrier.ty, value, carrier.id, &self.path);
        Ok(carrier)
    }

    /// Sends a float or a vector of floats through the operation, and returns what comes out.
    fn pass<'m>(
        &self,
        cx: Context<'m>,
        (value, ty): (Id, Type<'m>),
        zero_has_sign: bool,
        code: &mut Expansion<'_>,
    ) -> Result<Id, Refusal> {
        let operation = OPERATIONS.into_iter().find(|&(op, ..)| op as u32 == self.opcode);
        let (op, forms, form) = operation.or_refuse("the opcode is no linear algebra")?;
        let mut factors = vec![self.carrier(cx, (value, ty), code)?];
        if forms.len() > 1 {
            factors
                .insert(usize::from(!self.factor_is_first), Factor::constant(cx, self.factor_id)?);
        }
        let sizes = sizes_of(forms, &factors, ty.scalar())?;
        let [columns, rows] = along(form, sizes);
        let ids: Vec<_> = factors.iter().map(|factor| factor.id).collect();
        let result = code.emit(op, type_of(ty.scalar(), [columns, rows])?, &ids);

        let lane_at = |position: [u32; 2]| {
            let term = |k| {
                let mut at = [0, 0, k, 0];
                form.into_iter().zip(position).for_each(|(axis, n)| at[axis as usize] = n);
                let cell = |n: usize| factors.get(n).map(|factor| factor.cell(along(forms[n], at)));
                [0, 1].map(|n| cell(n).unwrap_or(Cell::Number(1.0)))
            };
            lane_of_sum((0..sizes[K as usize]).map(term), zero_has_sign)
        };
        let positions = (0..columns).flat_map(|column| (0..rows).map(move |row| [column, row]));
        let find = |lane| positions.clone().find(|&at| lane_at(at) == Some(lane));
        let found: Option<Vec<_>> = (0..ty.lanes()).map(find).collect();
        let found = found.or_refuse("no entry of the result is sure to equal the value")?;

        let mut extract =
            |ty, at: &[u32]| code.extract_at(ty, result, &path_to(at, [columns, rows]));
        Ok(match found[..] {
            [only] => extract(ty, &only),
            [[column, _], ..] if (0..rows).map(|row| [column, row]).eq(found.iter().copied()) => {
                extract(ty, &[column])
            }
            _ => {
                let lanes: Vec<_> = found.iter().map(|at| extract(ty.scalar(), at)).collect();
                code.emit(Op::CompositeConstruct, ty, &lanes)
            }
        })
    }
}

/// The size of each axis, if the factors have the forms and are all of one type of float.
fn sizes_of(
    forms: &[Form],
    factors: &[Factor<'_>],
    float: Type<'_>,
) -> Result<Coordinates, Refusal> {
    let mut sizes = [1; 4];
    for (form, factor) in forms.iter().zip(factors) {
        form.iter().zip(dimensions(factor.ty)).for_each(|(&axis, n)| sizes[axis as usize] = n);
    }
    let fits = |(&form, factor): (&Form, &Factor<'_>)| {
        form.iter().all(|&axis| (axis == One) == (sizes[axis as usize] == 1))
            && type_of(float, along(form, sizes)).is_ok_and(|ty| ty.id() == factor.ty.id())
    };
    require(forms.iter().zip(factors).all(fits), "the factors do not fit the opcode")
        .map(|()| sizes)
}

fn declare_type(p: &mut Proposer<'_>, float: Id, [columns, rows]: [u32; 2]) -> Result<Id, Refusal> {
    let column = p.vector_type(float, rows)?;
    if columns == 1 { Ok(column) } else { p.matrix_type(column, columns) }
}

/// The constant that has a number at each column and row.
fn constant(
    p: &mut Proposer<'_>,
    float: Id,
    [columns, rows]: [u32; 2],
    number: impl Fn(&Proposer<'_>, [u32; 2]) -> i32,
) -> Result<u32, Refusal> {
    let (ty, column_type) = (declare_type(p, float, [columns, rows])?, p.vector_type(float, rows)?);
    let mut parts = Vec::new();
    for column in 0..columns {
        let float = p.cx().ty(float)?;
        let lanes =
            (0..rows).map(|row| Scalar::from_number(float, number(p, [column, row])).bits());
        let lanes: Vec<_> = lanes.collect();
        parts.push(p.constant_with_lanes(column_type, lanes)?);
    }
    match parts[..] {
        [only] => Ok(only.get()),
        _ => p.composite_constant(ty, &parts, Relevance::Relevant).map(Id::get),
    }
}
