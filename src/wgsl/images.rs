//! Textures and samplers.

use super::{
    Printed, Printer,
    expr::Expr,
    lacks,
    layout::Form,
    memory::Reference,
    sure,
    types::{Scalar, Scalar::*},
    unknown,
};
use crate::ir::{Id, Inst, OpClass, Type};
use spirv::{Dim, ImageFormat, ImageOperands as Extra, Op};

const FORMATS: &[(ImageFormat, &str, Scalar)] = &[
    (ImageFormat::Rgba8, "rgba8unorm", F32),
    (ImageFormat::Rgba8Snorm, "rgba8snorm", F32),
    (ImageFormat::Rgba8ui, "rgba8uint", U32),
    (ImageFormat::Rgba8i, "rgba8sint", I32),
    (ImageFormat::Rgba16ui, "rgba16uint", U32),
    (ImageFormat::Rgba16i, "rgba16sint", I32),
    (ImageFormat::Rgba16f, "rgba16float", F32),
    (ImageFormat::R32ui, "r32uint", U32),
    (ImageFormat::R32i, "r32sint", I32),
    (ImageFormat::R32f, "r32float", F32),
    (ImageFormat::Rg32ui, "rg32uint", U32),
    (ImageFormat::Rg32i, "rg32sint", I32),
    (ImageFormat::Rg32f, "rg32float", F32),
    (ImageFormat::Rgba32ui, "rgba32uint", U32),
    (ImageFormat::Rgba32i, "rgba32sint", I32),
    (ImageFormat::Rgba32f, "rgba32float", F32),
    (ImageFormat::R8, "r8unorm", F32),
    (ImageFormat::Rg8, "rg8unorm", F32),
    (ImageFormat::R16f, "r16float", F32),
    (ImageFormat::Rg16f, "rg16float", F32),
];

/// A texture or a sampler: a variable, or a parameter.
pub struct Handle<'m> {
    pub name: String,
    /// Its `OpTypeImage` or `OpTypeSampler`.
    ty: Inst<'m>,
}

/// What an instruction needs to know of its texture.
#[derive(Clone, Copy)]
struct Texture {
    /// How many coordinates point within a layer, and how many numbers give its size: 3 and 2 for a cube.
    coordinates: u32,
    sides: u32,
    is_arrayed: bool,
    is_depth: bool,
    is_storage: bool,
    is_multisampled: bool,
    texel: Scalar,
}

