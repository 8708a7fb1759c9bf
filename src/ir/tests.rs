use super::{read::ReadError, *};
use crate::testing::{Names, files, path, read_module, shader, spirv_val};
use spirv::{Decoration, Op};
use std::fs;

const DIAMOND: &str = "
    OpSelectionMerge %join None
    OpBranchConditional %true %then %join
    %then = OpLabel
    %a = OpIAdd %int %int_1 %int_2
    %b = OpIMul %int %a %a
    OpBranch %join
    %join = OpLabel
    %phi = OpPhi %int %int_0 %entry %b %then
    OpReturn";

#[test]
fn an_unchanged_module_gives_the_same_bytes() {
    let folders = ["ordinary", "naga-bugs", "conformance/shaders", "conformance/long"];
    for file in folders.iter().flat_map(|folder| files(&format!("tests/data/{folder}"), "spv")) {
        let module = read_module(&file);
        assert!(module.to_bytes() == fs::read(&file).unwrap(), "{}", file.display());
        assert_eq!(module.check_index(), Ok(()));
        assert!(module.insts().all(|inst| !inst.is_opaque()), "{}", file.display());
    }
}

#[test]
fn a_cut_file_is_an_error_or_a_shorter_module() {
    let bytes = fs::read(path("tests/data/ordinary/debug_g.spv")).unwrap();
    for end in 0..bytes.len() {
        if let Ok(module) = Module::from_bytes(&bytes[..end]) {
            assert_eq!(module.to_bytes(), bytes[..end]);
        }
    }
    assert_eq!(
        Module::from_bytes(&bytes[..bytes.len() - 4]).err(),
        Some(ReadError::Cut("a function"))
    );
}

#[test]
fn text_is_told_from_damage() {
    let error = |bytes: &[u8]| Module::from_bytes(bytes).unwrap_err();
    assert_eq!(error(b""), ReadError::Empty);
    assert_eq!(error(b"#version 450\nvoid main() {}\n"), ReadError::Text);
    assert_eq!(error(b"  OpCapability Shader\n"), ReadError::Assembly);
    assert_eq!(error(&[1, 2, 3, 4, 5, 6, 7, 8]), ReadError::Magic);
}

#[test]
fn an_unknown_opcode_keeps_its_result_and_freezes_its_function() {
    let names = Names::default();
    let mut words = names.assemble(&shader("", DIAMOND)).to_words();
    let add = words.iter().position(|&word| word == 5 << 16 | Op::IAdd as u32).unwrap();
    words[add] = 5 << 16 | 0xfff0;
    let module = Module::from_words(&words).unwrap();
    let unknown = module.def(names.id("a")).unwrap();
    assert!(unknown.is_unknown() && unknown.function().unwrap().is_opaque());
    assert_eq!(unknown.type_id(), names.id("int"));
    assert_eq!(module.to_words(), words);
}

#[test]
fn switch_literals_follow_the_selectors_width() {
    let module = read_module(&path("tests/data/ordinary/switch64.spv"));
    let switch = module.insts().find(|inst| inst.op() == Op::Switch).unwrap();
    assert_eq!(switch.operands.len(), 2 + 3 * switch.cases().count());
    assert!(switch.cases().all(|(_, label)| module.find_block(label).is_some()));
}

#[test]
fn decorations_come_through_groups() {
    let names = Names::default();
    let globals = "OpDecorate %group RelaxedPrecision
                   %group = OpDecorationGroup
                   OpGroupDecorate %group %a %b";
    let mut module = names.assemble(&shader(globals, DIAMOND));
    module.edit().copy_decorations(names.id("a"), names.id("phi"));
    module.edit().erase_annotations(names.id("a"));
    let relaxed = ["a", "b", "phi"]
        .map(|name| module.has_decoration(names.id(name), Decoration::RelaxedPrecision));
    assert_eq!(relaxed, [false, true, true]);
    assert_eq!(module.check_index(), Ok(()));
}

