//! Adds a pointer to a part of what another points to. Each index that is not into a struct is
//! clamped first, so any integer will do.

use super::place::Place;
use crate::transform::prelude::*;

impl Transformation for AccessChain {
    const ROLE: Role = Role::new(Family::Memory, 4);
    /// The clamps and the chain, and what they go before.
    type Site = (InstRef, Vec<Instruction>);

    fn fresh_ids(&self) -> Vec<u32> {
        let clamps = self.fresh_ids_for_clamping.iter().flat_map(|pair| [pair.first, pair.second]);
        clamps.filter(|&id| id != 0).chain([self.fresh_id]).collect()
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let point = cx.point(self.instruction_to_insert_before)?;
        let base = Place::at(cx, self.pointer_id, point)?;
        let mut clamp_ids = self.fresh_ids_for_clamping.iter();
        let (mut ty, mut code, mut indices) = (base.pointee, Vec::new(), Vec::new());
        for &index in &self.index_id {
            let index = as_index(cx.value(index)?)?.available_at(point)?;
            if ty.is_struct() {
                let member = index.def.constant_u32().filter(|_| index.def.op() == Op::Constant);
                ty = member_type(cx, ty, member.or_refuse("a struct's index is no constant")?)?;
                indices.push(index.id());
                continue;
            }
            let (element, last) = element_type(cx, ty, base.class)?;
            let ids = clamp_ids.next().filter(|ids| ids.first != 0 && ids.second != 0);
            let ids = ids.or_refuse("an index lacks the ids for its clamp")?;
            code.extend(clamp(cx, clampable(cx, index, point)?, last, *ids, point)?);
            indices.push(ids.second.into());
            ty = element;
        }
        let result = cx.pointer_type(base.class, ty).or_refuse("the pointer type is missing")?;
        let chain = Instruction::value(Op::AccessChain, result, self.fresh_id);
        code.push(chain.ids([self.pointer_id]).ids(indices));
        Ok((point.handle(), code))
    }

    fn apply(&self, (point, code): Self::Site, edit: &mut Edit<'_>) {
        for inst in code {
            edit.insert_before(point, inst);
        }
        edit.inherit_irrelevant_pointee(self.fresh_id, self.pointer_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let existing = p.find_place(|place| {
            step_into(p, place.pointee, place.class)?;
            Ok((place.pointer.id(), place.point.handle()))
        });
        let (base, point) = match existing {
            Ok(found) => found,
            Err(_) => {
                let (point, lane) = (p.find_point(Ok)?.handle(), p.any_scalar_type()?);
                let vector = p.vector_type(lane, p.between(2, 4))?;
                (p.scratch_variable(vector, point)?, point)
            }
        };
        let chain = p.chain_into(base, point)?;
        p.access_through(chain, point)
    }
}

fn as_index(value: Value<'_>) -> Result<Value<'_>, Refusal> {
    value.such_that(value.ty.is_int32(), "is no 32-bit integer")
}

/// A clamp reads its index and its limit twice, and must get the same each time.
fn clampable<'m>(cx: Context<'m>, value: Value<'m>, point: Inst<'m>) -> Result<Value<'m>, Refusal> {
    let is_steady = || {
        cx.facts.is_in_dead_block(point)
            || (value.relevant().is_ok() && !cx.has_decoration(value, Decoration::RelaxedPrecision))
    };
    cx.strictly(is_steady, "an operand of the clamp may change between its uses")?;
    value.defined_at(point)
}

/// The comparison and the select that keep an index at `last` or below.
fn clamp<'m>(
    cx: Context<'m>,
    index: Value<'m>,
    last: u32,
    ids: UInt32Pair,
    point: Inst<'m>,
) -> Result<[Instruction; 2], Refusal> {
    let bool = cx.declared_bool()?;
    let limit =
        cx.find_globals(Scalar::from_bits(index.ty, last.into()).declaration(Id::NONE)).next();
    let limit = cx.value(limit.or_refuse("the constant for the last index is missing")?)?;
    let operands = [index, clampable(cx, limit, point)?];
    Ok([
        Instruction::value(Op::ULessThanEqual, bool, ids.first).ids(operands),
        Instruction::value(Op::Select, index.ty, ids.second).ids([ids.first]).ids(operands),
    ])
}

fn member_type<'m>(cx: Context<'m>, ty: Type<'m>, member: u32) -> Result<Type<'m>, Refusal> {
    // Compilers declare ClipDistance and its like whether or not the shader may use them.
    let built_in = cx.member_decoration(ty, member, Decoration::BuiltIn);
    cx.strictly(
        || built_in.is_none_or(|built_in| built_in == spirv::BuiltIn::Position as u32),
        "the member is a built-in that the shader may not have",
    )?;
    ty.part(member).or_refuse("the struct has no such member")
}

/// The type of every part of a vector, matrix or array, and its last index.
fn element_type<'m>(
    cx: Context<'m>,
    ty: Type<'m>,
    class: StorageClass,
) -> Result<(Type<'m>, u32), Refusal> {
    let last = ty.part_count().and_then(|count| count.checked_sub(1));
    let (element, last) = ty.element().zip(last).or_refuse("an index has no known range")?;
    let is_stage_array = matches!(class, StorageClass::Input | StorageClass::Output)
        && ty.def().op() == Op::TypeArray;
    cx.strictly(
        || !is_stage_array && !element.holds(Holds::BLOCK | Holds::OPAQUE),
        "an index would select a resource or a stage variable",
    )?;
    Ok((element, last))
}

/// One level of a proposed chain.
enum Descent {
    Member(u32),
    Element { last: u32 },
}

