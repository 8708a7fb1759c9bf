//! A disassembly with names in the place of numbers, which `spirv-as` reads.

use crate::ir::{Id, IdMap, Inst, Module, Scalar, TypeKind};
use spirv::{BuiltIn, Decoration, Op};
use std::collections::BTreeSet;

/// Longer names would push the opcodes out of their column.
const LONGEST_NAME: usize = 24;

/// One line for each instruction. An id with nothing better keeps its number, so that the listings
/// of a module and of its variant differ only where the modules do.
pub fn listing(module: &Module) -> String {
    let (mut names, mut taken) = (IdMap::default(), BTreeSet::new());
    // By id, so that what a transformation adds never takes the name of what was there.
    let mut defs: Vec<_> = module.insts().filter(|inst| inst.id() != Id::NONE).collect();
    defs.sort_by_key(|def| (!def.op().is_type(), (!def.op().is_type()).then(|| def.id())));
    for def in defs {
        if let Some(name) = name(def, &names).filter(|name| name.len() <= LONGEST_NAME) {
            let is_first = taken.insert(name.clone());
            names.insert(
                def.id(),
                if is_first { name } else { format!("{name}_id{}", def.id().get()) },
            );
        }
    }
    with_names(module, &names)
}

/// The same with numbers alone, for a module whose ids must stay as they are.
pub fn numbered_listing(module: &Module) -> String {
    with_names(module, &IdMap::default())
}

fn with_names(module: &Module, names: &IdMap<String>) -> String {
    let mut text = String::new();
    for line in module.listing().lines().filter(|line| !line.starts_with(';') && !line.is_empty()) {
        let exact = with_exact_number(line, module).or_else(|| with_signed_cases(line, module));
        let line = rename(exact.as_deref().unwrap_or(line), names);
        let column = line.find(" = ").filter(|_| line.starts_with('%')).map(|at| at + 3);
        text += &format!("{:1$}{line}\n", "", 15usize.saturating_sub(column.unwrap_or(0)));
    }
    text
}

/// The line of a number, in a form that assembles to it. rspirv's does not for a half, an infinity,
/// a NaN or a specialisation constant.
fn with_exact_number(line: &str, module: &Module) -> Option<String> {
    let id: u32 = line.strip_prefix('%')?.split(' ').next()?.parse().ok()?;
    let def = module.def(id).filter(|def| matches!(def.op(), Op::Constant | Op::SpecConstant))?;
    let constant = Scalar::from_words(def.ty()?, def.words_from(0));
    let literal = match constant.float() {
        Some(float) => float_literal(float, constant.bits(), constant.ty().width()?),
        None if constant.ty().is_signed() => constant.signed().to_string(),
        None => constant.bits().to_string(),
    };
    Some(format!("%{id} = Op{:?} %{} {literal}", def.op(), def.type_id().get()))
}

/// The line of a switch on a signed number. rspirv prints its literals unsigned, which spirv-as refuses.
fn with_signed_cases(line: &str, module: &Module) -> Option<String> {
    let selector: u32 = line.strip_prefix("OpSwitch %")?.split(' ').next()?.parse().ok()?;
    let width = module.def(selector)?.ty().filter(|ty| ty.is_signed())?.width()?;
    let signed = |word: &str| match word.parse::<u64>() {
        Ok(bits) => ((bits << (64 - width)).cast_signed() >> (64 - width)).to_string(),
        Err(_) => word.to_owned(),
    };
    Some(Vec::from_iter(line.split(' ').map(signed)).join(" "))
}

fn float_literal(float: f64, bits: u64, width: u32) -> String {
    let (fraction_bits, exponent) = match width {
        16 => (10_usize, 16),
        32 => (23, 128),
        _ => (52, 1024),
    };
    if !float.is_finite() {
        // An infinity or a NaN is a hexadecimal float with the exponent after the largest.
        let digits = fraction_bits.div_ceil(4);
        let fraction = (bits & ((1 << fraction_bits) - 1)) << (4 * digits - fraction_bits);
        let sign = if bits >> (width - 1) & 1 == 1 { "-" } else { "" };
        format!("{sign}0x1.{fraction:0digits$x}p+{exponent}")
    } else if width == 32 {
        (float as f32).to_string()
    } else {
        float.to_string()
    }
}

fn rename(line: &str, names: &IdMap<String>) -> String {
    let mut is_quoted = false;
    let words = line.split(' ').filter_map(|word| {
        let id = word.strip_prefix('%').and_then(|number| number.parse::<u32>().ok());
        let name = id.filter(|_| !is_quoted).and_then(|id| names.get(&id.into()));
        is_quoted ^= (word.matches('"').count() - word.matches("\\\"").count()) % 2 == 1;
        (is_quoted || !word.is_empty())
            .then(|| name.map_or(word.to_owned(), |name| format!("%{name}")))
    });
    words.collect::<Vec<_>>().join(" ")
}

