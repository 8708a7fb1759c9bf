//! Splits shader text into words and signs, which is all that the four languages need to share.

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Each name or run of digits, each run of white space, and each other character. Together they
/// are the text.
pub fn tokens(mut text: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let end = match first {
            _ if is_in_word(first) => text.find(|c| !is_in_word(c)),
            _ if first.is_whitespace() => text.find(|c: char| !c.is_whitespace()),
            _ => Some(first.len_utf8()),
        };
        let (token, rest) = text.split_at(end.unwrap_or(text.len()));
        text = rest;
        Some(token)
    })
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}
