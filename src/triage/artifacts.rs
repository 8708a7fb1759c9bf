//! Finds the artifacts that the arguments mean, and reads them as Cases.

use super::Report;
use crate::{
    case::{Case, Form, Pinner, Seed},
    compilers::linked,
    execute::Validation,
    failure::{Failure, InFile, Status},
    files::{Loaded, Sources, embedded, is_text_shader, shader_job, stem},
    ir::Module,
    transform::Features,
};
use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The extensions of the files in a folder that are not taken for artifacts. Their contents cannot
/// tell, since any bytes are a Plan.
const COMPANIONS: &[&str] = &[
    "facts",
    "html",
    "json",
    "log",
    "md",
    "spvasm",
    "transformations",
    "transformations_json",
    "txt",
];

/// The files in the order given, and those in folders by name. A report stands for its Case, and
/// the folder that the reports go to is passed over.
pub fn find(given: &[PathBuf], output: &Path) -> Result<Vec<PathBuf>, Failure> {
    let (mut found, output) = (Vec::new(), output.canonicalize().ok());
    for root in given {
        let (count, mut pending) = (found.len(), vec![root.clone()]);
        while let Some(path) = pending.pop() {
            if embedded::read(&path).is_some() || !path.metadata().in_file(&path)?.is_dir() {
                found.push(path);
            } else if let Some(case) = case_file(&path) {
                found.push(case);
            } else if path == *root || path.canonicalize().ok() != output {
                pending.extend(entries(&path).in_file(&path)?.into_iter().rev());
            }
        }
        if found.len() == count {
            return Err(Failure::in_file(root, "the folder has no artifact"));
        }
    }
    Ok(found)
}

/// The Case that a folder stands for, if it is a report's.
pub fn case_file(folder: &Path) -> Option<PathBuf> {
    folder.join("report.json").exists().then(|| folder.join("variant.case"))
}

/// Fails if an artifact is the Case of a report about another compiler than the one that is linked in.
/// The report's command may come from anyone, so the user has to give it.
pub fn require_linked(artifact: &Path) -> Status {
    let Some(folder) = artifact.parent().filter(|_| artifact.ends_with("variant.case")) else {
        return Ok(());
    };
    let Some(report) = Report::in_folder(folder).in_file(folder)? else { return Ok(()) };
    let (linked, finding) = (linked(), &report.bug.finding);
    let advice = match report.compiler_options() {
        Some(options) => format!("Read this option, and add it if you trust it:\n  {options}"),
        None if finding.is_ours() || finding.signature.oracle() == linked.name() => return Ok(()),
        None => format!("Use the binary that has {:?} linked in.", finding.signature.oracle()),
    };
    let cause = format!("its report is about another compiler than {}. {advice}", linked.name());
    Err(Failure::in_file(artifact, cause))
}

/// Whether a file only goes with an artifact. WGSL and GLSL do so if their module lies beside them.
fn is_companion(path: &Path) -> bool {
    let Some(extension) = path.extension().and_then(|it| it.to_str()) else { return false };
    let has_module = |extension: &str| path.with_extension(extension).is_file();
    COMPANIONS.contains(&extension)
        || is_text_shader(path) && (has_module("spv") || has_module(&format!("{extension}.spv")))
}

/// Links to folders are left out, since they can form a circle.
fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        let is_hidden = stem(path).starts_with('.');
        !is_hidden && (path.is_file() && !is_companion(path) || path.is_dir() && !path.is_symlink())
    });
    paths.sort();
    Ok(paths)
}

/// What an artifact may mean. A Plan does not say which fuzz target made it, so it has two Cases: the
/// linked compiler's, and that of the `engine` target.
pub fn read(path: &Path) -> Result<Vec<Case>, Failure> {
    let mut sources = Sources::default();
    let bytes = sources.bytes(path)?;

    if path.extension().is_some_and(|extension| extension == "spv")
        || Module::has_magic(&bytes)
        || is_text_shader(path)
        || shader_job::shader_of(path).is_some()
    {
        let Loaded { shader, facts, source } = sources.shader(path)?;
        Validation::admit(shader.module()).in_file(path)?;
        let inputs = sources.inputs(&shader, path, None)?;
        let seed = Seed { source, ..Seed::new(&stem(path), &shader, facts, &inputs) };
        return Ok(vec![Case { options: embedded::options(path), ..Case::of(Arc::new(seed)) }]);
    }
    match Form::from_bytes(&bytes) {
        Form::Unreadable(error) => Err(Failure::in_file(path, error)),
        Form::Case(case) => Ok(vec![case]),
        Form::Plan(plan) => {
            let pin = |(features, options)| Pinner::new(features, options).pin_plan(&plan).case;
            let linked = linked();
            Ok([(linked.features(), linked.options()), (Features::all(), &[])].map(pin).into())
        }
    }
}
