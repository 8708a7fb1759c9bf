//! Replaces a call with the body of its callee, which has one return and no other exit.
//!
//! The copies get no facts and no decorations, and the callee's variables become the caller's.

use super::{declares_parameter, has_binding_decoration, is_in_loop, is_scratch, size};
use crate::transform::{prelude::*, reach::unreachable::has_stranded_loop};

/// The proposer leaves larger callees alone, so that repeated inlining cannot double a module.
const MAX_WORDS: usize = 1500;

pub struct Site {
    call: InstRef,
    block: BlockRef,
    successor: BlockRef,
    /// The copied blocks with their labels. The first goes on in the call's block.
    body: Vec<(Id, Vec<Instruction>)>,
    returning_block: Id,
}

impl Transformation for InlineFunction {
    const ROLE: Role = Role::new(Family::Function, 7);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        self.result_id_map.values().collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        if let Some(callee) = cx.module.def(self.function_call_id).and_then(Inst::callee) {
            self.result_id_map.complete(results(callee), fresh);
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let (call, block) = cx.local(self.function_call_id)?;
        let (callee, returning) = inlinable(cx, call)?;
        let branch = call.next().filter(|next| next.op() == Op::Branch);
        let successor = cx.block(branch.or_refuse("no plain branch follows the call")?.id_at(0))?;
        require(
            callee.blocks().len() == 1 || successor.position() > block.position(),
            "the new blocks would be listed before the call",
        )?;

        let given = self.result_id_map.to_map();
        let maps_parameter = callee.parameters().any(|p| given.contains_key(&p.id()));
        require(!maps_parameter, "the map renames a parameter")?;
        let mut map: IdMap<Id> =
            results(callee).filter_map(|id| Some((id, *given.get(&id)?))).collect();
        map.extend(callee.parameters().map(|p| (p.id(), call.id_at(p.position()))));
        map.extend(callee.entry().map(|entry| (entry.id(), block.id())));
        let rename = |id: Id| map.get(&id).copied().unwrap_or(id);

        let copy = |original: Block<'_>| {
            let mut copies = Vec::new();
            for inst in original.insts().filter(|&inst| !stays_behind(inst)) {
                let mut copy = inst.get().clone();
                copy.set_id(rename(inst.id()));
                copy.map_ids(rename);
                if inst.op() == Op::ReturnValue {
                    let result = Instruction::value(Op::CopyObject, call.type_id(), call);
                    copies.push(result.ids([copy.id_at(0)]));
                }
                copies.push(if inst.op().is_return() {
                    Instruction::branch(successor)
                } else {
                    copy
                });
            }
            (rename(original.id()), copies)
        };
        Ok(Site {
            call: call.handle(),
            block: block.handle(),
            successor: successor.handle(),
            body: callee.blocks().map(copy).collect(),
            returning_block: rename(returning.id()),
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let first = edit.block(site.block);
        let (label, branch) = (first.id(), first.terminator().handle());
        let entry = first.function().entry().unwrap_or(first).handle();
        edit.erase(site.call);
        edit.remove(branch);
        for (id, insts) in site.body {
            let block =
                if id == label { site.block } else { edit.add_block_before(site.successor, id) };
            for inst in insts {
                match inst.op() {
                    Op::Variable => edit.prepend(entry, inst),
                    _ => edit.append(block, inst),
                };
            }
        }
        edit.rename_predecessor(site.successor, label, site.returning_block);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_op(Op::FunctionCall, |call| {
                require(size(inlinable(p.cx(), call)?.0) <= MAX_WORDS, "the callee is large")?;
                Ok((call.id(), call.next().or_refuse("the call ends its block")?.handle()))
            })
        };
        let (call, next) = p.find_or_make(find, |p| match p.chance(50) {
            true => OutlineFunction::propose(p),
            false => MergeFunctionReturns::propose(p),
        })?;
        // The split keeps the successor right after the call, where the new blocks go.
        p.split_before(next)?;
        p.apply(InlineFunction { function_call_id: call.get(), result_id_map: Vec::new() })
    }
}

/// The ids that need a fresh one, in the order in which they draw it.
fn results(callee: Function<'_>) -> impl Iterator<Item = Id> {
    let insts = callee.blocks().flat_map(|block| [block.label()].into_iter().chain(block.insts()));
    insts.skip(1).filter_map(|inst| inst.id().some())
}

/// Whether it is a non-semantic instruction that is not copied. One that names a function is about the
/// callee, and may only follow what it names.
fn stays_behind(inst: Inst<'_>) -> bool {
    let names_function =
        inst.id_operands().filter_map(Use::def).any(|def| def.op() == Op::Function);
    (inst.is_non_semantic() && names_function) || declares_parameter(inst)
}

