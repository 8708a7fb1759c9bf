//! Entry points. Each is a function that copies its inputs to private variables, calls the module's
//! own function, and returns what that has left in the outputs.

use super::{
    Kind, Printed, Printer,
    body::{Statement, braces, function_name},
    expr::{Expr, Time},
    globals::{accesses, is_written},
    groups::SUBGROUP_SIZE,
    lacks, sure,
    types::{Scalar::*, Simple},
};
use crate::ir::{EntryPoint, Function, IdSet, Inst, Section, Type};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use std::collections::BTreeSet;

/// The name and type of a built-in, and the directive that it needs.
fn built_in(built_in: BuiltIn) -> Option<(&'static str, Simple, Option<&'static str>)> {
    use BuiltIn::*;
    let (word, triple, subgroups) = (U32.times(1), U32.times(3), Some("enable subgroups;"));
    Some(match built_in {
        Position | FragCoord => ("position", F32.times(4), None),
        FragDepth => ("frag_depth", F32.times(1), None),
        FrontFacing => ("front_facing", Bool.times(1), None),
        VertexIndex => ("vertex_index", word, None),
        InstanceIndex => ("instance_index", word, None),
        SampleId => ("sample_index", word, None),
        SampleMask => ("sample_mask", word, None),
        PrimitiveId => ("primitive_index", word, Some("enable primitive_index;")),
        LocalInvocationId => ("local_invocation_id", triple, None),
        LocalInvocationIndex => ("local_invocation_index", word, None),
        GlobalInvocationId => ("global_invocation_id", triple, None),
        WorkgroupId => ("workgroup_id", triple, None),
        NumWorkgroups => ("num_workgroups", triple, None),
        SubgroupSize => ("subgroup_size", word, subgroups),
        SubgroupLocalInvocationId => ("subgroup_invocation_id", word, subgroups),
        SubgroupId => ("subgroup_id", word, subgroups),
        NumSubgroups => ("num_subgroups", word, subgroups),
        _ => return None,
    })
}

/// One input or output of WGSL's.
struct Port {
    attributes: String,
    ty: String,
    /// The part of a private variable that it stands for.
    place: String,
    /// The conversion on its way there or back, if its signedness differs.
    conversion: Option<Simple>,
}

impl Port {
    fn converted(&self, text: &str) -> String {
        self.conversion.map_or(text.to_owned(), |ty| format!("{ty}({text})"))
    }
}

/// A variable or one of its members, on its way to ports.
struct Walk<'a> {
    has: &'a dyn Fn(Decoration) -> Option<u32>,
    is_output: bool,
    /// Whether it goes from a vertex to a fragment.
    is_varying: bool,
}

impl<'m> Printer<'m> {
    pub(super) fn entry_points(&mut self) -> Printed<()> {
        let (mut printed, mut names) = (IdSet::default(), BTreeSet::new());
        for entry in self.module.entry_points() {
            let functions = self.analyses.calls(self.module).reached_from(sure(entry.function())?);
            for &function in functions.iter().filter(|it| printed.insert(it.id())) {
                self.function(function)?;
            }
            // No keyword and no name of ours ends with an underscore.
            let mut name =
                String::from_iter(entry.name().chars().filter(char::is_ascii_alphanumeric));
            if !name.starts_with(char::is_alphabetic) {
                return lacks("entry points with such a name");
            }
            while name != "main" && !name.ends_with('_') || !names.insert(name.clone()) {
                name.push('_');
            }
            self.entry_point(entry, &name, &functions)?;
        }
        if names.is_empty() { lacks("modules without entry points") } else { Ok(()) }
    }

