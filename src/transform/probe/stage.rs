//! What depends on the stage: its inputs and outputs, and the instructions that invocations run together.

use super::{
    assembler::Value,
    builder::Builder,
    types::{BOOL, Class, FLOAT, INT, Shape, UINT},
    values::Domain,
};
use crate::ir::Version;
use spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode,
    ExecutionModel::{Fragment, GLCompute, Vertex},
    GroupOperation, Op, Scope, StorageClass,
};

/// The invocations of a subgroup that a probe counts on.
pub const LANES: u32 = 4;

/// A part that observes a built-in input, or one at a location.
pub fn write_input(b: &mut Builder) -> Option<()> {
    use BuiltIn::*;
    let (int, model) = (b.choose.one_of([INT, UINT]), b.setting.model);
    let ids = if b.unusually(50) { INT.times(3) } else { UINT.times(3) };
    let builtins: &[_] = match model {
        GLCompute => &[
            (LocalInvocationId, ids),
            (WorkgroupId, ids),
            (NumWorkgroups, ids),
            (LocalInvocationIndex, ids.times(1)),
        ],
        Vertex => &[(VertexIndex, int), (InstanceIndex, int)],
        // SampleId makes the whole entry point run once per sample, so no host may get it.
        _ if b.setting.own_name.is_some() => &[(SampleId, int), (PrimitiveId, int)],
        _ => &[(FrontFacing, BOOL), (FragCoord, FLOAT.times(4)), (PrimitiveId, int)],
    };
    let value = if model == GLCompute || b.choose.chance(35) {
        let (builtin, shape) = builtins[b.choose.below(builtins.len())];
        match builtin {
            SampleId => b.need(Capability::SampleRateShading),
            PrimitiveId => b.need(Capability::Geometry),
            _ => {}
        }
        b.builtin(builtin, shape)
    } else {
        let shape = b.choose.one_of([FLOAT, FLOAT, INT, UINT]).times(b.any_lanes());
        let (location, variable) =
            (b.setting.inputs.next()?, b.variable(StorageClass::Input, &shape.into(), None));
        b.locate(variable.id, location, (model == Fragment).then_some(shape));
        b.load(&variable)
    };
    b.observe(&value)
}

/// A part that takes a derivative of a function of the pixel's place.
pub fn write_derivative(b: &mut Builder) -> Option<()> {
    use Op::*;
    let at = b.is(Fragment).then(|| b.builtin(BuiltIn::FragCoord, FLOAT.times(4)))?;
    let [x, y] = [0, 1].map(|lane| b.extract(&at, lane).id);
    // With this product, the two rows of a quad have different slopes.
    let (product, factor) =
        (b.emit(FMul, FLOAT, &[x, y]).id, b.any_constant(&FLOAT.into(), Domain::NonZero).id);
    let scaled = b.emit(FMul, FLOAT, &[y, factor]).id;
    let (mut value, shape) = (b.emit(FAdd, FLOAT, &[product, scaled]), FLOAT.times(b.any_lanes()));
    if shape.lanes > 1 {
        let factors = b.any_constant(&shape.into(), Domain::NonZero).id;
        value = b.emit(VectorTimesScalar, shape, &[factors, value.id]);
    }
    let op = b.choose.one_of([
        DPdx,
        DPdy,
        Fwidth,
        DPdxFine,
        DPdyFine,
        FwidthFine,
        DPdxCoarse,
        DPdyCoarse,
        FwidthCoarse,
    ]);
    if !matches!(op, DPdx | DPdy | Fwidth) {
        b.need(spirv::Capability::DerivativeControl);
    }
    let derive = |b: &mut Builder, values: &[Value]| Some(b.emit(op, shape, &[values[0].id]));
    // A function that only one stage may call is a case of its own for a compiler.
    let slope = if b.choose.chance(50) {
        b.call(&shape.into(), &[value], derive)?
    } else {
        derive(b, &[value])?
    };
    b.observe(&slope)
}

