//! Moves a region into a new function. What the region uses becomes parameters, and what it
//! defines for later code returns in a struct.

use super::{function_header, has_binding_decoration, return_of, signature};
use crate::transform::{prelude::*, region::Region};

/// A value that crosses the region's border.
#[derive(Clone, Copy)]
pub struct Crossing {
    ty: Id,
    /// Its id in the caller, which it had before.
    outer: Id,
    inner: Id,
}

pub struct Site {
    entry: BlockRef,
    exit: BlockRef,
    blocks: Vec<BlockRef>,
    inputs: Vec<Crossing>,
    outputs: Vec<Crossing>,
    void: Id,
}

impl Transformation for OutlineFunction {
    const ROLE: Role = Role::new(Family::Function, 8);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let mut ids = vec![
            self.new_function_struct_return_type_id,
            self.new_function_type_id,
            self.new_function_id,
            self.new_function_region_entry_block,
            self.new_caller_result_id,
            self.new_callee_result_id,
        ];
        ids.extend(self.input_id_to_fresh_id.values().chain(self.output_id_to_fresh_id.values()));
        ids
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        if let Ok(region) = cx.region(self.entry_block, self.exit_block) {
            self.input_id_to_fresh_id.complete(region.inputs(), fresh);
            self.output_id_to_fresh_id.complete(region.outputs(), fresh);
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let region = cx.region(self.entry_block, self.exit_block)?;
        let [inputs, outputs] = outlinable(cx, &region)?;
        let crossings = |defs: Vec<Inst<'_>>, map: IdMap<Id>| {
            let cross = |def: Inst<'_>| {
                let inner = *map.get(&def.id()).ok_or(Refusal::of(def, "has no fresh id"))?;
                Ok(Crossing { ty: def.type_id(), outer: def.id(), inner })
            };
            defs.into_iter().map(cross).collect::<Result<Vec<_>, _>>()
        };
        Ok(Site {
            entry: region.entry.handle(),
            exit: region.exit.handle(),
            blocks: region.blocks().map(Block::handle).collect(),
            inputs: crossings(inputs, self.input_id_to_fresh_id.to_map())?,
            outputs: crossings(outputs, self.output_id_to_fresh_id.to_map())?,
            void: cx.void_type().or_refuse("the void type is missing")?.id(),
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let caller = edit.block(site.entry).function().id();
        let (callee, returns) = self.declare_callee(&site, edit);
        let ending = self.move_region(&site, callee, edit);

        let call = Instruction::value(Op::FunctionCall, returns, self.new_caller_result_id);
        let arguments = site.inputs.iter().map(|input| input.outer);
        edit.append(site.entry, call.ids([self.new_function_id]).ids(arguments));
        for (member, output) in (0..).zip(&site.outputs) {
            let unpack = Instruction::value(Op::CompositeExtract, output.ty, output.outer);
            edit.append(site.entry, unpack.ids([self.new_caller_result_id]).literals([member]));
        }
        ending.into_iter().for_each(|inst| _ = edit.append(site.entry, inst));
        edit.rename_in_successors(site.entry, self.exit_block.into());

        edit.inherit_dead(self.new_function_region_entry_block, self.entry_block);
        if edit.facts.is_livesafe(caller) {
            edit.facts.add_livesafe(self.new_function_id);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let ready = |p: &Proposer<'_>| {
            p.find_region(|region| {
                let code = || region.insts().filter(|inst| inst.op() != Op::CompositeExtract);
                require(code().nth(2).is_some(), "it holds little more than a call")?;
                outlinable(p.cx(), region).map(|_| (region.entry.id(), region.exit.id()))
            })
        };
        let (entry, exit) = match p.chance(40) {
            true => ready(p).or_else(|_| p.new_outlinable_region())?,
            false => p.new_outlinable_region().or_else(|_| ready(p))?,
        };
        if !p.may_use(Features::HANDLES_BY_VALUE) {
            let inputs = p.cx().region(entry, exit)?.inputs();
            let has_handle =
                inputs.iter().any(|def| def.ty().is_some_and(|ty| ty.holds(Holds::OPAQUE)));
            require(!has_handle, "the compiler takes images and samplers by pointer only")?;
        }
        p.apply(OutlineFunction {
            entry_block: entry.get(),
            exit_block: exit.get(),
            new_function_struct_return_type_id: p.fresh(),
            new_function_type_id: p.fresh(),
            new_function_id: p.fresh(),
            new_function_region_entry_block: p.fresh(),
            new_caller_result_id: p.fresh(),
            new_callee_result_id: p.fresh(),
            ..Default::default()
        })
    }
}

