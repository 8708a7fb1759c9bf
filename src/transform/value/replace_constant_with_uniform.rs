//! Points one use of a constant at a load from a uniform that is known to hold it.

use super::operands::is_portable;
use crate::{
    facts::KnownUniform,
    transform::{memory::interface::may_have_effects, prelude::*},
};

pub struct Site {
    operand: OperandRef,
    point: InstRef,
    code: [Instruction; 2],
    /// The entry points whose interface has to gain the buffer.
    interfaces: Vec<InstRef>,
}

impl Transformation for ReplaceConstantWithUniform {
    const ROLE: Role = Role::new(Family::Value, 8);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id_for_access_chain, self.fresh_id_for_load]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let operand = cx.operand(self.id_use_descriptor)?;
        let mut uniforms = cx.facts.uniforms().iter();
        let uniform =
            uniforms.find(|known| Some(&known.element) == self.uniform_descriptor.as_ref());
        let uniform = uniform.or_refuse("the uniform's value is not known")?;
        holds(cx, uniform, operand)?;
        let point = cx.place_for_constant(operand)?;
        point.function().map_or(Ok(()), |function| may_have_effects(cx, function))?;

        let pointer = cx.pointer_type(StorageClass::Uniform, uniform.ty);
        let pointer = pointer.or_refuse("the pointer type is missing")?;
        let int = cx.int_type(32, true).or_refuse("the signed integer type is missing")?;
        // The oldest, relevant or not: no step changes an irrelevant index.
        let index = |&index: &u32| {
            let like = Scalar::from_bits(int, index.into()).declaration(Id::NONE);
            cx.module.find_globals(like).next().or_refuse("a constant for an index is missing")
        };
        let indices = uniform.element.index.iter().map(index).collect::<Result<Vec<_>, _>>()?;
        let chain = Instruction::value(Op::AccessChain, pointer, self.fresh_id_for_access_chain);
        let load = Instruction::load(uniform.ty, self.fresh_id_for_load, chain.id());
        Ok(Site {
            operand: operand.handle(),
            point: point.handle(),
            code: [chain.ids([uniform.variable]).ids(indices), load],
            interfaces: interfaces_without(cx, uniform.variable, point)?,
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let variable = Operand::Id(site.code[0].id_at(0));
        site.interfaces
            .into_iter()
            .for_each(|entry_point| edit.push_operand(entry_point, variable));
        site.code.into_iter().for_each(|inst| _ = edit.insert_before(site.point, inst));
        edit.set_operand(site.operand, self.fresh_id_for_load);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        require(!cx.facts.uniforms().is_empty(), "no uniform is known")?;
        let operand = p.find_operand(|operand, _, _| {
            require(cx.is_live(operand), "nothing depends on it")?;
            p.find(cx.facts.uniforms().iter(), |uniform| holds(cx, uniform, operand))?;
            Ok(operand.handle())
        });
        match operand {
            Ok(operand) => p.hide_constant(operand, 2),
            Err(_) => ReplaceBooleanConstantWithConstantBinary::propose(p),
        }
    }
}

/// Refuses unless an operand names a constant with the uniform's type and value.
fn holds(cx: Context<'_>, uniform: &KnownUniform, operand: Use<'_>) -> Result<(), Refusal> {
    let constant = operand.def().filter(|def| def.op() == Op::Constant).and_then(Inst::constant);
    let value = constant.or_refuse("the operand is no scalar constant")?;
    let is_same = (value.ty().id(), value.bits()) == (uniform.ty, uniform.bits);
    require(is_same, "the uniform has another type or value")?;
    require(value.float().is_none_or(f64::is_finite), "the value is not finite")?;
    cx.strictly(|| is_portable(value), "a load need not keep a denormal or the sign of a zero")
}

/// From SPIR-V 1.4 on, an entry point lists every global that it reaches.
fn interfaces_without<'m>(
    cx: Context<'m>,
    variable: Id,
    point: Inst<'m>,
) -> Result<Vec<InstRef>, Refusal> {
    let lists_all = cx.version() >= Version::V1_4;
    let entry_points = cx.module.entry_points();
    let lacking = entry_points.filter(|e| lists_all && e.interface().all(|id| id != variable));
    let function = point.function().or_refuse("the place is outside any function")?;
    let reaches = |entry: Function<'m>| cx.calls().reaching(function).contains(&entry);
    let reaching = lacking.filter(|entry_point| entry_point.function().is_some_and(reaches));
    Ok(reaching.map(|entry_point| entry_point.inst().handle()).collect())
}