/// The callee and its returning block, if a call may be inlined once it is last in its block.
fn inlinable<'m>(cx: Context<'m>, call: Inst<'m>) -> Result<(Function<'m>, Block<'m>), Refusal> {
    let callee = cx.function(call.callee().ok_or(Refusal::of(call, "is no call"))?)?;
    if call.ty().is_some_and(Type::is_void) {
        require(call.uses().len() == 0, "the result of a void call is used")?;
    }
    let is_needed =
        |inst: Inst<'_>| stays_behind(inst) && inst.uses().any(|u| u.user.block().is_some());
    require(!callee.insts().any(is_needed), "a note that stays behind is used")?;
    let ends = || callee.blocks().map(|block| (block, block.terminator().op()));
    require(!ends().any(|(_, op)| op.is_abort()), "the callee kills or has an OpUnreachable")?;
    let returns: Vec<_> = ends().filter(|(_, op)| op.is_return()).collect();
    let flow = cx.flow(callee);
    let returning = match returns[..] {
        [(block, _)] if flow.is_reachable(block) && flow.depth(block) == 0 => block,
        _ => return Err(Refusal::of(callee, "does not return once, outside its constructs")),
    };
    let site = call.block().map(|block| (block, cx.flow(block.function())));
    if let Some((_, around)) = site.filter(|(block, flow)| !flow.is_structurally_reachable(*block))
    {
        let has_loop = has_stranded_loop(&around) || callee.blocks().any(Block::is_loop_header);
        require(
            !has_loop || callee.blocks().all(|block| flow.is_structurally_reachable(block)),
            "an unreachable loop could get a way in past its header",
        )?;
    }
    if let Some(result) = returning.terminator().def_at(0) {
        cx.value(result)?.copyable()?;
    }
    let arguments = || callee.parameters().filter_map(|p| Some((p, call.def_at(p.position())?)));
    require(
        !arguments().any(|(_, argument)| argument.op() == Op::SampledImage),
        "an OpSampledImage would leave its user's block",
    )?;
    for (parameter, argument) in arguments() {
        cx.value(argument)?.valid_in(parameter.uses())?;
    }

    if cx.is_strict() && !cx.facts.is_in_dead_block(call) {
        // A later step could change one use and not another, such as a guard and not what it guards.
        let loosens = |(parameter, argument)| {
            cx.facts.is_irrelevant(argument) && !cx.facts.is_irrelevant(parameter)
        };
        require(
            !arguments().any(loosens),
            "an irrelevant argument would replace a relevant value",
        )?;
        let mut replaced = callee.parameters().chain(callee.insts()).chain([call]);
        require(
            !replaced.any(|def| has_binding_decoration(cx, def)),
            "a decoration would be lost",
        )?;
        if call.block().is_some_and(|block| is_in_loop(cx, block)) {
            let mut locals = callee.insts().filter(|inst| inst.op() == Op::Variable);
            require(
                locals.all(|local| is_scratch(cx, local) || is_written_first(cx, local)),
                "a local would keep its value from one trip of the loop to the next",
            )?;
        }
    }
    Ok((callee, returning))
}

