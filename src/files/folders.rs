//! Takes the shaders out of folders as people have them, and says what it leaves.

use super::{Sources, is_text_shader, shader_job};
use crate::{
    failure::{Failure, InFile},
    format,
    ir::Module,
    status::note,
    transform::Donor,
};
use std::{
    collections::BTreeSet,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

fn is_called_spv(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
}

fn starts_like_spirv(path: &Path) -> bool {
    let mut start = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && Module::has_magic(&start)
}

/// The shaders in a folder and below it, by name, and why each other file is skipped. Those that lie
/// beside a shader and share its name, such as its facts and its source, are not mentioned.
fn search(folder: &Path) -> (Vec<PathBuf>, Vec<Failure>) {
    let (mut shaders, mut others, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    let mut walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        match entry {
            Err(error) => skipped.push(Failure::Input(error.to_string())),
            Ok(entry) if entry.file_type().is_dir() => {
                if entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".") {
                    skipped.push(Failure::in_file(entry.path(), "this is a hidden folder"));
                    walk.skip_current_dir();
                }
            }
            // Opening a pipe or a device could block.
            Ok(entry) if !entry.file_type().is_file() => {
                skipped.push(Failure::in_file(entry.path(), "this is no ordinary file"));
            }
            Ok(entry) if is_called_spv(entry.path()) || starts_like_spirv(entry.path()) => {
                shaders.push(entry.into_path());
            }
            Ok(entry) => others.push(entry.into_path()),
        }
    }
    let mut stems: BTreeSet<_> = shaders.iter().map(|shader| shader.with_extension("")).collect();
    let is_beside = |path: &PathBuf, stems: &BTreeSet<PathBuf>| {
        let shorter = std::iter::successors(Some(path.clone()), |it| Some(it.with_extension("")));
        shorter.take(3).any(|stem| stems.contains(&stem))
    };
    let texts: Vec<_> =
        others.extract_if(.., |it| is_text_shader(it) && !is_beside(it, &stems)).collect();
    stems.extend(texts.iter().map(|text| text.with_extension("")));
    shaders.extend(texts);
    let strangers =
        others.iter().filter(|it| !is_beside(it, &stems) && shader_job::shader_of(it).is_none());
    skipped.extend(
        strangers.map(|other| Failure::in_file(other, "this is no SPIR-V binary, WGSL or GLSL")),
    );
    (shaders, skipped)
}

impl Sources {
    /// Loads every shader in some files and folders, and names each file that it skips with the
    /// cause. It fails only if none is left.
    pub fn each_shader<T>(
        &mut self,
        given: &[PathBuf],
        mut load: impl FnMut(&mut Sources, &Path) -> Result<T, Failure>,
    ) -> Result<Vec<T>, Failure> {
        let (mut loaded, mut skipped) = (Vec::new(), Vec::new());
        for root in given {
            let (paths, others) =
                if root.is_dir() { search(root) } else { (vec![root.clone()], vec![]) };
            skipped.extend(others);
            if paths.is_empty() {
                skipped.push(Failure::in_file(
                    root,
                    "the folder has no .spv file, and no WGSL or GLSL",
                ));
            }
            for path in paths {
                let is_at_top =
                    path.parent() == Some(root) && path.extension() == Some("spv".as_ref());
                self.is_extra = path != *root && !is_at_top;
                match load(self, &path) {
                    Ok(shader) => loaded.push(shader),
                    Err(failure) => skipped.push(failure),
                }
            }
        }
        self.is_extra = false;
        let last = if loaded.is_empty() { skipped.pop() } else { None };
        skipped.iter().for_each(|failure| note(format_args!("skipped {}", failure.text())));
        match last {
            None => Ok(loaded),
            Some(failure) if skipped.is_empty() => Err(failure),
            Some(failure) => Err(Failure::Input(format!("{}; no shader is left", failure.text()))),
        }
    }

    /// The modules in a folder, or those that a list names, or one module.
    pub fn donors(&mut self, path: &Path) -> Result<Vec<Donor>, Failure> {
        let paths = self.donor_list(path)?;
        let load = |sources: &mut Sources, donor: &Path| {
            sources.verified(donor).map(|(shader, _)| shader.into_module().into())
        };
        self.each_shader(&paths, load).map_err(|failure| match paths == [path] {
            true => failure,
            false => Failure::in_file(path, format_args!("donor {}", failure.text())),
        })
    }

    fn donor_list(&mut self, list: &Path) -> Result<Vec<PathBuf>, Failure> {
        if list.is_dir() || is_called_spv(list) || is_text_shader(list) {
            return Ok(vec![list.to_owned()]);
        }
        let bytes = self.bytes(list)?;
        let text = format::decode_text(&bytes).in_file(list)?;
        let lines = text
            .split(['\n', '\r'])
            .map(|line| line.trim().trim_matches('"'))
            .filter(|line| !line.is_empty());
        // spirv-fuzz goes by the working directory; people also go by the list's own.
        let find = |line: &str| {
            let beside =
                list.parent().map(|folder| folder.join(line)).filter(|beside| beside.exists());
            beside.filter(|_| !Path::new(line).exists()).unwrap_or_else(|| line.into())
        };
        Ok(lines.map(find).collect())
    }
}