fn step_into<'m>(
    p: &'m Proposer<'_>,
    ty: Type<'m>,
    class: StorageClass,
) -> Result<(Type<'m>, Descent), Refusal> {
    if ty.is_struct() {
        let members = 0..ty.part_count().unwrap_or(0);
        p.find(members, |n| Ok((member_type(p.cx(), ty, n)?, Descent::Member(n))))
    } else {
        element_type(p.cx(), ty, class).map(|(element, last)| (element, Descent::Element { last }))
    }
}

impl Proposer<'_> {
    /// A new pointer to some part of what `base` points to, just before `point`.
    pub(super) fn chain_into(&mut self, base: Id, point: InstRef) -> Result<Id, Refusal> {
        let place = Place::at(self.cx(), base, self.cx().module.inst(point))?;
        let (mut ty, class, mut steps) = (place.pointee, place.class, Vec::new());
        while steps.is_empty() || self.chance(75) {
            let Ok((part, step)) = step_into(self, ty, class) else { break };
            steps.push(step);
            ty = part;
        }
        self.pointer_type(class, ty.id())?;

        let (mut index_id, mut fresh_ids_for_clamping) = (Vec::new(), Vec::new());
        for step in steps {
            index_id.push(match step {
                Descent::Member(member) => self.int32(member, self.chance(50))?.get(),
                Descent::Element { last } => {
                    fresh_ids_for_clamping.push(UInt32Pair::of(self.fresh(), self.fresh()));
                    self.clamped_index(last, point)?.get()
                }
            });
        }
        let instruction_to_insert_before = self.describe(point);
        self.define(|fresh_id| AccessChain {
            fresh_id,
            pointer_id: base.get(),
            index_id,
            instruction_to_insert_before,
            fresh_ids_for_clamping,
        })
    }

    /// An integer to index with just before `point`, with the declarations that its clamp needs.
    fn clamped_index(&mut self, last: u32, point: InstRef) -> Result<Id, Refusal> {
        let (cx, point) = (self.cx(), self.cx().module.inst(point));
        let found = self.find_value(point, |value| clampable(cx, as_index(value)?, point));
        let (index, signed) = match found {
            Ok(index) => (index.id(), index.ty.is_signed()),
            Err(_) => (self.int32(self.between(0, last.saturating_add(1)), false)?, false),
        };
        self.bool_type()?;
        self.int32(last, signed)?;
        Ok(index)
    }

    /// Makes some use of a pointer just before `point`. Best is one that results depend on.
    fn access_through(&mut self, pointer: Id, point: InstRef) -> Result<(), Refusal> {
        if self.chance(75) && self.mutate_through(pointer, point).is_ok() {
            return Ok(());
        }
        self.store_through(pointer, point).or_else(|_| self.load_through(pointer, point))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    fn chain(t: &Fixture, base: &str, indices: &str) -> AccessChain {
        AccessChain {
            fresh_id: t.id("new"),
            pointer_id: t.id(base),
            index_id: t.ids(indices),
            instruction_to_insert_before: t.after("merge", Op::Return),
            fresh_ids_for_clamping: t.pairs("fits:clamped"),
        }
    }

    #[test]
    fn an_array_index_is_clamped_and_a_struct_index_is_not() {
        let mut t = memories().knowing("pointee data");
        t.apply(chain(&t, "data", "uint_0 n"));
        t.assert_has(
            "%fits = OpULessThanEqual %bool %n %int_7
             %clamped = OpSelect %int %fits %n %int_7
             %new = OpAccessChain %ptr_word %data %uint_0 %clamped",
        );
        assert!(t.facts().has_irrelevant_pointee(t.id("new")));
    }

    #[test]
    fn a_clamped_pointer_is_known_to_be_in_bounds() {
        let mut t = memories();
        t.apply(chain(&t, "array", "n"));
        let insert_before = t.after("merge", Op::Return);
        t.apply(MutatePointer { pointer_id: t.id("new"), fresh_id: t.id("saved"), insert_before });
        t.assert_has("%saved = OpLoad %int %new");
    }

    #[test]
    fn a_clamp_needs_operands_that_are_defined_and_stay() {
        for (facts, index, reason) in [
            ("dead dead", "undefined", "may be undefined"),
            ("irrelevant n", "n", "may change"),
            ("irrelevant int_7", "n", "may change"),
        ] {
            let mut t = memories().knowing(facts);
            t.apply_leniently(chain(&t, "array", index), reason);
        }
    }

    #[test]
    fn a_built_in_is_not_brought_into_use() {
        let mut t = stages();
        let instruction_to_insert_before = t.at("first");
        let size = AccessChain { instruction_to_insert_before, ..chain(&t, "vertex", "int_1") };
        t.apply_leniently(size, "built-in");
    }

    #[test]
    fn refusals() {
        let t = memories();
        t.refuses(chain(&t, "data", "n"), "index is no constant");
        t.refuses(chain(&t, "data", "int_1"), "no such member");
        t.refuses(chain(&t, "data", "int_0"), "pointer type is missing");
        t.refuses(chain(&t, "old", "int_2 n"), "no known range");
        t.refuses(chain(&t, "local", "n"), "no known range");
        t.refuses(chain(&t, "array", "float_0"), "no 32-bit integer");
        t.refuses(chain(&t, "array", "uint_0"), "last index is missing");
        let bare = AccessChain { fresh_ids_for_clamping: vec![], ..chain(&t, "array", "n") };
        t.refuses(bare, "lacks the ids");
        let early =
            AccessChain { instruction_to_insert_before: t.at("n"), ..chain(&t, "array", "n") };
        t.refuses(early, "%n is not available");
    }
}
