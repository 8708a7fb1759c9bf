//! Reads the files that a command is given, and remembers them so that none is overwritten.

use super::{
    embedded,
    failure::{Failure, InFile},
};
use crate::{
    facts::Facts,
    format::{
        self,
        proto::{Fact, Message},
    },
    interp::{self, Inputs},
    ir::Module,
    oracle::KnownList,
    transform::{Donor, Shader},
    verify,
};
use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

/// No file is read beyond this, so that a device or a wrong file is refused quickly.
const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(clap::Args, Clone, Copy, Default)]
#[command(next_help_heading = "Validator options")]
pub struct ValidatorArgs {
    /// Accept what DXC emits before its legalisation
    #[arg(long)]
    before_hlsl_legalization: bool,
    /// Let variables hold pointers, and functions take and return any
    #[arg(long)]
    relax_logical_pointer: bool,
    /// Let a struct be stored to another of the same layout
    #[arg(long)]
    relax_struct_store: bool,
    /// Accepted for spirv-fuzz's sake: block layouts are neither checked nor changed
    #[arg(long)]
    relax_block_layout: bool,
    /// Accepted for the same reason
    #[arg(long)]
    scalar_block_layout: bool,
    /// Accepted for the same reason
    #[arg(long)]
    skip_block_layout: bool,
}

impl ValidatorArgs {
    pub fn options(self) -> verify::Options {
        let ValidatorArgs {
            before_hlsl_legalization,
            relax_logical_pointer,
            relax_struct_store,
            ..
        } = self;
        verify::Options { before_hlsl_legalization, relax_logical_pointer, relax_struct_store }
    }
}

#[derive(clap::Args)]
pub struct KnownArgs {
    /// A folder of known entries, added to the embedded ones and to those in SPIRV_MORPH_KNOWN
    #[arg(long, value_name = "DIR")]
    pub known: Vec<PathBuf>,
}

impl KnownArgs {
    pub fn list(&self) -> Result<KnownList, Failure> {
        KnownList::load(&self.known).map_err(|error| Failure::Input(error.to_string()))
    }
}

/// A shader, and the facts beside it as they were written.
pub struct Loaded {
    pub shader: Shader,
    pub facts: Vec<Fact>,
}

/// The files that have been read.
#[derive(Default)]
pub struct Sources {
    options: verify::Options,
    read: Vec<PathBuf>,
    contents: crc32fast::Hasher,
}

impl Sources {
    /// Modules will be verified with these options.
    pub fn validating(args: ValidatorArgs) -> Sources {
        Sources { options: args.options(), ..Sources::default() }
    }

    /// Whether a path leads to a file that has been read.
    pub fn contains(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.read.contains(&path))
    }

    /// Tells what was read from other files. An embedded one counts by its name, as a later release
    /// may change it.
    pub fn checksum(&self) -> u32 {
        self.contents.clone().finalize()
    }

    pub fn bytes(&mut self, path: &Path) -> Result<Vec<u8>, Failure> {
        if let Some(contents) = embedded::read(path) {
            self.contents.update(path.as_os_str().as_encoded_bytes());
            return contents.map(<[u8]>::to_vec);
        } else if path.is_dir() {
            return Err(Failure::in_file(path, "this is a folder, not a file"));
        }
        let file = File::open(path).in_file(path)?;
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        let mut bytes = Vec::with_capacity(size.min(MAX_FILE_BYTES) as usize);
        if size > MAX_FILE_BYTES
            || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).in_file(path)? as u64
                > MAX_FILE_BYTES
        {
            return Err(Failure::in_file(
                path,
                format_args!("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20),
            ));
        }
        self.read.extend(path.canonicalize());
        self.contents.update(&bytes);
        Ok(bytes)
    }

    fn verified(&mut self, path: &Path) -> Result<Shader, Failure> {
        let module = Module::from_bytes(&self.bytes(path)?).in_file(path)?;
        Shader::new(module, self.options).map_err(|invalid| {
            Failure::in_file(path, format_args!("the module is invalid: {invalid}"))
        })
    }

    /// A valid module, with the facts in `NAME.facts` if that lies beside it.
    pub fn shader(&mut self, path: &Path) -> Result<Loaded, Failure> {
        let (shader, beside) = (self.verified(path)?, path.with_extension("facts"));
        if !embedded::exists(&beside) {
            return Ok(Loaded { shader, facts: Vec::new() });
        }
        let messages = format::read_facts(&self.bytes(&beside)?).in_file(&beside)?;
        let facts = Facts::from_messages(shader.module(), &messages).in_file(&beside)?;
        Ok(Loaded { shader: shader.with_facts(facts), facts: messages })
    }

    /// [`Sources::shader`]. With an inputs file it also has the facts that a run on those inputs
    /// shows, and comes with them, made complete.
    pub fn shader_on(
        &mut self,
        path: &Path,
        inputs: Option<&Path>,
    ) -> Result<(Shader, Option<Inputs>), Failure> {
        let Loaded { shader, mut facts } = self.shader(path)?;
        if inputs.is_none() {
            return Ok((shader, None));
        }
        let inputs = self.inputs(&shader, path, inputs)?;
        facts.extend(interp::learn(shader.module(), shader.analyses(), &inputs, shader.facts()));
        let facts = Facts::from_messages(shader.module(), &facts).in_file(path)?;
        Ok((shader.with_facts(facts), Some(inputs)))
    }

    /// The inputs in `given`, or else in `NAME.inputs.json` beside the shader, with the rest made up.
    pub fn inputs(
        &mut self,
        shader: &Shader,
        shader_path: &Path,
        given: Option<&Path>,
    ) -> Result<Inputs, Failure> {
        let beside = shader_path.with_extension("inputs.json");
        let (inputs, blamed) = match given.or(embedded::exists(&beside).then_some(&beside)) {
            Some(path) => (
                Inputs::from_json(&format::decode_text(&self.bytes(path)?).in_file(path)?)
                    .in_file(path)?,
                path,
            ),
            None => (Inputs::default(), shader_path),
        };
        inputs.complete(shader.module(), shader.facts()).in_file(blamed)
    }

    /// A sequence, in binary or JSON.
    pub fn sequence(&mut self, path: &Path) -> Result<Vec<Message>, Failure> {
        format::read_sequence(&self.bytes(path)?).in_file(path)
    }

    /// The modules in a folder, or those that a list names, or one module.
    pub fn donors(&mut self, path: &Path) -> Result<Vec<Donor>, Failure> {
        let paths = if path.is_dir() { modules_in(path)? } else { self.donor_list(path)? };
        let load = |donor: &PathBuf| {
            self.verified(donor).map(|shader| shader.into_module().into()).map_err(|failure| {
                match failure {
                    Failure::Input(cause) if donor != path => {
                        Failure::in_file(path, format_args!("donor {cause}"))
                    }
                    other => other,
                }
            })
        };
        paths.iter().map(load).collect()
    }

    fn donor_list(&mut self, list: &Path) -> Result<Vec<PathBuf>, Failure> {
        if list.extension().is_some_and(|extension| extension == "spv") {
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

/// The `.spv` files in a folder, sorted.
pub fn modules_in(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let entries = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>());
    let mut paths = entries.in_file(folder)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    paths.sort();
    match paths.is_empty() {
        true => Err(Failure::in_file(folder, "the folder has no .spv file")),
        false => Ok(paths),
    }
}

/// A file's name without its last extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