/// A part that observes what one invocation gets from a subgroup operation.
pub fn write_subgroup(b: &mut Builder) -> Option<()> {
    use spirv::{Capability as C, Op::*};
    if !b.is(GLCompute) || b.setting.width < LANES || b.version < Version::V1_3 {
        return None;
    }
    let shape = b.choose.one_of([INT, UINT, FLOAT]).times(b.any_lanes());
    let (value, scope) = (b.per_invocation(shape).id, b.uint(Scope::Subgroup as u32));
    let (lane, two) = (b.choose.between(0, LANES - 1), b.uint(2));
    let (lane, index) = (b.uint(lane), b.per_invocation(UINT).id);
    let vote = b.emit(ULessThan, BOOL, &[index, two]).id;
    let arithmetic: &[_] = match shape.class {
        Class::Float => {
            &[GroupNonUniformFAdd, GroupNonUniformFMul, GroupNonUniformFMin, GroupNonUniformFMax]
        }
        Class::Signed => {
            &[GroupNonUniformIAdd, GroupNonUniformIMul, GroupNonUniformSMin, GroupNonUniformSMax]
        }
        _ => &[
            GroupNonUniformUMin,
            GroupNonUniformUMax,
            GroupNonUniformBitwiseAnd,
            GroupNonUniformBitwiseOr,
            GroupNonUniformBitwiseXor,
        ],
    };
    let (capability, op, ty, operands) = match b.choose.below(12) {
        0..5 => {
            use GroupOperation::*;
            let op = arithmetic[b.choose.below(arithmetic.len())];
            let may_scan = op == arithmetic[0] || op == arithmetic[1];
            let scans = may_scan && shape.class != Class::Unsigned || b.unusually(50);
            let kind = if scans {
                b.choose.one_of([Reduce, InclusiveScan, ExclusiveScan])
            } else {
                Reduce
            };
            (C::GroupNonUniformArithmetic, op, shape, vec![kind as u32, value])
        }
        5 => (
            C::GroupNonUniformVote,
            b.choose.one_of([GroupNonUniformAll, GroupNonUniformAny]),
            BOOL,
            vec![vote],
        ),
        6 => (C::GroupNonUniformBallot, GroupNonUniformBallot, UINT.times(4), vec![vote]),
        7 => (C::GroupNonUniformBallot, GroupNonUniformBroadcastFirst, shape, vec![value]),
        8 => (
            C::GroupNonUniformShuffle,
            b.choose.one_of([GroupNonUniformShuffle, GroupNonUniformShuffleXor]),
            shape,
            vec![value, lane],
        ),
        9 => (
            C::GroupNonUniformShuffleRelative,
            b.choose.one_of([GroupNonUniformShuffleUp, GroupNonUniformShuffleDown]),
            shape,
            vec![value, b.uint(1)],
        ),
        10 => (C::GroupNonUniformQuad, GroupNonUniformQuadBroadcast, shape, vec![value, lane]),
        _ => {
            let direction = b.choose.between(0, 2);
            (C::GroupNonUniformQuad, GroupNonUniformQuadSwap, shape, vec![value, b.uint(direction)])
        }
    };
    [C::GroupNonUniform, C::GroupNonUniformBallot, capability]
        .into_iter()
        .for_each(|it| b.need(it));
    let mut result = b.emit(op, ty, &[vec![scope], operands].concat());
    // The first invocation stores, but a scan or a shift shows it little, so take lane 2's result.
    if ty != BOOL {
        result = b.emit(GroupNonUniformBroadcast, ty, &[scope, result.id, two]);
    }
    b.observe(&result)
}

impl Builder {
    /// Gives the entry point what its stage must have.
    pub(super) fn set_up_stage(&mut self) {
        match self.setting.model {
            GLCompute => self.modes.push((ExecutionMode::LocalSize, vec![LANES, 1, 1])),
            Fragment => self.modes.push((ExecutionMode::OriginUpperLeft, Vec::new())),
            _ if self.setting.own_name.is_some() => {
                let origin = self.numbers(FLOAT, &[0.0, 0.0, 0.0, 1.0]);
                let position = self.variable(StorageClass::Output, &origin.ty, None);
                self.decorate(position.id, Decoration::BuiltIn, &[BuiltIn::Position as u32]);
                self.store(&position, &origin);
            }
            _ => {}
        }
    }

    /// A small number that differs between the first invocations.
    fn per_invocation(&mut self, shape: Shape) -> Value {
        let (index, mask) =
            (self.builtin(BuiltIn::LocalInvocationIndex, UINT), self.uint(LANES - 1));
        let mut value = self.emit(Op::BitwiseAnd, index.ty.clone(), &[index.id, mask]);
        let (convert, add) =
            if shape.is_int() { (Op::Bitcast, Op::IAdd) } else { (Op::ConvertUToF, Op::FAdd) };
        if value.ty != shape.times(1).into() {
            value = self.emit(convert, shape.times(1), &[value.id]);
        }
        if shape.lanes > 1 {
            value = self.emit(Op::CompositeConstruct, shape, &vec![value.id; shape.lanes as usize]);
        }
        let first = self.any_constant(&shape.into(), Domain::Low);
        self.emit(add, shape, &[value.id, first.id])
    }

    /// Gives a stage variable its location, and any qualifiers if it has a shape that is interpolated.
    fn locate(&mut self, variable: u32, location: u32, interpolated: Option<Shape>) {
        use Decoration::*;
        self.decorate(variable, Location, &[location]);
        self.maybe_name(variable, None);
        let qualifiers: &[_] = match (interpolated, self.choose.below(8)) {
            (None, _) => &[],
            (Some(shape), _) if shape.is_int() => &[Flat],
            (_, 0) => &[Flat],
            (_, 1 | 2) => &[NoPerspective],
            (_, 3) => &[NoPerspective, Centroid],
            (_, 4) if self.setting.is_unusual => &[Centroid],
            (_, 5) if self.setting.own_name.is_some() => {
                self.need(Capability::SampleRateShading);
                &[NoPerspective, Sample]
            }
            _ => &[],
        };
        qualifiers.iter().for_each(|&qualifier| self.decorate(variable, qualifier, &[]));
    }

    /// Stores a value to an output of its own, if there is a location left for it.
    pub(super) fn output(&mut self, value: &Value) -> Option<()> {
        let shape = value.ty.shape().filter(|shape| shape.width == 32)?;
        let (location, variable) =
            (self.setting.outputs.next()?, self.variable(StorageClass::Output, &value.ty, None));
        self.locate(variable.id, location, self.is(Vertex).then_some(shape));
        self.store(&variable, value);
        Some(())
    }
}