#[test]
fn only_edits_of_edges_and_blocks_change_the_flow_revision() {
    let names = Names::default();
    let mut module = names.assemble(&shader("", DIAMOND));
    let revision = |module: &Module| module.functions().next().unwrap().flow_revision();
    let before = revision(&module);
    let b = module.def(names.id("b")).unwrap().handle();
    let then = module.find_block(names.id("then")).unwrap().handle();
    let condition = module.find_block(names.id("entry")).unwrap().terminator().operand(0).handle();

    let mut edit = module.edit();
    edit.insert_before(
        b,
        Instruction::value(Op::SNegate, names.id("int"), names.id("new")).ids([names.id("a")]),
    );
    edit.set_operand(condition, names.id("false"));
    assert_eq!(revision(&edit), before);
    assert_eq!(edit.uses(names.id("a")).len(), 3);

    edit.split_block(then, b, names.id("rest"));
    assert_ne!(revision(&edit), before);
    assert_eq!(module.inst(b).block().unwrap().id(), names.id("rest"));
    assert_eq!(module.check_index(), Ok(()));
    assert_eq!(spirv_val(&module), Ok(()));
}

#[test]
fn a_removed_id_is_never_fresh_again() {
    let names = Names::default();
    let mut module = names.assemble(&shader("", DIAMOND));
    let phi = module.def(names.id("phi")).unwrap().handle();
    module.edit().erase(phi);
    assert!(module.def(names.id("phi")).is_none() && !module.is_fresh(names.id("phi")));
    assert_eq!(module.uses(names.id("b")).len(), 0);
    assert_eq!(module.check_index(), Ok(()));
}

#[test]
fn the_index_check_sees_a_second_definition() {
    let names = Names::default();
    let mut module = names.assemble(&shader("", DIAMOND));
    let a = module.def(names.id("a")).unwrap();
    let (handle, copy) = (a.handle(), a.get().clone());
    module.edit().insert_before(handle, copy);
    assert!(module.check_index().unwrap_err().contains("not the only definition"));
}

#[test]
fn a_line_never_lands_between_a_merge_and_its_branch() {
    let names = Names::default();
    let body = "OpLine %file 7 0\nOpBranch %next\n%next = OpLabel\nOpReturn";
    let mut module = names.assemble(&shader("%file = OpString \"a.comp\"", body));
    let (entry, next) = (module.find_block(names.id("entry")).unwrap(), names.id("next"));
    let (entry, branch) = (entry.handle(), entry.terminator().handle());
    module.edit().insert_before(branch, Instruction::selection_merge(next));
    module.edit().set_terminator(entry, Instruction::branch_if(names.id("true"), next, next));
    assert!(names.disassemble(&module).contains("OpLine %file 7 0\nOpSelectionMerge"));
}

#[test]
fn an_unknown_annotation_freezes_the_function_whose_id_it_may_name() {
    for (target, is_frozen) in [("a", true), ("int_3", false)] {
        let names = Names::default();
        let globals =
            format!("OpDecorate %b RelaxedPrecision\nOpDecorate %{target} RelaxedPrecision");
        let mut words = names.assemble(&shader(&globals, DIAMOND)).to_words();
        let known = [3 << 16 | Op::Decorate as u32, names.id(target).get(), 0];
        let at = words.windows(3).position(|inst| inst == known).unwrap();
        words[at] = 3 << 16 | 0xfff0;
        let module = Module::from_words(&words).unwrap();
        assert_eq!(module.functions().next().unwrap().is_opaque(), is_frozen);
    }
}

#[test]
fn an_excerpt_has_what_code_refers_to_and_no_more() {
    let names = crate::testing::Names::default();
    let globals =
        "OpDecorate %k RelaxedPrecision\n%k = OpConstant %int 77\n%spare = OpConstant %int 78";
    let body = "OpReturn\nOpFunctionEnd
        %f = OpFunction %void None %fn\n%top = OpLabel\n%twice = OpIAdd %int %k %k\nOpReturn";
    let module = names.assemble(&crate::testing::shader(globals, body));
    let call = Instruction::value(Op::FunctionCall, names.id("void"), 9000).ids([names.id("f")]);
    let excerpt = module.excerpt_for(&[call]);
    let has = |name| excerpt.def(names.id(name)).is_some();
    assert_eq!(["void", "fn", "int", "k", "f", "twice"].map(has), [true; 6]);
    assert_eq!(["spare", "float", "main"].map(has), [false; 3]);
    assert!(excerpt.has_decoration(names.id("k"), spirv::Decoration::RelaxedPrecision));
    assert_eq!(excerpt.check_index(), Ok(()));
}