fn name(def: Inst<'_>, names: &IdMap<String>) -> Option<String> {
    let of = |id: Id| names.get(&id).cloned();
    let module = def.module();
    Some(match def.op() {
        op if op.is_type() => match def.as_type()?.kind() {
            TypeKind::Int { width: 32, signed } => if signed { "int" } else { "uint" }.into(),
            TypeKind::Int { width, signed } => {
                format!("{}{width}", if signed { "int" } else { "uint" })
            }
            TypeKind::Float { width: 32 } => "float".into(),
            TypeKind::Float { width } => format!("float{width}"),
            TypeKind::Vector { component, count } => format!("v{count}{}", of(component.id())?),
            TypeKind::Matrix { column, count } => format!("mat{count}{}", of(column.id())?),
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                format!("{}s", of(element.id())?)
            }
            TypeKind::Pointer { class, pointee } => format!("{class:?}_{}", of(pointee.id())?),
            TypeKind::Function => format!("fn_{}", of(def.id_at(0))?),
            _ => format!("{op:?}").trim_start_matches("Type").to_lowercase(),
        },
        Op::ConstantTrue => "true".into(),
        Op::ConstantFalse => "false".into(),
        Op::ConstantNull => format!("{}_null", of(def.type_id())?),
        Op::Constant => {
            let value = def.constant()?;
            let number = match value.float() {
                Some(float) if value.ty().width() == Some(32) => (float as f32).to_string(),
                Some(float) => float.to_string(),
                None if value.ty().is_signed() => value.signed().to_string(),
                None => value.bits().to_string(),
            };
            format!("{}_{}", of(def.type_id())?, number.replace('-', "n").replace('.', "_"))
        }
        Op::Variable => match module
            .decoration(def, Decoration::BuiltIn)
            .and_then(BuiltIn::from_u32)
        {
            Some(builtin) => format!("{builtin:?}"),
            None if def.block().is_some() => format!("local{}", def.id().get()),
            None => format!("{:?}{}", def.ty()?.storage_class()?, def.id().get()).to_lowercase(),
        },
        Op::Function if def.function()?.is_entry_point() => "main".into(),
        Op::Function => format!("function{}", def.id().get()),
        Op::Label => format!("block{}", def.id().get()),
        Op::ExtInstImport if def.string_at(0) == b"GLSL.std.450" => "glsl".into(),
        _ => return None,
    })
}

#[cfg(test)]
#[test]
fn special_numbers_assemble_to_their_bits() {
    use crate::testing::{Names, shader};
    let globals = "OpCapability Float16
        OpCapability Float64
        %half = OpTypeFloat 16
        %double = OpTypeFloat 64
        %a = OpConstant %half 1.5
        %b = OpConstant %half -0x1.8p+16
        %c = OpConstant %float 0x1.000002p+128
        %d = OpConstant %double -0x1p+1024
        %e = OpSpecConstant %float 0.1
        %f = OpSpecConstant %int -3";
    let constants = |module: &Module| -> Vec<_> {
        let numbers =
            module.globals().filter(|it| matches!(it.op(), Op::Constant | Op::SpecConstant));
        numbers.map(|number| Vec::from_iter(number.words_from(0))).collect()
    };
    let module = Names::default().assemble(&shader(globals, "OpReturn"));
    assert_eq!(constants(&Names::default().assemble(&listing(&module))), constants(&module));
}

#[cfg(test)]
#[test]
fn the_listing_of_any_variant_assembles_to_its_words() {
    use crate::{
        case::Seed,
        generate::{Generator, embedded_donors},
        testing::tool,
    };
    let donors = embedded_donors();
    let generator = Generator { probes: true, max_transformations: 30, ..Generator::new(&donors) };
    for seed in 0..55 {
        let (mut shader, _) = Seed::numbered(seed).load().unwrap();
        generator.generate(&mut shader, seed as u64);
        let (module, version) = (shader.module(), format!("spv{}", shader.module().version()));
        let args = ["--preserve-numeric-ids", "--target-env", &version, "-", "-o", "-"];
        let assembled = tool("spirv-as", &args, numbered_listing(module).as_bytes());
        let said = String::from_utf8_lossy(&assembled.stderr);
        assert!(
            assembled.stdout.get(20..) == module.to_le_bytes().get(20..),
            "seed {seed}: {said}"
        );
    }
}
