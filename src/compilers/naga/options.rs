//! The options that wgpu sets, as a table, and what they mean to naga.

use crate::{
    case::{OptionSpec, Options},
    check::Guard,
    wgsl::{Kind, Spelling},
};
use naga::{
    back::{glsl, hlsl::ShaderModel},
    proc::{BoundsCheckPolicies, BoundsCheckPolicy},
};
use std::sync::LazyLock;

const ON: &[&str] = &["on", "off"];
const OFF: &[&str] = &["off", "on"];
const RESTRICT: &[&str] = &["restrict", "zero", "unchecked"];
const UNCHECKED: &[&str] = &["unchecked", "restrict", "zero"];

macro_rules! options {
    ($($(#[$doc:meta])* $constant:ident = $name:literal, $values:expr, $percent:literal;)*) => {
        $($(#[$doc])* pub const $constant: &OptionSpec = &OptionSpec::new($name, $values, $percent);)*
        const OWN: &[&OptionSpec] = &[FRONT, $($constant),*];
    };
}

/// The front end that feeds every writer.
pub const FRONT: &OptionSpec = &OptionSpec {
    picks_stages: true,
    ..OptionSpec::new("front", &["spv", "wgsl", "wgsl", "wgsl", "glsl"], 70)
};

options! {
    /// Given to `process_overrides` and to each writer, as wgpu does.
    ENTRY = "entry", &["all", "first", "last"], 40;
    /// Whether the WGSL writer gets the module before its overrides are resolved.
    OVERRIDES = "overrides", &["resolved", "unresolved"], 25;
    COMPACT = "compact", OFF, 30;
    BINDINGS = "bindings", &["packed", "reversed"], 30;
    /// The policy for indices into buffers and into anything else.
    BOUNDS = "bounds", &["restrict", "zero", "zero", "unchecked"], 45;
    /// A policy of their own for buffers.
    BUFFER_BOUNDS = "bounds.buffer", &["same", "restrict", "zero", "unchecked"], 10;
    IMAGE_BOUNDS = "bounds.image", UNCHECKED, 50;
    BINDING_ARRAY_BOUNDS = "bounds.binding-array", RESTRICT, 30;
    LOOP_BOUNDING = "loop-bounding", ON, 30;
    DIVISION_CHECKS = "division-checks", ON, 25;
    ZEROING = "zeroing", &["polyfill", "native", "off"], 30;
    /// Whether a vertex gets a point size.
    POINT_SIZE = "point-size", OFF, 20;
    SPV_VERSION = "spv.version", &["source", "1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"], 40;
    SPV_DEBUG = "spv.debug", OFF, 25;
    /// Flips a position and clamps a depth, so that the results of those stages are not compared.
    SPV_ADJUST = "spv.adjust", OFF, 8;
    GLSL_VERSION = "glsl.version", &["450", "300es", "310es", "310es", "320es", "320es", "330", "400", "410", "420", "430", "440", "460"], 45;
    GLSL_DRAW_PARAMETERS = "glsl.draw-parameters", OFF, 20;
    HLSL_MODEL = "hlsl.model", &["6.7", "5.1", "5.1", "6.0", "6.1", "6.2", "6.3", "6.4", "6.5", "6.6", "6.8", "6.9"], 40;
    MSL_VERSION = "msl.version", &["3.1", "1.2", "2.0", "2.1", "2.2", "2.3", "2.4", "3.0", "3.2", "4.0"], 35;
    MSL_VERTEX_PULLING = "msl.vertex-pulling", OFF, 40;
    WGSL_EXPLICIT_TYPES = "wgsl-out.explicit-types", OFF, 25;
    /// Decides the choices of the spellings that are on.
    SPELLING_SEED = "wgsl.seed", &[], 100;
}

pub static ALL: LazyLock<Vec<OptionSpec>> = LazyLock::new(|| {
    // Loops and compound assignments take their forms only where values are nested, and little reaches
    // the constant evaluator without folding.
    let percent = |kind| if matches!(kind, Kind::Nesting | Kind::Folding) { 80 } else { 50 };
    let spellings = Kind::ALL.iter().map(|&(kind, name)| OptionSpec::new(name, OFF, percent(kind)));
    OWN.iter().map(|spec| **spec).chain(spellings).collect()
});

#[derive(Clone, Copy)]
pub struct Settings<'a>(pub &'a Options);

impl<'a> Settings<'a> {
    pub fn get(self, spec: &OptionSpec) -> &'a str {
        self.0.value(spec)
    }

    pub fn is_on(self, spec: &OptionSpec) -> bool {
        self.get(spec) == "on"
    }

    /// A version such as `1.3`.
    pub fn version(self, spec: &OptionSpec) -> Option<(u8, u8)> {
        let (major, minor) = self.get(spec).split_once('.')?;
        major.parse().ok().zip(minor.parse().ok())
    }

    pub fn glsl_version(self) -> glsl::Version {
        let name = self.get(GLSL_VERSION);
        let number = name.trim_end_matches("es").parse().unwrap_or(450);
        if name.ends_with("es") {
            glsl::Version::new_gles(number)
        } else {
            glsl::Version::Desktop(number)
        }
    }

    pub fn shader_model(self) -> ShaderModel {
        use ShaderModel::*;
        match self.version(HLSL_MODEL) {
            Some((6, minor)) => [V6_0, V6_1, V6_2, V6_3, V6_4, V6_5, V6_6, V6_7, V6_8, V6_9]
                [usize::from(minor) % 10],
            _ => V5_1,
        }
    }

    pub fn zeroes_workgroups(self) -> bool {
        self.get(ZEROING) != "off"
    }

    pub fn spelling(self) -> Spelling {
        let chosen = Kind::ALL.iter().filter(|(_, name)| self.0.get(name) == Some("on"));
        Spelling::new(self.get(SPELLING_SEED).parse().unwrap_or(0), chosen.map(|&(kind, _)| kind))
    }

    pub fn bounds(self) -> BoundsCheckPolicies {
        let policy = |spec| match self.get(spec) {
            "restrict" => Some(BoundsCheckPolicy::Restrict),
            "zero" => Some(BoundsCheckPolicy::ReadZeroSkipWrite),
            "unchecked" => Some(BoundsCheckPolicy::Unchecked),
            _ => None,
        };
        let index = policy(BOUNDS).unwrap_or_default();
        BoundsCheckPolicies {
            index,
            buffer: policy(BUFFER_BOUNDS).unwrap_or(index),
            image_load: policy(IMAGE_BOUNDS).unwrap_or_default(),
            binding_array: policy(BINDING_ARRAY_BOUNDS).unwrap_or_default(),
        }
    }

    /// What the SPIR-V and MSL writers promise for every index in a module.
    pub fn guard(self, module: &naga::Module) -> Option<Guard> {
        let BoundsCheckPolicies { index, buffer, binding_array, .. } = self.bounds();
        let has_binding_array = module
            .types
            .iter()
            .any(|(_, ty)| matches!(ty.inner, naga::TypeInner::BindingArray { .. }));
        match [index, buffer, if has_binding_array { binding_array } else { index }] {
            all if all.contains(&BoundsCheckPolicy::Unchecked) => None,
            all if all.contains(&BoundsCheckPolicy::Restrict) => Some(Guard::Restrict),
            _ => Some(Guard::ReadZero),
        }
    }
}
