//! What tests share: assembly text with named ids, spirv-val, and the test data.

use crate::{
    facts::Facts,
    format,
    ir::{Id, Module, Version},
    transform::Shader,
};
use std::{
    cell::RefCell,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

/// Runs one of the tools that `scripts/tools` installs. A missing tool fails the test.
pub fn tool(name: &str, args: &[&str], input: &[u8]) -> Output {
    let mut command = Command::new(name);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .unwrap_or_else(|e| panic!("cannot run {name} ({e}); run the tests with scripts/test"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

/// spirv-val's verdict for the module's Vulkan environment.
pub fn spirv_val(module: &Module) -> Result<(), String> {
    spirv_val_with(module, &[])
}

/// [`spirv_val`] with more options.
pub fn spirv_val_with(module: &Module, options: &[&str]) -> Result<(), String> {
    // Vulkan 1.0 lacks the relaxed block layout that compilers assume.
    let env = module.version().max(Version::V1_1).vulkan_env();
    let bytes = module.to_le_bytes();
    let output = tool(
        "spirv-val",
        &[options, &["--allow-localsizeid", "--target-env", env, "-"]].concat(),
        &bytes,
    );
    let said = [output.stdout, output.stderr].concat();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&said).into_owned()) }
}

/// The ids behind the names in assembly text. A name gets its id when it is first met, so one
/// `Names` serves a module, the fresh ids of a transformation, and the module expected after it.
#[derive(Default)]
pub struct Names(RefCell<Vec<String>>);

impl Names {
    /// The id of a name, given without `%`.
    pub fn id(&self, name: &str) -> Id {
        let mut names = self.0.borrow_mut();
        let position = names.iter().position(|known| known == name).unwrap_or_else(|| {
            names.push(name.to_owned());
            names.len() - 1
        });
        Id::from(position as u32 + 1)
    }

    /// Rewrites each `%word` in a text.
    fn rewrite(text: &str, map: impl Fn(&str) -> String) -> String {
        let mut pieces = text.split('%');
        let mut out = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(piece.len());
            out += &format!("%{}{}", map(&piece[..end]), &piece[end..]);
        }
        out
    }

    /// Assembles text, which need not be valid. A line `; spv1.4` sets the version, else 1.3.
    pub fn assemble_bytes(&self, text: &str) -> Vec<u8> {
        let version =
            text.lines().find_map(|line| line.trim().strip_prefix("; spv1.")).unwrap_or("3");
        let env = format!("spv1.{version}");
        let numbered = Self::rewrite(text, |name| self.id(name).get().to_string());
        let args = ["--preserve-numeric-ids", "--target-env", &env, "-o", "-", "-"];
        let output = tool("spirv-as", &args, numbered.as_bytes());
        assert!(output.status.success(), "{}\n{text}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// [`Names::assemble_bytes`], read as a module.
    pub fn assemble(&self, text: &str) -> Module {
        Module::from_bytes(&self.assemble_bytes(text)).unwrap_or_else(|e| panic!("{e}\n{text}"))
    }

    /// The disassembly with these names, one trimmed line for each instruction.
    pub fn disassemble(&self, module: &Module) -> String {
        let args = ["--raw-id", "--no-header", "--no-indent", "-"];
        let output = tool("spirv-dis", &args, &module.to_bytes());
        assert!(output.status.success(), "{}\n{module:?}", String::from_utf8_lossy(&output.stderr));
        self.named(&String::from_utf8_lossy(&output.stdout))
    }

    /// A text with each numeric id replaced by its name.
    pub fn named(&self, text: &str) -> String {
        let names = self.0.borrow();
        let name = |number: &str| names.get(number.parse::<usize>().ok()?.checked_sub(1)?).cloned();
        Self::rewrite(text, |number| name(number).unwrap_or_else(|| number.to_owned()))
    }
}

/// The text of a compute shader with common declarations, then `globals`, then a `%main` whose
/// first block `%entry` starts with `body`.
///
/// It declares `%void`, `%fn`, `%bool`, `%int`, `%uint`, `%float`, `%ivec2`, `%vec2`, `%true`,
/// `%false`, `%int_0` to `%int_3`, `%uint_0`, `%uint_1`, `%float_0`, `%float_1` and `%ptr_int`
/// (Function). It has one storage buffer `%data` (set 0, binding 0) of eight ints, whose elements
/// are reached as `OpAccessChain %ptr_word %data %int_0 INDEX`.
///
/// Lines of `globals` that belong to an earlier section go there. An `OpEntryPoint` among them
/// replaces the default one and its execution mode. `body` may end `%main` and start other
/// functions; the last `OpFunctionEnd` is added.
pub fn shader(globals: &str, body: &str) -> String {
    let sections: [&[&str]; 8] = [
        &["OpCapability"],
        &["OpExtension"],
        &["OpExtInstImport"],
        &["OpEntryPoint"],
        &["OpExecutionMode"],
        &["OpString", "OpSource"],
        &["OpName", "OpMemberName"],
        &["OpDecorat", "OpMemberDecorate", "OpGroupDecorate"],
    ];
    let mut parts = vec![String::new(); sections.len() + 1];
    for line in globals.lines() {
        let section = sections.iter().position(|ops| ops.iter().any(|op| line.contains(op)));
        parts[section.unwrap_or(sections.len())] += &format!("{}\n", line.trim());
    }
    if parts[3].is_empty() {
        let lists_globals =
            ["4", "5", "6"].iter().any(|minor| globals.contains(&format!("; spv1.{minor}")));
        let interface = if lists_globals { " %data" } else { "" };
        parts[3] = format!("OpEntryPoint GLCompute %main \"main\"{interface}\n");
        if !parts[4].contains("LocalSize") {
            parts[4] += "OpExecutionMode %main LocalSize 1 1 1\n";
        }
    }
    let (imports, annotations, globals) = (parts[..3].concat(), parts[3..8].concat(), &parts[8]);
    format!(
        "OpCapability Shader
         {imports}OpMemoryModel Logical GLSL450
         {annotations}OpDecorate %words ArrayStride 4
         OpDecorate %Data Block
         OpMemberDecorate %Data 0 Offset 0
         OpDecorate %data DescriptorSet 0
         OpDecorate %data Binding 0
         %void = OpTypeVoid
         %fn = OpTypeFunction %void
         %bool = OpTypeBool
         %int = OpTypeInt 32 1
         %uint = OpTypeInt 32 0
         %float = OpTypeFloat 32
         %ivec2 = OpTypeVector %int 2
         %vec2 = OpTypeVector %float 2
         %true = OpConstantTrue %bool
         %false = OpConstantFalse %bool
         %int_0 = OpConstant %int 0
         %int_1 = OpConstant %int 1
         %int_2 = OpConstant %int 2
         %int_3 = OpConstant %int 3
         %uint_0 = OpConstant %uint 0
         %uint_1 = OpConstant %uint 1
         %uint_8 = OpConstant %uint 8
         %float_0 = OpConstant %float 0
         %float_1 = OpConstant %float 1
         %ptr_int = OpTypePointer Function %int
         %words = OpTypeArray %int %uint_8
         %Data = OpTypeStruct %words
         %ptr_Data = OpTypePointer StorageBuffer %Data
         %ptr_word = OpTypePointer StorageBuffer %int
         %data = OpVariable %ptr_Data StorageBuffer
         {globals}%main = OpFunction %void None %fn
         %entry = OpLabel
         {body}
         OpFunctionEnd"
    )
}

/// A path below the root of the repository.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The files with an extension in a folder of the repository, sorted. There must be some.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut found: Vec<_> =
        all.filter(|file| file.extension().is_some_and(|e| e == extension)).collect();
    assert!(!found.is_empty(), "no .{extension} file in {folder}");
    found.sort();
    found
}

/// Reads a module from a file.
pub fn read_module(file: &Path) -> Module {
    Module::from_bytes(&fs::read(file).unwrap())
        .unwrap_or_else(|e| panic!("{}: {e}", file.display()))
}

/// Reads a valid module from a file, with the facts beside it.
pub fn read_shader(file: &Path) -> Shader {
    let shader = Shader::new(read_module(file), Default::default())
        .unwrap_or_else(|e| panic!("{}: {e}", file.display()));
    let messages =
        format::read_facts(&fs::read(file.with_extension("facts")).unwrap_or_default()).unwrap();
    let facts = Facts::from_messages(shader.module(), &messages).unwrap();
    shader.with_facts(facts)
}
