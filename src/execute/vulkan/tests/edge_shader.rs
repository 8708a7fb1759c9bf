//! Writes one shader that applies many instructions to many operands.
//!
//! Each scalar takes 64 bits in a buffer: operands at binding 0, results at binding 1. A case is
//! one run through all the rows, so both buffers hold one case after another. A float result
//! is stored as a float, through a variable for its width, so that it keeps its range.

use crate::{ir::Module, testing};

/// A type, written as `b`, `i8`, `f32x3` (a vector), `f32x3x2` (two such columns) or `u8_u8` (a struct).
#[derive(Clone, Copy)]
pub struct Ty<'a>(pub &'a str);

impl<'a> Ty<'a> {
    fn parts(self) -> Vec<Ty<'a>> {
        match (self.0.split_once('_'), self.0.rsplit_once('x')) {
            (Some((first, second)), _) => vec![Ty(first), Ty(second)],
            (_, Some((part, count))) => vec![Ty(part); count.parse().unwrap()],
            _ => Vec::new(),
        }
    }

    pub fn scalars(self) -> Vec<Ty<'a>> {
        let parts = self.parts();
        if parts.is_empty() {
            vec![self]
        } else {
            parts.into_iter().flat_map(Ty::scalars).collect()
        }
    }

    pub fn is_float(self) -> bool {
        self.0.starts_with('f')
    }

    pub fn width(self) -> u32 {
        self.0[1..].parse().unwrap_or(1)
    }
}

/// An instruction, written as `IAdd i8 i8 i8`: the result's type comes first. A name that starts
/// with a dot is from GLSL.std.450, and a word that starts with a capital is a literal.
pub struct Row<'a> {
    pub text: &'a str,
    pub name: &'a str,
    pub result: Ty<'a>,
    operands: Vec<&'a str>,
}

impl<'a> Row<'a> {
    pub fn new(text: &'a str) -> Row<'a> {
        let mut words = text.split(' ');
        let (name, result) = (words.next().unwrap(), Ty(words.next().unwrap()));
        Row { text, name, result, operands: words.collect() }
    }

    pub fn operand_scalars(&self) -> Vec<Ty<'a>> {
        let types = self.operands.iter().filter(|word| !word.starts_with(char::is_uppercase));
        types.flat_map(|ty| Ty(ty).scalars()).collect()
    }
}

#[derive(Default)]
struct Writer {
    declared: Vec<String>,
    globals: String,
    body: String,
    ids: u32,
    /// The scalars of a case so far, in each buffer.
    used: [u32; 2],
}

impl Writer {
    fn ty(&mut self, ty: Ty<'_>) -> String {
        let name = format!("%{}", ty.0);
        if !self.declared.contains(&name) {
            let parts: Vec<_> = ty.parts().into_iter().map(|part| self.ty(part)).collect();
            let declaration = match (ty.0.matches('x').count(), &ty.0[..1]) {
                _ if ty.0.contains('_') => format!("Struct {}", parts.join(" ")),
                (0, "b") => "Bool".into(),
                (0, "f") => format!("Float {}", ty.width()),
                (0, sign) => format!("Int {} {}", ty.width(), u8::from(sign == "i")),
                (1, _) => format!("Vector {} {}", parts[0], parts.len()),
                _ => format!("Matrix {} {}", parts[0], parts.len()),
            };
            self.globals += &format!("{name} = OpType{declaration}\n");
            self.declared.push(name.clone());
        }
        name
    }

    fn emit(&mut self, op: &str, ty: Ty<'_>, operands: &str) -> String {
        self.ids += 1;
        let (id, ty) = (format!("%v{}", self.ids), self.ty(ty));
        self.body += &format!("{id} = Op{op} {ty} {operands}\n");
        id
    }

    /// A pointer to the case's next scalar in a buffer, as one of a type.
    fn next(&mut self, buffer: usize, ty: &str) -> String {
        let name = format!("{buffer}_{}", self.used[buffer]);
        self.globals += &format!("%at{name} = OpConstant %u32 {}\n", self.used[buffer]);
        self.body += &format!(
            "%p{name} = OpAccessChain %to_{ty} %buffer{buffer}{ty} %zero %case %at{name}\n"
        );
        self.used[buffer] += 1;
        format!("%p{name}")
    }

    fn convert(&mut self, op: &str, from: &str, to: &str, value: String) -> String {
        if from == to { value } else { self.emit(op, Ty(to), &value) }
    }

    fn load(&mut self, ty: Ty<'_>) -> String {
        let parts: Vec<_> = ty.parts().into_iter().map(|part| self.load(part)).collect();
        if !parts.is_empty() {
            return self.emit("CompositeConstruct", ty, &parts.join(" "));
        }
        let (pointer, bits) = (self.next(0, "u64"), format!("u{}", ty.width()));
        let wide = self.emit("Load", Ty("u64"), &pointer);
        if ty.0 == "b" {
            return self.emit("IEqual", ty, &format!("{wide} %yes"));
        }
        let narrow = self.convert("UConvert", "u64", &bits, wide);
        self.convert("Bitcast", &bits, ty.0, narrow)
    }

