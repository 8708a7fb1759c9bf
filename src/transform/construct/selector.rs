//! What the instructions behind a selector say about its values.
//!
//! Later steps keep the value of whatever is not irrelevant, so what is proved here stays true.

use crate::transform::prelude::*;

/// How many selects are looked through.
const MAX_SELECTS: usize = 8;

/// The value of an integer constant that nothing will change.
pub fn fixed_integer(cx: Context<'_>, id: impl Into<Id>) -> Result<Scalar<'_>, Refusal> {
    let value = cx.value(id)?.plain()?.relevant()?;
    value.such_that(cx.decorations(value).is_empty(), "has a decoration")?;
    let constant = value.def.constant().filter(|_| value.ty.is_int());
    constant.ok_or(Refusal::of(value, "is no integer constant"))
}

/// The instruction behind an id, if it has this opcode and is neither decorated nor irrelevant.
fn exact(cx: Context<'_>, id: Id, op: Op) -> Option<Inst<'_>> {
    let def = cx.value(id).and_then(Value::relevant).ok()?.def;
    (def.op() == op && cx.decorations(def).is_empty()).then_some(def)
}

/// All that a selector can be, if it is a constant or a choice of two.
pub fn possible_values(cx: Context<'_>, selector: Id) -> Option<Vec<u64>> {
    let ids =
        exact(cx, selector, Op::Select).map_or(vec![selector], |s| vec![s.id_at(1), s.id_at(2)]);
    ids.into_iter().map(|id| fixed_integer(cx, id).ok().map(Scalar::bits)).collect()
}

/// Whether a selector is sure never to equal `literal`.
pub fn never_is(cx: Context<'_>, mut selector: Id, literal: u64) -> bool {
    let bits = |id| fixed_integer(cx, id).ok().map(Scalar::bits);
    for _ in 0..MAX_SELECTS {
        if let Some(values) = possible_values(cx, selector) {
            return !values.contains(&literal);
        }
        let Some(select) = exact(cx, selector, Op::Select) else { break };
        if bits(select.id_at(1)).is_none_or(|chosen| chosen == literal) {
            break;
        }
        selector = select.id_at(2);
        let is_diverted = exact(cx, select.id_at(0), Op::IEqual)
            .is_some_and(|test| test.id_at(0) == selector && bits(test.id_at(1)) == Some(literal));
        if is_diverted {
            return cx.value(selector).and_then(Value::relevant).is_ok();
        }
    }
    false
}

/// A type for a new selector: of 32 bits, or now and then any that the module computes with.
pub fn any_selector_type(p: &mut Proposer<'_>) -> Result<Id, Refusal> {
    let found =
        p.find_type(|ty| require(is_selector_type(p, ty), "it does not fit").map(|()| ty.id()));
    match found {
        Ok(ty) if p.chance(40) => Ok(ty),
        _ => p.int_type(32, p.chance(50)),
    }
}

/// Whether a proposal may switch on a type.
pub fn is_selector_type(p: &Proposer<'_>, ty: Type<'_>) -> bool {
    ty.is_int()
        && ty.is_plain()
        && (ty.width() == Some(32) || p.may_use(Features::SWITCH_OF_ANY_WIDTH))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{Rules, fixture::Fixture};

    #[test]
    fn only_what_cannot_change_is_known() {
        let body = "
            %out = OpAccessChain %ptr_word %data %int_0 %int_0
            %x = OpLoad %int %out
            %is_1 = OpIEqual %bool %x %int_1
            %not_1 = OpSelect %int %is_1 %int_2 %x
            %is_2 = OpIEqual %bool %not_1 %int_2
            %neither = OpSelect %int %is_2 %int_0 %not_1
            %again = OpSelect %int %is_2 %int_1 %not_1
            %pair = OpSelect %int %is_1 %int_0 %int_2
            %loose = OpSelect %int %is_1 %int_0 %int_3
            OpReturn";
        let t = Fixture::new("%spec = OpSpecConstant %int 1", body).knowing("irrelevant int_3");
        let cx = t.shader.context(Rules::Strict);
        for (name, never) in [
            ("int_1", &[0, 2, 3][..]),
            ("pair", &[1, 3]),
            ("not_1", &[1]),
            ("neither", &[1, 2]),
            ("again", &[2]),
            ("x", &[]),
            ("spec", &[]),
            ("loose", &[]),
        ] {
            let found: Vec<_> = (0..4).filter(|&n| never_is(cx, t.id(name).into(), n)).collect();
            assert_eq!(found, never, "{name}");
        }
    }
}