/// Whether a store of the whole variable comes before everything else that may touch it.
fn is_written_first<'m>(cx: Context<'m>, variable: Inst<'m>) -> bool {
    let runs = |user: Inst<'_>| {
        user.block().is_some() && !user.is_non_semantic() && !cx.facts.is_in_dead_block(user)
    };
    let (stores, others): (Vec<_>, Vec<_>) = (variable.uses().filter(|operand| runs(operand.user)))
        .partition(|operand| operand.user.op() == Op::Store && operand.slot == 0);
    others.iter().all(|other| stores.iter().any(|store| cx.is_available(store.user, other.user)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const ONCE: &str = "
        %call = OpFunctionCall %int %f %int_1
        OpBranch %next
        %next = OpLabel
        %after = OpPhi %int %call %entry";

    const LOOPED: &str = "
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %next None
        OpBranch %body
        %body = OpLabel
        %call = OpFunctionCall %int %f %int_1
        OpBranch %next
        %next = OpLabel
        OpBranchConditional %false %loop %end
        %end = OpLabel";

    fn fixture(globals: &str, caller: &str, callee: &str) -> Fixture {
        Fixture::new(
            &format!("%f_type = OpTypeFunction %int %int\n{globals}"),
            &format!(
                "{caller}\nOpReturn\nOpFunctionEnd\n%f = OpFunction %int None %f_type
                 %a = OpFunctionParameter %int\n%top = OpLabel\n{callee}"
            ),
        )
    }

    fn inline(t: &Fixture, map: &str) -> InlineFunction {
        InlineFunction { function_call_id: t.id("call"), result_id_map: t.pairs(map) }
    }

    #[test]
    fn the_body_takes_the_place_of_the_call() {
        let callee = "%v = OpVariable %ptr_int Function %int_2\nOpBranch %second\n%second = OpLabel
                      %phi = OpPhi %int %a %top\nOpReturnValue %phi";
        let mut t = fixture("", ONCE, callee);
        t.refuses(inline(&t, "a:a2"), "renames a parameter");
        t.apply(inline(&t, "v:v2 second:second2 int_2:surplus"));
        t.assert_has(
            "%entry = OpLabel
             %v2 = OpVariable %ptr_int Function %int_2
             OpBranch %second2
             %second2 = OpLabel
             %1000 = OpPhi %int %int_1 %entry
             %call = OpCopyObject %int %1000
             OpBranch %next
             %next = OpLabel
             %after = OpPhi %int %call %second2",
        );
    }

    #[test]
    fn refusals() {
        let fork =
            "OpSelectionMerge %join None\nOpBranchConditional %true %arm %join\n%arm = OpLabel";
        let forked = |exit| format!("{fork}\n{exit}\n%join = OpLabel\nOpReturnValue %a");
        let stranded = LOOPED.replacen("OpBranch %loop", "OpReturn", 1);
        let with_stray = "OpBranch %last\n%stray = OpLabel\nOpBranch %last
                          %last = OpLabel\nOpReturnValue %a";
        let in_latch = LOOPED
            .replace("OpBranch %body\n", "OpBranchConditional %true %body %end\n")
            .replace("%call =", "%other =")
            .replace(
                "OpBranchConditional %false %loop %end",
                "%call = OpFunctionCall %int %f %int_1\nOpBranch %loop",
            );
        for (caller, callee, reason) in [
            (ONCE, forked("OpReturnValue %a"), "does not return once"),
            (ONCE, forked("OpUnreachable"), "kills or has an OpUnreachable"),
            ("%call = OpFunctionCall %int %f %int_1", forked("OpBranch %join"), "no plain branch"),
            ("%call = OpCopyObject %int %int_1", forked("OpBranch %join"), "is no call"),
            (&in_latch, forked("OpBranch %join"), "listed before the call"),
            (&stranded, with_stray.into(), "a way in past its header"),
        ] {
            let t = fixture("", caller, &callee);
            t.refuses(inline(&t, ""), reason);
        }
    }

    #[test]
    fn a_local_in_a_loop_must_be_written_before_it_is_read() {
        let read = "%x = OpLoad %int %v\nOpStore %v %a\nOpReturnValue %x";
        for variable in
            ["%v = OpVariable %ptr_int Function", "%v = OpVariable %ptr_int Function %int_2"]
        {
            let mut t = fixture("", LOOPED, &format!("{variable}\n{read}"));
            t.apply_leniently(inline(&t, ""), "would keep its value");
            let mut t = fixture("", LOOPED, &format!("{variable}\nOpStore %v %a\n{read}"));
            t.apply(inline(&t, ""));
        }
    }

    #[test]
    fn strict_rules_mind_decorations_and_irrelevant_arguments() {
        let callee = "%x = OpIAdd %int %a %a\nOpReturnValue %x";
        let mut t = fixture("OpDecorate %x NoContraction", ONCE, callee);
        t.apply_leniently(inline(&t, ""), "decoration would be lost");
        let mut t = fixture("", ONCE, callee).knowing("irrelevant int_1");
        t.apply_leniently(inline(&t, ""), "irrelevant argument");
    }

    #[test]
    fn a_note_that_names_a_function_stays_behind() {
        let globals = "OpExtension \"SPV_KHR_non_semantic_info\"\n%notes = OpExtInstImport \"NonSemantic.Notes\"";
        let note = "%note = OpExtInst %void %notes 1 %f";
        let t = fixture(
            globals,
            ONCE,
            &format!("{note}\n%on = OpExtInst %void %notes 2 %note\nOpReturnValue %a"),
        );
        t.refuses(inline(&t, ""), "stays behind is used");
        let mut t = fixture(globals, ONCE, &format!("{note}\nOpReturnValue %a"));
        t.apply(inline(&t, ""));
        t.assert_has("%entry = OpLabel\n%call = OpCopyObject %int %int_1");
    }
}
