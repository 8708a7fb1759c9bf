//! Compiles `proto/` with protox, so that nobody needs `protoc`, and finds out which naga is linked.

use heck::ToUpperCamelCase;
use prost::Message;
use protox::prost_reflect::prost_types::FileDescriptorSet;
use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    // `include_dir!` does not notice added or removed files by itself.
    println!("cargo::rerun-if-changed=corpus");
    println!("cargo::rerun-if-changed=src/execute/helpers/hosts");
    name_naga();

    // Reading and writing JSON needs the descriptors at run time. Facts have their own small set,
    // as most runs need no other.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for name in ["facts", "transformations"] {
        let mut compiler = protox::Compiler::new(["proto"])?;
        compiler.include_imports(true).open_file(format!("{name}.proto"))?;
        let descriptors = compiler.file_descriptor_set().encode_to_vec();
        fs::write(out.join(format!("{name}.descriptors")), descriptors)?;
    }
    let files = protox::compile(["case.proto"], ["proto"])?;
    fs::write(out.join("kinds.rs"), kinds(&files))?;
    // Unboxed, every message of a sequence would take the room of the largest kind.
    prost_build::Config::new()
        .boxed(".spvtools.fuzz.protobufs.Transformation.transformation")
        .include_file("proto.rs")
        .compile_fds(files)?;
    Ok(())
}

/// Tells the library naga's version, which an override in `.cargo/config.toml` can change. If cargo
/// cannot say, as in a package with no lock file, it is the one that `Cargo.toml` pins.
fn name_naga() {
    // A path that is missing would run this script on every build.
    let watch = |path: &Path| {
        if path.exists() {
            println!("cargo::rerun-if-changed={}", path.display());
        }
    };
    [".cargo", "Cargo.lock"].map(Path::new).into_iter().for_each(watch);
    let Some(naga) = resolved_naga() else {
        if Path::new(".cargo/config.toml").exists() {
            println!("cargo::warning=`cargo tree` failed, so reports will name the pinned naga");
        }
        return;
    };
    match naga.strip_suffix(')').and_then(|naga| naga.split_once(" (")) {
        None => println!("cargo::rustc-env=SPIRV_MORPH_LINKED_NAGA={naga}"),
        Some((version, source)) => {
            println!("cargo::rustc-env=SPIRV_MORPH_LINKED_NAGA={version} (checkout)");
            // The source is wgpu or naga's folder in it, and naga has its version from the workspace.
            for folder in [".", "..", "naga"] {
                watch(&Path::new(source).join(folder).join("Cargo.toml"));
            }
        }
    }
}

/// `VERSION`, or `VERSION (SOURCE)` if it is not from the registry.
fn resolved_naga() -> Option<String> {
    let arguments = "tree --frozen --no-default-features --edges=normal --depth=1 --prefix=none";
    let tree = Command::new(env::var_os("CARGO")?)
        .args(arguments.split(' '))
        .env("CARGO_TERM_COLOR", "never")
        .env("CARGO_CACHE_RUSTC_INFO", "0")
        .output()
        .ok()?;
    let tree = String::from_utf8_lossy(&tree.stdout);
    tree.lines().find_map(|line| line.strip_prefix("naga v")).map(str::to_owned)
}

/// The macro `with_kinds!`, which calls another with a row for each field of the message `Transformation`.
fn kinds(files: &FileDescriptorSet) -> String {
    let messages = files.file.iter().flat_map(|file| &file.message_type);
    let fields =
        messages.filter(|message| message.name() == "Transformation").flat_map(|m| &m.field);
    let rows = fields.map(|field| {
        let (name, message) =
            (field.name(), field.type_name().rsplit('.').next().unwrap_or_default());
        format!("{} {name:?} {} {message}\n", field.number(), name.to_upper_camel_case())
    });
    let rows = String::from_iter(rows);
    format!("macro_rules! with_kinds {{ ($callee:ident) => {{ $callee! {{\n{rows}}} }} }}\n")
}
