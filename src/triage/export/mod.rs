//! Writes a report's bug as regression tests, in the formats of other projects' test suites.

mod amber;

use super::Report;
use crate::{
    compilers::snapshot,
    failure::{Status, say},
    files::{Output, Sources, make_folder, shader_job},
    interp::Inputs,
    ir::Module,
    status::note,
};
use std::path::Path;

/// The files of one test, by their paths below the folder of their format; or why there are none.
type Test = Result<Vec<(String, Vec<u8>)>, String>;

/// Writes each test that the bug can be, and says why it cannot be the others.
pub fn export(report: &Report, folder: &Path) -> Status {
    let reduced = report.bug.reduced.as_ref().and_then(|reduced| {
        Some((reduced.module.module()?, Inputs::from_json(&reduced.inputs).ok()?, reduced))
    });
    let reduced = reduced.ok_or("it has no reduced module".to_owned());
    let reduced = || reduced.as_ref().map_err(Clone::clone);
    let script = reduced().and_then(|(module, inputs, reduced)| {
        let (_, listing) = reduced.assembly().unwrap_or_default();
        let script = amber::script(&report.title(), (module, &listing), inputs)?;
        Ok(vec![(format!("{}.amber", report.name), script.into())])
    });
    let job = reduced().and_then(|(module, inputs, _)| gfauto(&report.name, module, inputs));
    let is_naga = report.bug.finding.signature.oracle() == "naga";
    let snapshot = is_naga.then(|| ("naga", naga(report)));
    for (format, test) in snapshot.into_iter().chain([("amber", script), ("gfauto", job)]) {
        match test {
            Ok(files) => write(&folder.join(format), files)?,
            Err(why) => note(format_args!("note: no {format} test for {}: {why}", report.name)),
        }
    }
    Ok(())
}

fn write(folder: &Path, files: Vec<(String, Vec<u8>)>) -> Status {
    let (mut output, mut paths) = (Output::default(), Vec::new());
    for (name, contents) in files {
        let path = folder.join(name);
        path.parent().map(make_folder).transpose()?;
        paths.push(path.display().to_string());
        output = output.with(path, contents);
    }
    output.write(&Sources::default()).map(|()| say(format_args!("wrote {}", paths.join(" and "))))
}

/// An input and its settings, placed as they are in naga's `tests/in`.
fn naga(report: &Report) -> Test {
    let reproducer = report.reproducer().ok_or("it has no reproducer")?;
    let (folder, extension, comment) = match reproducer.name.rsplit('.').next() {
        Some("wgsl") => ("wgsl", "wgsl", "//"),
        Some("spv") | None => ("spv", "spvasm", ";"),
        Some(stage) => ("glsl", stage, "//"),
    };
    let stem = format!("{folder}/{}", report.name.trim_start_matches("naga_").replace('_', "-"));
    let title = report.title().replace(char::is_control, " ");
    // GLSL has its version in the first line.
    let input = format!("{}\n\n{comment} {title}\n", reproducer.text.trim_end());
    let settings = snapshot(report.shown());
    Ok(vec![
        (format!("{stem}.{extension}"), input.into()),
        (format!("{stem}.toml"), settings.into()),
    ])
}

fn gfauto(name: &str, module: &Module, inputs: &Inputs) -> Test {
    let (stage, module, json) = shader_job::write(module, inputs)?;
    Ok(vec![
        (format!("{name}/shader.json"), json.into()),
        (format!("{name}/shader.{stage}.spv"), module.to_bytes()),
    ])
}