/// The variable or parameter that a handle comes from. `half` picks a side of an `OpSampledImage`.
fn origin(mut def: Inst<'_>, half: usize) -> Printed<Inst<'_>> {
    loop {
        def = match def.op() {
            Op::Variable | Op::FunctionParameter => return Ok(def),
            Op::Load | Op::CopyObject | Op::Image => sure(def.def_at(0))?,
            Op::SampledImage => sure(def.def_at(half))?,
            _ => return lacks("arrays of textures or samplers, or choices among them"),
        };
    }
}

/// The instructions that use a handle, in its function and in those that it is passed to.
fn final_users(handle: Inst<'_>) -> Vec<Inst<'_>> {
    let (mut found, mut pending, mut seen) =
        (Vec::new(), vec![handle], crate::ir::IdSet::default());
    while let Some(def) = pending.pop() {
        for it in def.uses().filter(|it| it.user.block().is_some()) {
            let next = match it.user.op() {
                Op::Load | Op::CopyObject | Op::SampledImage | Op::Image => Some(it.user),
                Op::FunctionCall => it
                    .user
                    .callee()
                    .and_then(|callee| callee.parameters().nth(it.slot.wrapping_sub(1))),
                _ => None,
            };
            found.extend(next.is_none().then_some(it.user));
            pending.extend(next.filter(|next| seen.insert(next.id())));
        }
    }
    found
}

fn compares(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageDrefGather
    )
}

/// The slot of an optional image operand's first id, if the instruction has that operand.
fn extra(inst: Inst<'_>, wanted: Extra) -> Option<usize> {
    let slot = inst.image_operands_slot()?;
    let mask = Extra::from_bits_retain(inst.word(slot));
    let earlier = mask & Extra::from_bits_retain(wanted.bits() - 1);
    mask.contains(wanted).then(|| {
        slot + 1 + earlier.bits().count_ones() as usize + usize::from(earlier.contains(Extra::GRAD))
    })
}

impl<'m> Printer<'m> {
    fn texture(&mut self, ty: Inst<'m>) -> Printed<Texture> {
        let (coordinates, sides) = match Dim::from_u32(ty.word(1)) {
            Some(Dim::Dim1D) => (1, 1),
            Some(Dim::Dim2D) => (2, 2),
            Some(Dim::Dim3D) => (3, 3),
            Some(Dim::DimCube) => (3, 2),
            _ => return lacks("textures of this shape"),
        };
        let texel = self.simple(ty.def_at(0).and_then(Inst::as_type))?.scalar;
        let [is_depth, is_arrayed, is_multisampled] = [2, 3, 4].map(|slot| ty.word(slot) == 1);
        let is_storage = ty.word(5) == 2;
        let is_fine = (sides == 2 || !(is_arrayed || is_depth || is_multisampled))
            && !(is_multisampled && (is_arrayed || is_storage || coordinates == 3))
            && !(is_storage && (is_depth || coordinates != sides))
            && (texel == F32 || texel.is_int() && !is_depth);
        let texture = Texture {
            coordinates,
            sides,
            is_arrayed,
            is_depth,
            is_storage,
            is_multisampled,
            texel,
        };
        if is_fine { Ok(texture) } else { lacks("textures of this shape") }
    }

    /// The type of a variable or a parameter that holds a texture or a sampler.
    pub(super) fn handle_type(&mut self, def: Inst<'m>) -> Printed<String> {
        let ty = sure(def.ty())?;
        let (ty, users) = (ty.pointee().unwrap_or(ty).def(), final_users(def));
        let samples = |user: &&Inst<'m>| {
            user.op().between(Op::ImageSampleImplicitLod, Op::ImageDrefGather)
                && user.op() != Op::ImageFetch
        };
        let has =
            |wanted: bool| users.iter().filter(samples).any(|user| compares(user.op()) == wanted);
        let it = match ty.op() {
            Op::TypeSampler if def.op() == Op::FunctionParameter && !has(true) && !has(false) => {
                return lacks("type for a sampler that is only passed on");
            }
            Op::TypeSampler if has(true) && has(false) => {
                return lacks("samplers that both compare and do not");
            }
            Op::TypeSampler => {
                return Ok(if has(true) { "sampler_comparison" } else { "sampler" }.into());
            }
            Op::TypeImage => self.texture(ty)?,
            Op::TypeSampledImage => return lacks("combined image-samplers"),
            _ => return lacks("arrays of textures or samplers, or choices among them"),
        };
        let shape =
            if it.coordinates == it.sides { format!("{}d", it.sides) } else { "cube".into() };
        let shape = format!(
            "{}{shape}{}",
            if it.is_multisampled { "multisampled_" } else { "" },
            if it.is_arrayed { "_array" } else { "" }
        );
        if it.is_depth {
            return Ok(format!("texture_depth_{shape}"));
        } else if !it.is_storage {
            return Ok(format!("texture_{shape}<{}>", it.texel.times(1)));
        }
        let format = FORMATS
            .iter()
            .find(|(format, _, texel)| *format as u32 == ty.word(6) && *texel == it.texel);
        let Some((_, format, _)) = format else { return lacks("storage textures of this format") };
        let uses = |op| users.iter().any(|user| user.op() == op);
        let access = match (uses(Op::ImageRead), uses(Op::ImageWrite)) {
            _ if def.op() == Op::FunctionParameter || uses(Op::ImageTexelPointer) => {
                return lacks("storage textures as arguments, or atomics on them");
            }
            (true, true) => "read_write",
            (false, true) => "write",
            (_, false) => "read",
        };
        Ok(format!("texture_storage_{shape}<{format}, {access}>"))
    }

    fn half(&mut self, def: Inst<'m>, half: usize) -> Printed<Handle<'m>> {
        let def = origin(def, half)?;
        let (id, ty) = (def.id(), sure(def.ty())?);
        let name = format!("{}{}", if def.op() == Op::Variable { "g" } else { "v" }, id.get());
        if def.op() == Op::Variable && !self.variables.contains_key(&id) {
            let declaration =
                format!("{} var {name}: {};", self.binding(def)?, self.handle_type(def)?);
            self.declare(declaration)?;
            self.variables.insert(id, Reference::new(name.clone(), Form::Plain));
        }
        Ok(Handle { name, ty: ty.pointee().unwrap_or(ty).def() })
    }

    /// An argument that is a texture or a sampler.
    pub(super) fn handle(&mut self, def: Inst<'m>) -> Printed<Handle<'m>> {
        self.half(def, 0)
    }

    /// The first lanes of a value.
    fn first_lanes(&self, value: &Expr, has: u32, count: u32, about: Id) -> Expr {
        if has == count {
            value.clone()
        } else {
            self.swizzle(value, &Vec::from_iter(0..count), about)
        }
    }

    fn integer_at(&mut self, inst: Inst<'m>, slot: usize) -> Printed<Expr> {
        self.simple(inst.type_at(slot))?;
        self.value(inst.id_at(slot))
    }

    /// The coordinates in operand 1, and the layer if there is one.
    fn position(&mut self, inst: Inst<'m>, texture: Texture) -> Printed<Vec<Expr>> {
        let (id, ty, value) =
            (inst.id(), self.simple(inst.type_at(1))?, self.value(inst.id_at(1))?);
        let mut position = vec![self.first_lanes(&value, ty.lanes, texture.coordinates, id)];
        if texture.is_arrayed {
            let layer = self.swizzle(&value, &[texture.coordinates], id);
            // Vulkan clamps a sampled layer, and a float that is too large has no integer.
            position.push(if ty.scalar.is_float() {
                Expr::formula("i32(clamp(round($0), 0.0, 65535.0))", &[layer])
            } else {
                layer
            });
        }
        if ty.scalar == F16 { lacks("coordinates that are halves") } else { Ok(position) }
    }

    /// A constant offset, as a literal.
    fn offset(&mut self, inst: Inst<'m>) -> Printed<Option<Expr>> {
        let Some(slot) = extra(inst, Extra::CONST_OFFSET) else { return Ok(None) };
        let lanes: Vec<_> =
            sure(self.numbers(inst.id_at(slot)))?.into_iter().map(|it| it as u32 as i32).collect();
        if lanes.len() < 2 || lanes.iter().any(|lane| !(-8..=7).contains(lane)) {
            return lacks("offsets this far, or along one axis");
        }
        let parts: Vec<_> = lanes.iter().map(|lane| Expr::literal(lane.to_string())).collect();
        let is_splat = lanes.iter().all(|lane| *lane == lanes[0])
            && self.spelling.varies(super::Kind::Literals, inst);
        Ok(Some(
            I32.times(lanes.len() as u32).make(&parts[..if is_splat { 1 } else { parts.len() }]),
        ))
    }

    pub(super) fn image(&mut self, inst: Inst<'m>) -> Printed<()> {
        let known = Extra::BIAS
            | Extra::LOD
            | Extra::GRAD
            | Extra::CONST_OFFSET
            | Extra::SAMPLE
            | Extra::SIGN_EXTEND
            | Extra::ZERO_EXTEND
            | Extra::NONTEMPORAL;
        if inst.image_operands_slot().is_some_and(|slot| inst.word(slot) & !known.bits() != 0) {
            return lacks("offsets that vary, or a least level");
        }
        let handle = self.half(sure(inst.def_at(0))?, 0)?;
        let (texture, name) = (self.texture(handle.ty)?, Expr::name(handle.name));
        let (value, scalar, lanes) = match inst.op() {
            Op::ImageWrite => return self.write_texel(inst, texture, name),
            Op::ImageQueryLevels => (Expr::call("textureNumLevels", [&name]), U32, 1),
            Op::ImageQuerySamples => (Expr::call("textureNumSamples", [&name]), U32, 1),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let level = (inst.op() == Op::ImageQuerySizeLod)
                    .then(|| self.integer_at(inst, 1))
                    .transpose()?;
                let size = Expr::call("textureDimensions", [&name].into_iter().chain(&level));
                match texture.is_arrayed {
                    true => (
                        U32.times(3).make([&size, &Expr::call("textureNumLayers", [&name])]),
                        U32,
                        3,
                    ),
                    false => (size, U32, texture.sides),
                }
            }
            Op::ImageFetch | Op::ImageRead => {
                (self.load_texel(inst, texture, name)?, texture.texel, 4)
            }
            op if op.between(Op::ImageSampleImplicitLod, Op::ImageDrefGather) => {
                let is_scalar = compares(op) && op != Op::ImageDrefGather;
                (self.sample(inst, texture, name)?, texture.texel, if is_scalar { 1 } else { 4 })
            }
            _ => return unknown(inst),
        };
        let ty = self.simple(inst.ty())?;
        if ty.scalar == F16 {
            return lacks("texels that are halves");
        }
        let value = self.as_result(
            inst,
            self.first_lanes(&Expr::name(value.text), lanes, ty.lanes, inst.id()),
            scalar,
        )?;
        self.define_now(inst, &value)
    }

    fn write_texel(&mut self, inst: Inst<'m>, texture: Texture, name: Expr) -> Printed<()> {
        let (mut arguments, ty) = (vec![name], self.simple(inst.type_at(2))?);
        arguments.extend(self.position(inst, texture)?);
        let texel = self.value(inst.id_at(2))?;
        let (texel, zeros) = (
            self.with_sign(texel, ty, texture.texel, inst.id_at(2)),
            vec![Expr::literal("0"); 4 - ty.lanes as usize],
        );
        arguments.push(if zeros.is_empty() {
            texel
        } else {
            texture.texel.times(4).make([&texel].into_iter().chain(&zeros))
        });
        self.effect(Expr::call("textureStore", &arguments).text)
    }

    fn load_texel(&mut self, inst: Inst<'m>, texture: Texture, name: Expr) -> Printed<Expr> {
        let mut arguments = vec![name];
        arguments.extend(self.position(inst, texture)?);
        if let Some(offset) = self.offset(inst)? {
            let position = self.hide(&I32.times(texture.coordinates).make([&arguments[1]]))?;
            arguments[1] = position.binary("+", &offset);
        }
        match extra(inst, Extra::LOD).or(extra(inst, Extra::SAMPLE)) {
            _ if texture.coordinates != texture.sides => return lacks("loads from a cube"),
            Some(slot) if !texture.is_storage => arguments.push(self.integer_at(inst, slot)?),
            None if !texture.is_storage => arguments.push(Expr::literal("0")),
            _ => {}
        }
        Ok(widened(Expr::call("textureLoad", &arguments), texture))
    }

    fn float_at(&mut self, inst: Inst<'m>, slot: usize) -> Printed<Expr> {
        match inst.type_at(slot).and_then(Type::width) {
            Some(32) => self.value(inst.id_at(slot)),
            _ => lacks("coordinates that are halves"),
        }
    }

    fn sample(&mut self, inst: Inst<'m>, texture: Texture, name: Expr) -> Printed<Expr> {
        let (op, sampler) = (inst.op(), Expr::name(self.half(sure(inst.def_at(0))?, 1)?.name));
        let mut arguments = vec![name, sampler];
        arguments.extend(self.position(inst, texture)?);
        if compares(op) {
            arguments.push(self.float_at(inst, 2)?);
        }
        if op.between(Op::ImageSampleProjImplicitLod, Op::ImageSampleProjDrefExplicitLod) {
            let coordinates = self.value(inst.id_at(1))?;
            let divisor =
                self.hide(&self.swizzle(&coordinates, &[texture.coordinates], inst.id()))?;
            arguments[2..].iter_mut().for_each(|it| *it = it.binary("/", &divisor));
        }
        let (bias, level, gradient) =
            (extra(inst, Extra::BIAS), extra(inst, Extra::LOD), extra(inst, Extra::GRAD));
        let is_first_level =
            level.and_then(|slot| self.numbers(inst.id_at(slot))) == Some(vec![0.0]);
        let is_implicit = op.takes_derivatives() && bias.is_none();
        let (function, slots) = match op {
            _ if compares(op) && !texture.is_depth => {
                return lacks("comparisons with a texture that holds no depths");
            }
            Op::ImageDrefGather => ("textureGatherCompare", vec![]),
            Op::ImageGather => {
                let channel = sure(
                    inst.def_at(2)
                        .and_then(Inst::constant_u32)
                        .filter(|&it| it < if texture.is_depth { 1 } else { 4 }),
                )?;
                arguments
                    .splice(0..0, (!texture.is_depth).then(|| Expr::literal(channel.to_string())));
                ("textureGather", vec![])
            }
            _ if texture.texel != F32 => return lacks("samples of integers"),
            _ if compares(op) && is_implicit => ("textureSampleCompare", vec![]),
            _ if compares(op) && is_first_level => ("textureSampleCompareLevel", vec![]),
            _ if is_implicit => ("textureSample", vec![]),
            _ if texture.is_depth && is_first_level => {
                arguments.push(Expr::literal("0"));
                ("textureSampleLevel", vec![])
            }
            _ if texture.is_depth || texture.sides == 1 => {
                return lacks("choice of level for this texture");
            }
            _ => match (bias, level, gradient) {
                (Some(bias), ..) => ("textureSampleBias", vec![bias]),
                (_, Some(level), _) => ("textureSampleLevel", vec![level]),
                (.., gradient) => ("textureSampleGrad", vec![sure(gradient)?, sure(gradient)? + 1]),
            },
        };
        for slot in slots {
            arguments.push(self.float_at(inst, slot)?.loose().clone());
        }
        arguments.extend(self.offset(inst)?);
        if op.takes_derivatives() {
            self.allow_derivatives();
        }
        let value = Expr::call(function, &arguments);
        Ok(if compares(op) || op == Op::ImageGather { value } else { widened(value, texture) })
    }
}

/// Four channels, where WGSL gives only the depth.
fn widened(texel: Expr, texture: Texture) -> Expr {
    if texture.is_depth { Expr::formula("vec4($0, 0.0, 0.0, 1.0)", &[texel]) } else { texel }
}
