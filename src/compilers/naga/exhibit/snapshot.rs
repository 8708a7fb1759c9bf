//! The settings of an input among naga's snapshot tests.

use super::Writer;
use crate::{check::Finding, compilers::naga::options::Settings};
use naga::proc::BoundsCheckPolicies;

/// The text of the `.toml` file that goes beside the input.
pub fn snapshot(finding: &Finding) -> String {
    let (signature, settings) = (finding.signature.to_string(), Settings(&finding.options));
    let is_its = |writer: &Writer| signature.starts_with(&format!("naga/{}-", writer.name()));
    let is_front =
        ["/spv-in:", "/glsl-in:", "/wgsl-front:"].iter().any(|it| signature.contains(it));
    let writer = Writer::ALL.into_iter().find(is_its).filter(|_| !is_front).unwrap_or(Writer::Wgsl);
    let target = ["SPIRV", "GLSL", "HLSL", "METAL", "WGSL"][writer as usize];
    let mut lines = vec![format!("targets = \"{target}\"")];
    let BoundsCheckPolicies { index, buffer, image_load, binding_array } = settings.bounds();
    if writer != Writer::Wgsl {
        lines.push(format!(
            "\n[bounds_check_policies]\nindex = \"{index:?}\"\nbuffer = \"{buffer:?}\"\n\
             image_load = \"{image_load:?}\"\nbinding_array = \"{binding_array:?}\""
        ));
    }
    let pair = |(major, minor)| format!("[{major}, {minor}]");
    let version = settings.get(writer.option());
    lines.extend(match writer {
        Writer::Spv => {
            settings.version(writer.option()).map(|it| format!("\n[spv]\nversion = {}", pair(it)))
        }
        Writer::Msl => settings.version(writer.option()).map(|it| {
            format!("\n[msl]\nlang_version = {}\nfake_missing_bindings = true", pair(it))
        }),
        Writer::Hlsl => Some(format!(
            "\n[hlsl]\nshader_model = \"V{}\"\nfake_missing_bindings = true",
            version.replace('.', "_")
        )),
        Writer::Glsl => Some(match version.strip_suffix("es") {
            Some(number) => {
                format!("\n[glsl]\nversion.Embedded = {{ version = {number}, is_webgl = false }}")
            }
            None => format!("\n[glsl]\nversion.Desktop = {version}"),
        }),
        Writer::Wgsl => None,
    });
    lines.join("\n") + "\n"
}
