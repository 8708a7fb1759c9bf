//! Writes the vertex shader that covers the frame and feeds a fragment shader its inputs.

use super::{VulkanError, partner::Partner, require, unsupported};
use crate::{
    interp::{Inputs, Place, Port},
    ir::{Module, Type},
};
use rspirv::dr::{self, Operand};
use spirv::{BuiltIn, ExecutionModel, SelectionControl, StorageClass, Word};
use std::slice::Iter;

/// The side of the viewport, which starts at the first pixel. The triangle is its upper left half.
pub const SIDE: f32 = 32.0;

/// Its corners, clockwise, as fractions of that side.
const CORNERS: [[f32; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];

/// A shader whose three vertices give the fragment's `ports` their words and slopes in `inputs`.
pub fn feeder(
    fragment: &Module,
    ports: &[Port],
    inputs: &Inputs,
    locations: u32,
) -> Result<Vec<u32>, VulkanError> {
    let mut feeder = Feeder { partner: Partner::of(fragment), inputs, stores: Default::default() };
    for ports in ports.chunk_by(|a, b| a.variable == b.variable) {
        if let place @ Place::Location(_) = ports[0].place {
            let fits = |port: &Port| matches!(port.place, Place::Location(at) if at < locations);
            let is_fed = ports.iter().all(fits) && feeder.add_output(ports).is_some();
            require(is_fed, format_args!("this input at {place}"))?;
        }
    }
    feeder.finish().map_err(unsupported)
}

struct Feeder<'a> {
    partner: Partner<'a>,
    inputs: &'a Inputs,
    /// For each corner, the outputs and the constants to store in them.
    stores: [Vec<(Word, Word)>; 3],
}

impl Feeder<'_> {
    /// Adds an output that matches the variable of some ports.
    fn add_output(&mut self, ports: &[Port]) -> Option<()> {
        let ty = self.partner.pointee(ports[0].variable)?;
        let copy = self.partner.copy_type(ty)?;
        let output = self.partner.variable(copy, StorageClass::Output);
        self.partner.copy_decorations(ports[0].variable, output);
        for (corner, at) in CORNERS.into_iter().enumerate() {
            let value = self.constant(ty, &mut ports.iter(), at)?;
            self.stores[corner].push((output, value));
        }
        Some(())
    }

    /// A constant of a type from the next ports, as they are at a corner.
    fn constant(
        &mut self,
        ty: Type<'_>,
        ports: &mut Iter<'_, Port>,
        corner: [f32; 2],
    ) -> Option<Word> {
        let copy = self.partner.copy_type(ty)?;
        if !ty.is_scalar() {
            let parts = ty.parts().map(|part| self.constant(part, ports, corner));
            let parts: Vec<_> = parts.collect::<Option<_>>()?;
            return Some(self.partner.builder.constant_composite(copy, parts));
        }
        let (port, b) = (ports.next()?, &mut self.partner.builder);
        let words = self.inputs.words(port.place)?.get(port.word as usize..)?;
        match (words.get(..port.number.words())?, self.inputs.slopes(port.place)) {
            (&[low, high], _) => {
                Some(b.constant_bit64(copy, u64::from(high) << 32 | u64::from(low)))
            }
            (&[word], Some(slopes)) if port.is_interpolated() => {
                // The word is the value at the centre of the first pixel.
                let change = |axis: usize| {
                    let slope = slopes[axis].get(port.word as usize).copied().unwrap_or(0);
                    f32::from_bits(slope) * (SIDE * corner[axis] - 0.5)
                };
                Some(
                    b.constant_bit32(
                        copy,
                        (f32::from_bits(word) + change(0) + change(1)).to_bits(),
                    ),
                )
            }
            (words, _) => Some(b.constant_bit32(copy, *words.first()?)),
        }
    }

    /// Writes the entry point, which has a case for each corner.
    fn finish(self) -> Result<Vec<u32>, dr::Error> {
        let Feeder { mut partner, inputs, mut stores } = self;
        let (uint, float) = (partner.builder.type_int(32, 0), partner.builder.type_float(32, None));
        let vec4 = partner.builder.type_vector(float, 4);
        let index = partner.builtin(uint, StorageClass::Input, BuiltIn::VertexIndex);
        let position = partner.builtin(vec4, StorageClass::Output, BuiltIn::Position);
        let depth = inputs.words(Place::BuiltIn(BuiltIn::FragCoord)).and_then(|words| words.get(2));
        let depth = depth.map_or(0.0, |&bits| f32::from_bits(bits)).clamp(0.0, 1.0);
        for (stores, [x, y]) in stores.iter_mut().zip(CORNERS) {
            let b = &mut partner.builder;
            let lanes = [2.0 * x - 1.0, 2.0 * y - 1.0, depth, 1.0];
            let lanes = lanes.map(|lane| b.constant_bit32(float, lane.to_bits()));
            stores.push((position, b.constant_composite(vec4, lanes)));
        }

        let main = partner.begin()?;
        let b = &mut partner.builder;
        let (vertex, merge, cases) =
            (b.load(uint, None, index, None, [])?, b.id(), [0; 3].map(|_| b.id()));
        b.selection_merge(merge, SelectionControl::NONE)?;
        b.switch(
            vertex,
            cases[0],
            [1, 2].map(|case| (Operand::LiteralBit32(case), cases[case as usize])),
        )?;
        for (case, stores) in cases.into_iter().zip(stores) {
            b.begin_block(Some(case))?;
            stores.into_iter().try_for_each(|(output, value)| b.store(output, value, None, []))?;
            b.branch(merge)?;
        }
        b.begin_block(Some(merge))?;
        partner.finish(ExecutionModel::Vertex, main)
    }
}