    fn entry_point(
        &mut self,
        entry: EntryPoint<'m>,
        name: &str,
        functions: &[Function<'m>],
    ) -> Printed<()> {
        let is_ours = |user: Inst<'m>| user.function().is_some_and(|it| functions.contains(&it));
        let stage = self.stage_attributes(entry)?;
        let (mut ports, mut bindings) = ([Vec::new(), Vec::new()], BTreeSet::new());
        let listed: IdSet = entry.interface().collect();
        for variable in self.module.globals().filter(|it| it.op() == Op::Variable) {
            let (class, is_used) = (
                variable.ty().and_then(Type::storage_class),
                variable.uses().any(|it| is_ours(it.user)),
            );
            if matches!(class, Some(StorageClass::Input | StorageClass::Output))
                && listed.contains(&variable.id())
            {
                let is_output = class == Some(StorageClass::Output);
                self.add_variable(
                    entry,
                    variable,
                    &is_ours,
                    is_output,
                    &mut ports[usize::from(is_output)],
                )?;
            } else if is_used && let Ok(binding) = self.binding(variable) {
                let stores =
                    |function: &Function<'m>| function.insts().any(|it| it.op() == Op::ImageWrite);
                if !bindings.insert(binding) {
                    return lacks("two resources at one binding");
                } else if stage == "@vertex"
                    && (class != Some(StorageClass::UniformConstant) && is_written(variable)
                        || functions.iter().any(stores))
                {
                    return lacks("stores from a vertex shader");
                }
            }
        }
        let [mut inputs, outputs] = ports;
        let attributes = "@builtin(subgroup_size)".to_owned();
        let size =
            inputs.iter().find(|port| port.attributes == attributes && self.needs_subgroup_size);
        let size_copy = size.map(|port| format!("{SUBGROUP_SIZE} = u32({})", port.place));
        if self.needs_subgroup_size && size_copy.is_none() {
            inputs.push(Port {
                attributes,
                ty: "u32".into(),
                place: SUBGROUP_SIZE.into(),
                conversion: None,
            });
        }
        if stage == "@vertex" && !outputs.iter().any(|port| port.attributes.contains("(position)"))
        {
            return lacks("vertex shaders without a position");
        }

        let way = self.spelling.pick(Kind::Interface, sure(entry.function())?, 4);
        let declared = |ports: &[Port]| -> Vec<String> {
            ports
                .iter()
                .enumerate()
                .map(|(nth, it)| format!("{} p{nth}: {}", it.attributes, it.ty))
                .collect()
        };
        let (mut parameters, mut prefix) = (declared(&inputs), "");
        if way % 2 == 1 && !inputs.is_empty() {
            let ty = self.fresh("Inputs");
            self.declare_struct(&ty, &parameters)?;
            (parameters, prefix) = (vec![format!("inputs: {ty}")], "inputs.");
        }
        let copies = inputs.iter().enumerate().map(|(nth, it)| {
            format!("{} = {}", it.place, it.converted(&format!("{prefix}p{nth}")))
        });
        let mut body: Vec<_> = copies
            .chain(size_copy)
            .chain([function_name(sure(entry.function())?) + "()"])
            .map(Statement::Simple)
            .collect();
        let values = Vec::from_iter(outputs.iter().map(|it| it.converted(&it.place))).join(", ");
        let (result, value) = match &outputs[..] {
            [] => (String::new(), None),
            [only] if way >= 2 => (format!("-> {} {} ", only.attributes, only.ty), Some(values)),
            _ => {
                let ty = self.fresh("Outputs");
                self.declare_struct(&ty, &declared(&outputs))?;
                (format!("-> {ty} "), Some(format!("{ty}({values})")))
            }
        };
        body.extend(value.map(|value| Statement::Other(format!("return {value};"))));
        self.declare(format!(
            "{stage}\nfn {name}({}) {result}{}",
            parameters.join(", "),
            braces(&body)
        ))
    }

    fn stage_attributes(&mut self, entry: EntryPoint<'m>) -> Printed<String> {
        use ExecutionMode::*;
        for mode in self
            .module
            .section(Section::ExecutionModes)
            .filter(|it| it.id_at(0) == entry.inst().id_at(1))
        {
            match sure(ExecutionMode::from_u32(mode.word(1)))? {
                LocalSize | LocalSizeId | OriginUpperLeft | DepthReplacing | DepthGreater
                | DepthLess | DepthUnchanged => {}
                other => return lacks(format!("{other:?}")),
            }
        }
        match entry.model() {
            Some(ExecutionModel::Vertex) => return Ok("@vertex".into()),
            Some(ExecutionModel::Fragment) => return Ok("@fragment".into()),
            Some(ExecutionModel::GLCompute) => {}
            _ => return lacks("stages but for compute, vertex and fragment"),
        }
        let is_size = |it: &Inst<'m>| {
            it.op() != Op::Variable
                && self.module.decoration(*it, Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize as u32)
        };
        let ids: Vec<_> = match (self.module.globals().find(is_size), entry.mode(LocalSizeId)) {
            (Some(size), _) if size.op() != Op::SpecConstantOp => size.operand_ids().collect(),
            (None, Some(mode)) => mode.operand_ids().skip(1).collect(),
            (size, _) => {
                let mode = sure(entry.mode(LocalSize).filter(|_| size.is_none()))?;
                let sides = Vec::from_iter(mode.words_from(2).map(|side| side.to_string()));
                return Ok(format!("@compute @workgroup_size({})", sides.join(", ")));
            }
        };
        let mut sides = Vec::new();
        for id in ids {
            let (side, ty) = (self.initialiser(id)?, self.simple_of(id)?);
            sure(
                (side.time != Time::Run && self.folder.size(id).is_some_and(|it| it > 0))
                    .then_some(()),
            )?;
            sides.push(self.with_sign(side, ty, U32, id));
        }
        Ok(Expr::call("@compute @workgroup_size", &sides).text)
    }

