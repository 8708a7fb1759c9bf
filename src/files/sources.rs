//! Reads the files that a command is given, and remembers them so that none is overwritten.

use super::{embedded, shader_job, text};
use crate::{
    case::Source,
    facts::Facts,
    failure::{Failure, InFile},
    format::{
        self,
        proto::{Fact, Message, fact},
    },
    interp::{self, Inputs},
    ir::Module,
    transform::Shader,
    verify,
};
use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

/// No file is read beyond this, so that a device or a wrong file is refused quickly.
const MAX_FILE_BYTES: u64 = 256 << 20;

/// A shader, and the facts beside it as they were written.
pub struct Loaded {
    pub shader: Shader,
    pub facts: Vec<Fact>,
    /// The file, if it is WGSL or GLSL.
    pub source: Option<Source>,
}

/// What a variant needs beside it in order to run as its original does.
#[derive(Clone)]
pub struct Companions {
    /// The known uniforms. Other facts name ids, and a transformation may have made them false.
    pub facts: Vec<Fact>,
    /// The contents of an inputs file.
    pub inputs: Option<Vec<u8>>,
}

/// The files that have been read.
#[derive(Default)]
pub struct Sources {
    options: verify::Options,
    read: Vec<PathBuf>,
    /// The two of [`Sources::checksums`]. The next file goes into the second if `is_extra` is set.
    contents: [crc32fast::Hasher; 2],
    pub(super) is_extra: bool,
}

impl Sources {
    /// Modules will be verified with these options.
    pub fn validating(options: verify::Options) -> Sources {
        Sources { options, ..Sources::default() }
    }

    /// Whether a path leads to a file that has been read.
    pub fn contains(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.read.contains(&path))
    }

    /// Checksums of the files that were read, by which a campaign knows its shaders again. An
    /// embedded file counts by its name, as a later release may change it. Shaders that were found in
    /// subfolders, or in a folder under another name than `*.spv`, go into the second, which a stored
    /// campaign may lack.
    pub fn checksums(&self) -> [u32; 2] {
        self.contents.clone().map(crc32fast::Hasher::finalize)
    }

    pub fn bytes(&mut self, path: &Path) -> Result<Vec<u8>, Failure> {
        if let Some(contents) = embedded::read(path) {
            self.contents[usize::from(self.is_extra)].update(path.as_os_str().as_encoded_bytes());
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
        self.contents[usize::from(self.is_extra)].update(&bytes);
        Ok(bytes)
    }

    pub(super) fn verified(&mut self, path: &Path) -> Result<(Shader, Option<Source>), Failure> {
        let bytes = self.bytes(path)?;
        let (module, source, what) = match text::is_text_shader(path) && !Module::has_magic(&bytes)
        {
            true => text::compile(path, &bytes).map(|(module, source)| {
                (module, Some(source), "the module that was made from it")
            })?,
            false => (Module::from_bytes(&bytes).in_file(path)?, None, "the module"),
        };
        match Shader::new(module, self.options) {
            Ok(shader) => Ok((shader, source)),
            Err(invalid) => {
                Err(Failure::in_file(path, format_args!("{what} is invalid: {invalid}")))
            }
        }
    }

    /// A valid module, with the facts in `NAME.facts` if that lies beside it. A shader job stands for its shader.
    pub fn shader(&mut self, path: &Path) -> Result<Loaded, Failure> {
        let path = &shader_job::shader_of(path).unwrap_or(path.to_owned());
        let ((shader, source), beside) = (self.verified(path)?, path.with_extension("facts"));
        if !embedded::exists(&beside) {
            return Ok(Loaded { shader, facts: Vec::new(), source });
        }
        let messages = format::read_facts(&self.bytes(&beside)?).in_file(&beside)?;
        let facts = Facts::from_messages(shader.module(), &messages).in_file(&beside)?;
        Ok(Loaded { shader: shader.with_facts(facts), facts: messages, source })
    }

    /// [`Sources::shader`], and what its variants need. With a file of inputs to learn from, it also
    /// has the facts that a run on those shows.
    pub fn original(
        &mut self,
        path: &Path,
        learn: Option<&Path>,
    ) -> Result<(Shader, Companions), Failure> {
        let Loaded { shader, mut facts, .. } = self.shader(path)?;
        let is_uniform = |it: &&Fact| matches!(it.fact, Some(fact::Fact::ConstantUniformFact(_)));
        let uniforms = facts.iter().filter(is_uniform).cloned().collect();
        if learn.is_none() {
            let beside = path.with_extension("inputs.json");
            let inputs = embedded::exists(&beside).then(|| self.bytes(&beside)).transpose()?;
            let inputs = match inputs {
                None => self.job_inputs(path)?.map(|inputs| inputs.to_json().into()),
                own => own,
            };
            return Ok((shader, Companions { facts: uniforms, inputs }));
        }
        let inputs = self.inputs(&shader, path, learn)?;
        facts.extend(interp::learn(shader.module(), shader.analyses(), &inputs, shader.facts()));
        let facts = Facts::from_messages(shader.module(), &facts).in_file(path)?;
        let companions = Companions { facts: uniforms, inputs: Some(inputs.to_json().into()) };
        Ok((shader.with_facts(facts), companions))
    }

    /// The inputs in `given`, or else in `NAME.inputs.json` beside the shader, or else in its shader job,
    /// with the rest made up.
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
            None => (self.job_inputs(shader_path)?.unwrap_or_default(), shader_path),
        };
        inputs.complete(shader.module(), shader.facts()).in_file(blamed)
    }

    fn job_inputs(&mut self, shader: &Path) -> Result<Option<Inputs>, Failure> {
        let shader = shader_job::shader_of(shader).unwrap_or(shader.to_owned());
        let Some(job) = shader_job::job_of(&shader) else { return Ok(None) };
        // It stays out of the checksums, or a campaign that was stored without it could not resume.
        let bytes = Sources::default().bytes(&job)?;
        self.read.extend(job.canonicalize());
        shader_job::read(&bytes).in_file(&job)
    }

    /// A sequence, in binary or JSON.
    pub fn sequence(&mut self, path: &Path) -> Result<Vec<Message>, Failure> {
        format::read_sequence(&self.bytes(path)?).in_file(path)
    }
}

/// A file's name without its last extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
