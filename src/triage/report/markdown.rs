//! Markdown in which names and compilers' messages stay text.

/// An issue has room for some 65,000 characters.
pub const MAX_BLOCK_LINES: usize = 300;

/// A run of backticks that is longer than any in a text.
fn fence(text: &str, least: usize) -> String {
    let ticks = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(ticks + 1))
}

/// Text for a heading, a paragraph or a cell of a table.
pub fn plain(text: &str) -> String {
    let characters = Vec::from_iter(text.replace(char::is_control, " ").chars());
    let is_letter = |at: usize| characters.get(at).is_some_and(|it| it.is_alphanumeric());
    let mut escaped = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let is_inside_word = character == '_' && is_letter(at.wrapping_sub(1)) && is_letter(at + 1);
        if "\\`*_[]<>&|~$#".contains(character) && !is_inside_word {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A span of code.
pub fn code(text: &str) -> String {
    let (fence, space) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{}{space}{fence}", text.replace(char::is_control, " "))
}

/// A fenced block, which is cut if it is very long.
pub fn block(language: &str, text: &str) -> String {
    let mut lines: Vec<_> = text.trim_end().lines().collect();
    if lines.len() > MAX_BLOCK_LINES {
        lines.splice(MAX_BLOCK_LINES.., ["… (cut here)"]);
    }
    let fence = fence(text, 3);
    format!("{fence}{language}\n{}\n{fence}", lines.join("\n"))
}

/// Paragraphs that show only when the reader opens them.
pub fn folded(summary: &'static str, paragraphs: &[String]) -> String {
    format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>", paragraphs.join("\n\n"))
}

#[cfg(test)]
#[test]
fn nothing_in_a_text_becomes_markup() {
    assert_eq!(plain("<img> [a](b)\n# _c_ d_e | *"), r"\<img\> \[a\](b) \# \_c\_ d_e \| \*");
    assert_eq!(code("a`\n<b>"), "`` a` <b> ``");
    assert_eq!(block("text", "```\n"), "````text\n```\n````");
}
