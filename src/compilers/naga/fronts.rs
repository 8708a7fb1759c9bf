//! naga's three front ends.

use super::{
    errors::{self, rejection},
    options::{ENTRY, Settings},
};
use crate::{
    case::{Source, SourceKind},
    check::{Job, Rejection, Stages},
    execute::{Language, Translation, cross, helpers::Helper},
    ir::{EntryPoint, Module},
    wgsl,
};
use naga::ShaderStage;
use spirv::{ExecutionModel, Op, StorageClass};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Front {
    Spv,
    Wgsl,
    Glsl,
}

/// What a front end has been given, and has made of it.
#[derive(Default)]
pub struct Reading {
    pub module: Option<naga::Module>,
    /// None for SPIR-V.
    pub text: Option<(Language, String)>,
}

impl Front {
    pub const ALL: [Front; 3] = [Front::Spv, Front::Wgsl, Front::Glsl];

    /// Its value of the option `front`.
    pub fn name(self) -> &'static str {
        ["spv", "wgsl", "glsl"][self as usize]
    }

    pub fn of(source: &Source) -> Front {
        if source.kind == SourceKind::Glsl { Front::Glsl } else { Front::Wgsl }
    }

    /// Runs its stages on the module, or on a text that is made from that.
    pub fn read(self, stages: &mut Stages<'_>, settings: Settings<'_>) -> Reading {
        let Job { module, inputs, .. } = stages.job;
        let text = match self {
            Front::Spv => {
                let bytes = module.to_le_bytes();
                return Reading {
                    module: stages.run("spv-in", || read_spirv(module, &bytes)),
                    text: None,
                };
            }
            _ if inputs.maintenance8 && has_smod(module) => None,
            Front::Wgsl => stages.prepare("wgsl-print", || {
                wgsl::print(module, inputs, settings.spelling()).map_err(|why| why.to_string())
            }),
            Front::Glsl if !Helper::Cross.is_chosen() || !Helper::Glslang.is_chosen() => None,
            Front::Glsl => stages.prepare("glsl-cross", || {
                let mut entries = module.entry_points();
                let entry =
                    if settings.get(ENTRY) == "last" { entries.last() } else { entries.next() };
                let entry = entry.ok_or("the module has no entry point")?;
                cross::translate(module, entry, Language::Glsl)
            }),
        };
        text.map_or_else(Reading::default, |text| self.read_text(stages, settings, text))
    }

    /// Runs its stages on the file that the module was made from.
    pub fn read_file(stages: &mut Stages<'_>, settings: Settings<'_>, source: &Source) -> Reading {
        let front = Front::of(source);
        let text = stages.prepare(&format!("{}-file", front.name()), || Ok(source.text.clone()));
        text.map_or_else(Reading::default, |text| front.read_text(stages, settings, text))
    }

    fn read_text(self, stages: &mut Stages<'_>, settings: Settings<'_>, text: String) -> Reading {
        let language = if self == Front::Wgsl { Language::Wgsl } else { Language::Glsl };
        stages.keep(language, &text);
        let module = if self == Front::Wgsl {
            stages.run("wgsl-front", || read_wgsl(&text))
        } else {
            let mut entries = stages.job.module.entry_points();
            let entry = if settings.get(ENTRY) == "last" { entries.last() } else { entries.next() };
            stages.branch.entry = entry;
            stages.run("glsl-in", || read_glsl(&text, entry))
        };
        Reading { module, text: Some((language, text)) }
    }
}

impl Reading {
    /// Puts each failure from the check of a number on to a real compiler for the text that was read.
    pub fn review(text: Option<(Language, String)>, stages: &mut Stages<'_>, first: usize) {
        let entry = stages.branch.entry.or(stages.job.module.entry_points().next());
        let Some(((language, text), entry)) = text.zip(entry) else { return };
        let translation = Translation::declared(language, &text, entry);
        stages.review(first, |stages, kind, finding| match language {
            Language::Wgsl => stages.on_wgsl_input(&translation, kind, finding),
            _ => stages.on_glsl_input(&translation, kind, finding),
        });
    }
}

/// WGSL and GLSL get `%` for it, which is the same only if no operand is negative.
pub fn has_smod(module: &Module) -> bool {
    module.insts_of(Op::SMod).next().is_some()
}

pub fn read_spirv(source: &Module, bytes: &[u8]) -> Result<naga::Module, Rejection> {
    use naga::front::spv::{Error, Options, parse_u8_slice};
    let options = Options { adjust_coordinate_space: false, ..Options::default() };
    parse_u8_slice(bytes, &options).map_err(|error| match error {
        // This is how naga says that it has no combined image-samplers.
        Error::InvalidId(_) if has_combined_sampler(source) => {
            Rejection::Unsupported("combined image-sampler".into())
        }
        _ => rejection(&error),
    })
}

fn has_combined_sampler(source: &Module) -> bool {
    let pointers = source.globals().filter_map(|global| global.as_type());
    pointers.filter(|ty| ty.storage_class() == Some(StorageClass::UniformConstant)).any(|pointer| {
        std::iter::successors(pointer.pointee(), |ty| ty.element())
            .any(|ty| ty.def().op() == Op::TypeSampledImage)
    })
}

/// naga has the functions of this extension, and refuses the directive that asks for them.
pub fn without_subgroup_directive(text: &str) -> String {
    text.replace("enable subgroups;", "")
}

pub fn read_wgsl(text: &str) -> Result<naga::Module, Rejection> {
    let text = without_subgroup_directive(text);
    naga::front::wgsl::parse_str(&text)
        .map_err(|error| errors::in_wgsl("naga rejects valid WGSL", &error, &text))
}

fn read_glsl(text: &str, entry: Option<EntryPoint<'_>>) -> Result<naga::Module, Rejection> {
    let stage = match entry.and_then(EntryPoint::model) {
        Some(ExecutionModel::GLCompute) => ShaderStage::Compute,
        Some(ExecutionModel::Vertex) => ShaderStage::Vertex,
        Some(ExecutionModel::Fragment) => ShaderStage::Fragment,
        _ => return Err(Rejection::Unsupported("a stage that GLSL input lacks".into())),
    };
    let mut module = naga::front::glsl::Frontend::default()
        .parse(&stage.into(), text)
        .map_err(|errors| errors::in_glsl(&errors, text))?;
    // In GLSL every entry point is called `main`.
    for (own, entry) in module.entry_points.iter_mut().zip(entry) {
        own.name = entry.name();
    }
    Ok(module)
}