    fn add_variable(
        &mut self,
        entry: EntryPoint<'m>,
        variable: Inst<'m>,
        is_ours: &dyn Fn(Inst<'m>) -> bool,
        is_output: bool,
        ports: &mut Vec<Port>,
    ) -> Printed<()> {
        let (module, ty) = (self.module, sure(variable.ty().and_then(Type::pointee))?);
        let paths: Vec<_> =
            accesses(variable).into_iter().filter(|it| is_ours(it.0)).map(|it| it.2).collect();
        let is_varying = entry.model()
            == Some(if is_output { ExecutionModel::Vertex } else { ExecutionModel::Fragment });
        let mut location = module.decoration(variable, Decoration::Location);
        let members: Vec<_> = match ty.is_struct() {
            true => ty.parts().zip((0..).map(Some)).collect(),
            false => vec![(ty, None)],
        };
        for (member, index) in members {
            let own = |wanted| index.and_then(|index| module.member_decoration(ty, index, wanted));
            let has = |wanted| own(wanted).or(module.decoration(variable, wanted));
            location = own(Decoration::Location).or(location);
            let is_used = variable.id_at(1).some().is_some()
                || paths.iter().any(|path| {
                    index.is_none() || path.is_empty() || path.first() == index.as_ref()
                });
            let built_in = has(Decoration::BuiltIn).and_then(BuiltIn::from_u32);
            if !is_used
                && (index.is_none() || built_in.is_some())
                && built_in != Some(BuiltIn::Position)
            {
                continue;
            }
            let place = self.variable(variable)?.text().to_owned()
                + &index.map_or(String::new(), |index| format!(".m{index}"));
            let walk = Walk { has: &has, is_output, is_varying };
            match built_in {
                Some(built_in) => ports.push(self.built_in_port(built_in, member, place, &walk)?),
                None => {
                    self.add_locations(member, place, sure(location.as_mut())?, &walk, ports)?
                }
            }
        }
        Ok(())
    }

    fn built_in_port(
        &mut self,
        which: BuiltIn,
        ty: Type<'m>,
        mut place: String,
        walk: &Walk<'_>,
    ) -> Printed<Port> {
        if which == BuiltIn::ClipDistance
            && walk.is_output
            && self.count(ty).is_some_and(|count| count <= 8)
        {
            self.directives.insert("enable clip_distances;");
            return Ok(Port {
                attributes: "@builtin(clip_distances)".into(),
                ty: self.type_name(ty)?,
                place,
                conversion: None,
            });
        }
        let Some((name, wanted, directive)) =
            built_in(which).filter(|it| it.2.is_none() || !self.has_vertex_stage())
        else {
            return lacks(format!("{which:?}"));
        };
        self.directives.extend(directive);
        let own = match which {
            BuiltIn::SampleMask => {
                place += "[0]";
                self.simple(ty.element())?
            }
            _ => self.simple(Some(ty))?,
        };
        let is_invariant = (walk.has)(Decoration::Invariant).is_some();
        if is_invariant && which != BuiltIn::Position {
            return lacks("invariant outputs but for the position");
        }
        let attributes =
            format!("@builtin({name}){}", if is_invariant { " @invariant" } else { "" });
        let conversion = (own != wanted).then_some(if walk.is_output { wanted } else { own });
        Ok(Port { attributes, ty: wanted.to_string(), place, conversion })
    }

    /// Adds a port for each scalar or vector. `type_name` has accepted the type, so it nests little.
    fn add_locations(
        &mut self,
        ty: Type<'m>,
        place: String,
        location: &mut u32,
        walk: &Walk<'_>,
        ports: &mut Vec<Port>,
    ) -> Printed<()> {
        if !ty.scalar().is_scalar() {
            return self.parts(ty)?.into_iter().enumerate().try_for_each(|(index, part)| {
                let place = if ty.is_struct() {
                    format!("{place}.m{index}")
                } else {
                    format!("{place}[{index}]")
                };
                self.add_locations(part, place, location, walk, ports)
            });
        }
        let (simple, has) = (self.simple(Some(ty))?, |decoration| (walk.has)(decoration).is_some());
        let is_moved = |decoration| (walk.has)(decoration).is_some_and(|it| it != 0);
        if is_moved(Decoration::Component)
            || is_moved(Decoration::Index)
            || has(Decoration::Invariant)
            || *location > 1 << 16
        {
            return lacks("components, second sources, or invariant outputs but for the position");
        }
        let kind = if has(Decoration::NoPerspective) { "linear" } else { "perspective" };
        let interpolation = match () {
            () if !walk.is_varying => String::new(),
            () if has(Decoration::Flat) || simple.scalar.is_int() => " @interpolate(flat)".into(),
            () if has(Decoration::Centroid) => format!(" @interpolate({kind}, centroid)"),
            () if has(Decoration::Sample) => format!(" @interpolate({kind}, sample)"),
            () if self.spelling.pick(Kind::Interface, *location, 3) == 1 => {
                format!(" @interpolate({kind}, center)")
            }
            () if has(Decoration::NoPerspective) => format!(" @interpolate({kind})"),
            () => String::new(),
        };
        let attributes = format!("@location({location}){interpolation}");
        ports.push(Port { attributes, ty: self.type_name(ty)?, place, conversion: None });
        *location += 1;
        Ok(())
    }
}