impl Proposer<'_> {
    /// Replaces a constant operand with a uniform, and sometimes the indices of that one in turn,
    /// up to `depth` levels down.
    pub(super) fn hide_constant(&mut self, operand: OperandRef, depth: u32) -> Result<(), Refusal> {
        let cx = self.cx();
        let used = cx.module.operand(operand);
        cx.replaceable(used)?;
        let uniform = self.find(cx.facts.uniforms().iter(), |uniform| {
            holds(cx, uniform, used).map(|()| uniform.clone())
        })?;
        let id_use_descriptor = used.describe();
        self.pointer_type(StorageClass::Uniform, uniform.ty)?;
        uniform.element.index.iter().try_for_each(|&index| self.int32(index, true).map(drop))?;
        let (slots, fresh_id_for_load) = (1..=uniform.element.index.len(), self.fresh());
        let chain = self.define(|fresh_id_for_access_chain| ReplaceConstantWithUniform {
            id_use_descriptor,
            uniform_descriptor: Some(uniform.element),
            fresh_id_for_access_chain,
            fresh_id_for_load,
        })?;
        for slot in slots {
            if depth > 0 && self.chance(40) {
                _ = self.hide_constant(self.cx().def(chain)?.operand(slot).handle(), depth - 1);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn element(index: u32) -> Option<UniformBufferElementDescriptor> {
        Some(UniformBufferElementDescriptor { descriptor_set: 0, binding: 1, index: vec![index] })
    }

    fn fixture(version: &str) -> Fixture {
        let globals = "
            OpDecorate %Known Block
            OpMemberDecorate %Known 0 Offset 0
            OpMemberDecorate %Known 1 Offset 4
            OpMemberDecorate %Known 2 Offset 8
            OpDecorate %known DescriptorSet 0
            OpDecorate %known Binding 1
            %Known = OpTypeStruct %int %float %float
            %ptr_Known = OpTypePointer Uniform %Known
            %ptr_known_int = OpTypePointer Uniform %int
            %ptr_known_float = OpTypePointer Uniform %float
            %known = OpVariable %ptr_Known Uniform
            %tiny = OpConstant %float 0x1p-149
            %infinity = OpConstant %float 0x1p+128";
        let body = "
            %v = OpVariable %ptr_int Function %int_0
            %word = OpAccessChain %ptr_word %data %int_0 %int_0
            %sum = OpFAdd %float %tiny %infinity
            OpSelectionMerge %join None
            OpSwitch %int_0 %join
            %join = OpLabel
            %phi = OpPhi %int %int_0 %entry
            OpReturn";
        let mut t = Fixture::new(&format!("{version}{globals}"), body);
        let facts = [0, 1, f32::INFINITY.to_bits()].into_iter().zip(0..).map(|(word, index)| {
            let uniform_buffer_element_descriptor = element(index);
            let known = FactConstantUniform {
                uniform_buffer_element_descriptor,
                constant_word: vec![word],
            };
            Fact { fact: Some(fact::Fact::ConstantUniformFact(known)) }
        });
        let facts: Vec<_> = facts.collect();
        t.shader.tamper(|module, known| {
            *known = crate::facts::Facts::from_messages(module, &facts).unwrap()
        });
        t
    }

    fn replace(t: &Fixture, user: &str, index: usize, uniform: u32) -> ReplaceConstantWithUniform {
        ReplaceConstantWithUniform {
            id_use_descriptor: t.operand(t.at(user), index),
            uniform_descriptor: element(uniform),
            fresh_id_for_access_chain: t.id("chain"),
            fresh_id_for_load: t.id("loaded"),
        }
    }

    #[test]
    fn the_load_for_a_phi_goes_before_the_predecessors_merge_instruction() {
        let mut t = fixture("");
        t.apply(replace(&t, "phi", 0, 0));
        t.assert_has(
            "%chain = OpAccessChain %ptr_known_int %known %int_0
             %loaded = OpLoad %int %chain
             OpSelectionMerge %join None",
        );
        t.assert_has("%phi = OpPhi %int %loaded %entry");
    }

    #[test]
    fn the_buffer_joins_the_interface() {
        let mut t = fixture("; spv1.4");
        t.apply(replace(&t, "word", 2, 0));
        t.assert_has("OpEntryPoint GLCompute %main \"main\" %data %known");
    }

    #[test]
    fn a_function_that_promises_to_read_no_memory_keeps_its_constants() {
        let mut t = fixture("");
        t.shader.tamper(|module, _| {
            let main = module.functions().next().unwrap().def().handle();
            let promise = Operand::Literal(spirv::FunctionControl::CONST.bits());
            module.edit().update(main, |def| def.operands[0] = promise);
        });
        t.apply_leniently(replace(&t, "phi", 0, 0), "Pure or Const");
    }

    #[test]
    fn refusals() {
        let mut t = fixture("");
        t.refuses(replace(&t, "word", 1, 0), "must stay as it is");
        t.refuses(replace(&t, "v", 1, 0), "must stay as it is");
        t.refuses(replace(&t, "word", 0, 0), "no scalar constant");
        t.refuses(replace(&t, "word", 2, 1), "another type or value");
        t.refuses(replace(&t, "word", 2, 3), "is not known");
        t.refuses(replace(&t, "sum", 1, 2), "not finite");
        t.apply_leniently(replace(&t, "sum", 0, 1), "denormal");
    }
}