impl OutlineFunction {
    /// Adds the new function with its types and parameters, and also gives its return type.
    fn declare_callee(&self, site: &Site, edit: &mut Edit<'_>) -> (FuncRef, Id) {
        let mut returns = site.void;
        if !site.outputs.is_empty() {
            returns = self.new_function_struct_return_type_id.into();
            let members = site.outputs.iter().map(|output| output.ty);
            edit.declare(Instruction::untyped(Op::TypeStruct, returns).ids(members));
        }
        let signature = Instruction::untyped(Op::TypeFunction, self.new_function_type_id);
        let signature = signature.ids([returns]).ids(site.inputs.iter().map(|input| input.ty));
        let existing = edit.type_like(signature.clone()).map(Type::id);
        let signature_id = existing.unwrap_or(signature.id());
        if existing.is_none() {
            edit.declare(signature);
        }
        let callee =
            edit.add_function(function_header(returns, self.new_function_id, signature_id));
        for input in &site.inputs {
            edit.add_parameter(callee, input.ty, input.inner);
            edit.inherit_irrelevant_pointee(input.inner, input.outer);
        }
        (callee, returns)
    }

    /// Moves the region's code into the callee and leaves the entry empty. It gives the exit's
    /// merge instruction and terminator, which stay with the caller.
    fn move_region(&self, site: &Site, callee: FuncRef, edit: &mut Edit<'_>) -> Vec<Instruction> {
        let crossings = site.inputs.iter().chain(&site.outputs);
        let mut map: IdMap<Id> = crossings.map(|value| (value.outer, value.inner)).collect();
        map.insert(self.entry_block.into(), self.new_function_region_entry_block.into());
        let rename = |id: Id| map.get(&id).copied().unwrap_or(id);

        let mut ending = Vec::new();
        for &old in &site.blocks {
            let block = edit.block(old);
            let (label, body_len) = (block.id(), block.end().position() - 1);
            let handles: Vec<_> = block.insts().map(Inst::handle).collect();
            let mut insts: Vec<_> = handles.into_iter().rev().map(|i| edit.remove(i)).collect();
            insts.reverse();
            if old != site.entry {
                edit.remove_block(old);
            }
            if old == site.exit {
                ending = insts.split_off(body_len);
                insts.extend(self.return_of_outputs(site));
            }
            let new = edit.append_block(callee, rename(label));
            for mut inst in insts {
                inst.set_id(rename(inst.id()));
                inst.map_ids(rename);
                edit.append(new, inst);
            }
        }
        ending
    }

    fn return_of_outputs(&self, site: &Site) -> Vec<Instruction> {
        if site.outputs.is_empty() {
            return vec![return_of(None)];
        }
        let (ty, id) = (self.new_function_struct_return_type_id, self.new_callee_result_id);
        let pack = Instruction::value(Op::CompositeConstruct, ty, id);
        vec![pack.ids(site.outputs.iter().map(|output| output.inner)), return_of(Some(id.into()))]
    }
}

/// The inputs and outputs of a region that can become a function.
fn outlinable<'m>(cx: Context<'m>, region: &Region<'m>) -> Result<[Vec<Inst<'m>>; 2], Refusal> {
    let (entry, exit) = (region.entry, region.exit);
    // The new function would pass for livesafe without the guards that stay behind.
    cx.strictly(|| !cx.facts.is_livesafe(entry.function()), "the function is livesafe")?;
    require(!entry.is_loop_header(), "the region's entry heads a loop")?;
    let is_tied = |inst: Inst<'_>| inst.op().leads_block() || inst.defines_debug_function();
    require(!entry.insts().any(is_tied), "a phi, a variable or debug information ties the entry")?;
    require(!exit.has_role(), "the region's exit is a merge block or a continue target")?;
    require(region.stray_targets(cx).next().is_none(), "an unreachable block enters the region")?;

    let (inputs, outputs) = (region.inputs(), region.outputs());
    let count = inputs.len().max(outputs.len());
    require(count <= signature::MAX_PARAMETERS, "too many values cross the region's border")?;
    for &def in &inputs {
        let input = cx.value(def)?.available_at(entry.start())?.copyable()?;
        input.such_that(is_passable(def), "is a pointer, but no variable or parameter")?;
    }
    for &def in &outputs {
        let output = cx.value(def)?.available_at(exit.end())?.plain()?;
        output.such_that(output.ty.depth() < 32, "nests too deeply")?;
    }
    cx.strictly(
        || !inputs.iter().chain(&outputs).any(|&def| has_binding_decoration(cx, def)),
        "a decoration would be lost",
    )?;
    Ok([inputs, outputs])
}

