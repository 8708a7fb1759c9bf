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

/// The words of a command. They are split once, so a file name never becomes syntax.
#[derive(Clone, Debug)]
pub struct Template {
    program: String,
    arguments: Vec<String>,
}

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Template, String> {
        let words = shell_words::split(text).map_err(|error| error.to_string())?;
        let (program, arguments) = words.split_first().ok_or("the command is empty")?;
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
        let program =
            if program.contains(path::is_separator) { absolute(program) } else { program.clone() };
        Ok(Template { program, arguments: arguments.iter().map(|word| anchor(word)).collect() })
    }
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

    /// The name of the input file.
    pub fn input_name(&self) -> &'static str {
        "in.spv"
    }

    /// The command, to run in a folder that has the input.
    pub fn command(&self, folder: &Path) -> Command {
        let fill = |word: &String| {
            let (mut filled, mut rest) = (OsString::new(), word.as_str());
            let places = [(IN, self.input_name()), (OUT, "out.spv")];
            while let Some((at, place, name)) = places
                .iter()
                .filter_map(|(place, name)| Some((rest.find(place)?, place, name)))
                .min()
            {
                filled.push(&rest[..at]);
                filled.push(folder.join(name));
                rest = &rest[at + place.len()..];
            }
            filled.push(rest);
            filled
        };
        let mut command = Command::new(&self.program);
        command.args(self.arguments.iter().map(fill)).current_dir(folder);
        command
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
        let command = template.command(Path::new("/it's {out}"));
        let words: Vec<_> = command.get_args().collect();
        assert_eq!(words, ["a b", "--in=/it's {out}/in.spv", "-o", "/it's {out}/out.spv.wgsl"]);
        assert_eq!(template.output_name().unwrap(), "out.spv.wgsl");
        assert_eq!(template.to_string().parse::<Template>().unwrap().arguments, template.arguments);
    }

    #[test]
    fn only_words_that_name_files_are_anchored() {
        let whole = absolute("Cargo.toml");
        let template: Template = "cc Cargo.toml src --with=Cargo.toml {in}".parse().unwrap();
        assert_eq!(template.arguments, [&whole, "src", &format!("--with={whole}"), "{in}"]);
    }
}