    fn store(&mut self, ty: Ty<'_>, value: String) {
        for (index, part) in ty.parts().into_iter().enumerate() {
            let part_value = self.emit("CompositeExtract", part, &format!("{value} {index}"));
            self.store(part, part_value);
        }
        let bits = format!("u{}", ty.width());
        let wide = match ty.0 {
            _ if !ty.parts().is_empty() => return,
            "b" => self.emit("Select", Ty("u64"), &format!("{value} %yes %no")),
            _ if ty.is_float() => value,
            name => {
                let narrow = self.convert("Bitcast", name, &bits, value);
                self.convert("UConvert", &bits, "u64", narrow)
            }
        };
        let pointer = self.next(1, if ty.is_float() { ty.0 } else { "u64" });
        self.body += &format!("OpStore {pointer} {wide}\n");
    }
}

/// A shader whose workgroups each run one case.
pub fn assemble(rows: &[Row<'_>]) -> Module {
    let mut w = Writer::default();
    ["u32x3", "u64", "f16", "f32", "f64"].into_iter().for_each(|ty| drop(w.ty(Ty(ty))));
    for row in rows {
        let operand = |word: &&str| match word.starts_with(char::is_uppercase) {
            true => word.to_string(),
            false => w.load(Ty(word)),
        };
        let operands = row.operands.iter().map(operand).collect::<Vec<_>>().join(" ");
        let result = match row.name.strip_prefix('.') {
            Some(name) => w.emit("ExtInst", row.result, &format!("%glsl {name} {operands}")),
            None => w.emit(row.name, row.result, &operands),
        };
        w.store(row.result, result);
    }
    let (mut decorations, mut buffers) = (String::new(), String::new());
    let mut names = String::new();
    for (binding, ty) in [(0, "u64"), (1, "u64"), (1, "f16"), (1, "f32"), (1, "f64")] {
        let (n, scalars) = (format!("{binding}{ty}"), w.used[binding]);
        decorations += &format!(
            "OpDecorate %Case{n} ArrayStride 8\nOpDecorate %Cases{n} ArrayStride {}
             OpDecorate %Block{n} Block\nOpMemberDecorate %Block{n} 0 Offset 0
             OpDecorate %buffer{n} DescriptorSet 0\nOpDecorate %buffer{n} Binding {binding}\n",
            8 * scalars
        );
        buffers += &format!(
            "%length{n} = OpConstant %u32 {scalars}\n%Case{n} = OpTypeArray %{ty} %length{n}
             %Cases{n} = OpTypeRuntimeArray %Case{n}\n%Block{n} = OpTypeStruct %Cases{n}
             %Buffer{n} = OpTypePointer StorageBuffer %Block{n}
             %buffer{n} = OpVariable %Buffer{n} StorageBuffer\n"
        );
        if binding == 1 {
            buffers += &format!("%to_{ty} = OpTypePointer StorageBuffer %{ty}\n");
        }
        names += &format!(" %buffer{n}");
    }
    let capabilities = "Shader Int8 Int16 Int64 Float16 Float64 DotProduct DotProductInputAll \
                        DotProductInput4x8Bit DotProductInput4x8BitPacked StorageBuffer16BitAccess";
    let capabilities: String =
        capabilities.split(' ').map(|c| format!("OpCapability {c}\n")).collect();
    let Writer { globals, body, .. } = w;
    let text = format!(
        "{capabilities}%glsl = OpExtInstImport \"GLSL.std.450\"
         OpMemoryModel Logical GLSL450
         OpEntryPoint GLCompute %main \"main\" %group{names}
         OpExecutionMode %main LocalSize 1 1 1
         OpDecorate %group BuiltIn WorkgroupId
         OpDecorate %buffer0u64 NonWritable
         {decorations}{globals}{buffers}%Group = OpTypePointer Input %u32x3
         %group = OpVariable %Group Input
         %zero = OpConstant %u32 0
         %no = OpConstant %u64 0
         %yes = OpConstant %u64 1
         %void = OpTypeVoid
         %fn = OpTypeFunction %void
         %main = OpFunction %void None %fn
         %entry = OpLabel
         %id = OpLoad %u32x3 %group
         %case = OpCompositeExtract %u32 %id 0
         {body}OpReturn
         OpFunctionEnd"
    );
    let output =
        testing::tool("spirv-as", &["--target-env", "spv1.6", "-o", "-", "-"], text.as_bytes());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let module = Module::from_bytes(&output.stdout).unwrap();
    testing::spirv_val_with(&module, &["--allow-vulkan-32-bit-bitwise"]).unwrap();
    module
}
