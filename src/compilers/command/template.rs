//! A command line with places for file names.

use std::{
    ffi::OsString,
    fmt,
    path::{self, Path},
    process::Command,
    str::FromStr,
};

const IN: &str = "{in}";
const OUT: &str = "{out}";

/// A whole word, which stands for any number of them.
pub const PASSES: &str = "{passes}";

/// The words of a command. They are split once, so a file name never becomes syntax.
#[derive(Clone, Debug)]
pub struct Template {
    program: String,
    arguments: Vec<String>,
}

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Template, String> {
        let mut arguments = anchored(text)?;
        let program = arguments.remove(0);
        if !arguments.iter().any(|word| word.contains(IN)) {
            return Err(format!("the command lacks {IN}, which stands for the module to compile"));
        }
        let is_syntax =
            |word: &&String| ["|", "||", "&&", ";", "<", ">", "2>&1"].contains(&&***word);
        if let Some(word) = arguments.iter().find(is_syntax) {
            return Err(format!(
                "no shell runs the command, so `{word}` cannot work; use a script"
            ));
        }
        Ok(Template { program, arguments })
    }
}

/// The words of a command, as they read from any folder. There is at least one.
pub fn anchored(text: &str) -> Result<Vec<String>, String> {
    let words = shell_words::split(text).map_err(|error| error.to_string())?;
    let (program, arguments) = words.split_first().ok_or("the command is empty")?;
    let program =
        if program.contains(path::is_separator) { absolute(program) } else { program.clone() };
    Ok([program].into_iter().chain(arguments.iter().map(|word| anchor(word))).collect())
}

fn absolute(path: &str) -> String {
    let absolute = path::absolute(path).ok().and_then(|path| path.to_str().map(str::to_owned));
    absolute.unwrap_or_else(|| path.to_owned())
}

/// The command runs in another folder, so a word that names a file here gets its whole path. So
/// does the value in `--option=value`. A bare word may be a subcommand, and is left alone.
fn anchor(word: &str) -> String {
    let value = word.split_once('=').filter(|_| word.starts_with('-')).map_or(word, |pair| pair.1);
    let looks_like_path = value.contains(|c| c == '.' || path::is_separator(c));
    match Path::new(value).is_file() || looks_like_path && Path::new(value).exists() {
        true => format!("{}{}", &word[..word.len() - value.len()], absolute(value)),
        false => word.to_owned(),
    }
}

impl Template {
    /// The first word.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// The second word if it is a file, as in `python3 compile.py`.
    pub fn script(&self) -> Option<&str> {
        self.arguments.first().map(String::as_str).filter(|word| Path::new(word).is_file())
    }

    /// The name of the output file, if there is one. `{out}.wgsl` adds its extension.
    pub fn output_name(&self) -> Option<String> {
        let (_, after) = self.arguments.iter().find_map(|word| word.split_once(OUT))?;
        Some(format!("out.spv{}", extension(after)))
    }

    /// What the compiler is called in signatures.
    pub fn stem(&self) -> String {
        let stem = Path::new(self.script().unwrap_or(&self.program)).file_stem();
        let stem = stem.unwrap_or_default().to_string_lossy();
        stem.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
    }

    pub fn arguments(&self) -> &[String] {
        &self.arguments
    }

    #[must_use]
    pub fn with_arguments(&self, arguments: Vec<String>) -> Template {
        Template { program: self.program.clone(), arguments }
    }

    pub fn has_passes(&self) -> bool {
        self.arguments.iter().any(|word| word == PASSES)
    }

    #[must_use]
    pub fn with_passes(&self, passes: &[String]) -> Template {
        let words =
            |word: &String| if word == PASSES { passes.to_vec() } else { vec![word.clone()] };
        self.with_arguments(self.arguments.iter().flat_map(words).collect())
    }

    fn filled(&self, input: &Path, output: &Path) -> impl Iterator<Item = OsString> {
        self.arguments.iter().map(move |word| {
            let (mut filled, mut rest) = (OsString::new(), word.as_str());
            while let Some((at, place, path)) = [(IN, input), (OUT, output)]
                .into_iter()
                .filter_map(|(place, path)| Some((rest.find(place)?, place, path)))
                .min()
            {
                filled.push(&rest[..at]);
                filled.push(path);
                rest = &rest[at + place.len()..];
            }
            filled.push(rest);
            filled
        })
    }

    /// The command, to run in a folder that has the input.
    pub fn command(&self, folder: &Path, input_name: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.filled(&folder.join(input_name), &folder.join("out.spv")));
        command.current_dir(folder);
        command
    }

    /// The command as a report gives it, and the name of the file that it writes.
    pub fn shell_line(&self, input: &str, stem: &str) -> (String, String) {
        let name = self.output_name().unwrap_or_default();
        let (place, output) = match name.strip_prefix("out.spv").unwrap_or_default() {
            "" => (format!("{stem}.spv"), format!("{stem}.spv")),
            extension => (stem.to_owned(), format!("{stem}{extension}")),
        };
        let words = self.filled(Path::new(input), Path::new(&place));
        let words = words.map(|word| word.to_string_lossy().into_owned());
        (shell_words::join([self.program.clone()].into_iter().chain(words)), output)
    }
}

/// The extension that a text starts with, if any.
fn extension(text: &str) -> &str {
    let end = text.find(|c: char| c != '.' && !c.is_ascii_alphanumeric()).unwrap_or(text.len());
    if text.starts_with('.') { &text[..end] } else { "" }
}

/// Text that reads back as the same words, from any folder.
impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shell_words::join([&self.program].into_iter().chain(&self.arguments)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_stay_one_word_and_are_not_filled_in_again() {
        let template: Template = "cc 'a b' --in={in} -o {out}.wgsl".parse().unwrap();
        let command = template.command(Path::new("/it's {out}"), "in.spv");
        let words: Vec<_> = command.get_args().collect();
        assert_eq!(words, ["a b", "--in=/it's {out}/in.spv", "-o", "/it's {out}/out.spv.wgsl"]);
        assert_eq!(template.output_name().unwrap(), "out.spv.wgsl");
        let (line, output) = template.shell_line("a.spv", "b");
        assert_eq!((&*line, &*output), ("cc 'a b' '--in=a.spv' -o b.wgsl", "b.wgsl"));
        assert_eq!(template.to_string().parse::<Template>().unwrap().arguments, template.arguments);
    }

    #[test]
    fn only_words_that_name_files_are_anchored() {
        let whole = absolute("Cargo.toml");
        let template: Template = "cc Cargo.toml src --with=Cargo.toml {in}".parse().unwrap();
        assert_eq!(template.arguments, [&whole, "src", &format!("--with={whole}"), "{in}"]);
    }
}