fn is_passable(def: Inst<'_>) -> bool {
    matches!(def.op(), Op::Variable | Op::FunctionParameter)
        || !def.ty().is_some_and(Type::is_pointer)
}

impl Proposer<'_> {
    /// Splits blocks to make a region, which is likely to be fit for outlining.
    fn new_outlinable_region(&mut self) -> Result<(Id, Id), Refusal> {
        // A derived pointer cannot cross the border, so it may come along only if it stays in its
        // block. Whether a split then parts it from a user shows afterwards.
        let (entry, exit) = self.new_region(|cx, inst| {
            let strays = |def: Inst<'_>| !is_passable(def) && def.block() != inst.block();
            !inst.function().is_some_and(|function| cx.facts.is_livesafe(function))
                && !inst.id_operands().filter_map(Use::def).any(strays)
        })?;
        outlinable(self.cx(), &self.cx().region(entry, exit)?).map(|_| (entry, exit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        %v = OpVariable %ptr_int Function %int_0
        %word = OpAccessChain %ptr_word %data %int_0 %int_0
        OpBranch %first
        %first = OpLabel
        %x = OpLoad %int %v
        OpBranch %second
        %second = OpLabel
        %y = OpIAdd %int %x %x
        %c = OpIEqual %bool %y %int_1
        OpSelectionMerge %join None
        OpBranchConditional %c %then %join
        %then = OpLabel
        OpStore %word %y
        OpBranch %join
        %join = OpLabel
        %phi = OpPhi %int %y %second %int_0 %then
        OpBranch %last
        %last = OpLabel
        %derived = OpCopyObject %ptr_int %v
        OpBranch %end
        %end = OpLabel
        OpStore %derived %phi
        OpReturn";

    fn outline(t: &Fixture, entry: &str, exit: &str) -> OutlineFunction {
        OutlineFunction {
            entry_block: t.id(entry),
            exit_block: t.id(exit),
            new_function_struct_return_type_id: t.id("Results"),
            new_function_type_id: t.id("f_type"),
            new_function_id: t.id("f"),
            new_function_region_entry_block: t.id("top"),
            new_caller_result_id: t.id("call"),
            new_callee_result_id: t.id("results"),
            input_id_to_fresh_id: t.pairs("v:v2"),
            output_id_to_fresh_id: t.pairs("y:y2"),
        }
    }

    #[test]
    fn the_region_moves_and_its_ending_stays() {
        let mut t = Fixture::new("", BODY).knowing("pointee v; dead first");
        t.apply(outline(&t, "first", "second"));
        t.assert_has(
            "%first = OpLabel
             %call = OpFunctionCall %Results %f %v
             %y = OpCompositeExtract %int %call 0
             %c = OpCompositeExtract %bool %call 1
             OpSelectionMerge %join None",
        );
        t.assert_has("%phi = OpPhi %int %y %first %int_0 %then");
        t.assert_has("%v2 = OpFunctionParameter %ptr_int\n%top = OpLabel\n%x = OpLoad %int %v2");
        t.assert_has("%results = OpCompositeConstruct %Results %y2 %1000\nOpReturnValue %results");
        assert!(t.facts().is_dead(t.id("top")) && t.facts().has_irrelevant_pointee(t.id("v2")));
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        t.refuses(outline(&t, "entry", "first"), "ties the entry");
        t.refuses(outline(&t, "second", "join"), "exit is a merge block");
        t.refuses(outline(&t, "then", "then"), "%word is a pointer");
        t.refuses(outline(&t, "last", "last"), "%derived is no plain data");
        let t = Fixture::new("", &format!("{BODY}\n%orphan = OpLabel\nOpBranch %first"));
        t.refuses(outline(&t, "first", "second"), "unreachable block");
    }

    #[test]
    fn strict_rules_mind_decorations_and_livesafe_functions() {
        let mut t = Fixture::new("OpDecorate %y NoContraction", BODY);
        t.apply_leniently(outline(&t, "first", "second"), "decoration would be lost");
        let mut t = Fixture::new("", BODY).knowing("livesafe main");
        t.apply_leniently(outline(&t, "first", "second"), "is livesafe");
        assert!(t.facts().is_livesafe(t.id("f")));
    }
}
