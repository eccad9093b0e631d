//! Keeps users' bytes as text in terminals, shell commands and JSON.

use std::fmt::Write;
use std::path::Path;

use bstr::ByteSlice;

/// Control characters, and those that reorder or break the line around them.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_plain(bytes: &[u8]) -> bool {
    bytes.to_str().is_ok_and(|text| !text.contains(is_unprintable))
}

/// Copies printable text, with a backslash before each of `special`, and hands other bytes to `escape`.
fn escaped(bytes: &[u8], special: &[char], escape: impl Fn(&mut String, u8) -> std::fmt::Result) -> String {
    let mut out = String::with_capacity(bytes.len());
    for (start, end, character) in bytes.char_indices() {
        let raw = &bytes[start..end];
        if is_plain(raw) {
            if special.contains(&character) {
                out.push('\\');
            }
            out.push(character);
        } else {
            for &byte in raw {
                escape(&mut out, byte).expect("a String accepts every write");
            }
        }
    }
    out
}

fn hex_escape(out: &mut String, byte: u8) -> std::fmt::Result {
    write!(out, "\\x{byte:02x}")
}

/// One line that is safe on a terminal. Other scripts print as they are.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    escaped(bytes.as_ref(), &[], hex_escape)
}

/// Like [`printable`], but keeps line breaks.
pub fn printable_lines(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// One word of a bash command. Unlike a general quoter's, the result is always printable.
pub fn shell_word(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let is_bare = |character: char| character.is_alphanumeric() || "_-./:@%+,=".contains(character);
    if !is_plain(bytes) {
        return format!("$'{}'", escaped(bytes, &['\\', '\''], hex_escape));
    }
    let text = bytes.to_str_lossy();
    if !text.is_empty() && text.chars().all(is_bare) {
        text.into_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

pub fn path_word(path: impl AsRef<Path>) -> String {
    shell_word(path.as_ref().as_os_str().as_encoded_bytes())
}

pub fn shell_words<W: AsRef<[u8]>>(words: impl IntoIterator<Item = W>) -> String {
    words.into_iter().map(shell_word).collect::<Vec<_>>().join(" ")
}

const C_ESCAPES: [(u8, u8); 7] =
    [(7, b'a'), (8, b'b'), (b'\t', b't'), (b'\n', b'n'), (11, b'v'), (12, b'f'), (b'\r', b'r')];

/// Plain text as it is, and anything else in git's double quotes.
pub fn git_quoted(bytes: &[u8]) -> String {
    if is_plain(bytes) && !bytes.starts_with(b"\"") {
        return bytes.to_str_lossy().into_owned();
    }
    let inner = escaped(bytes, &['\\', '"'], |out, byte| match C_ESCAPES.iter().find(|(raw, _)| *raw == byte) {
        Some(&(_, letter)) => write!(out, "\\{}", char::from(letter)),
        None => write!(out, "\\{byte:03o}"),
    });
    format!("\"{inner}\"")
}

pub fn quoted_path(path: &Path) -> String {
    git_quoted(path.as_os_str().as_encoded_bytes())
}

/// The inverse of [`git_quoted`]. `None` for broken quoting.
pub fn git_unquoted(text: &[u8]) -> Option<Vec<u8>> {
    let Some(inner) = text.strip_prefix(b"\"") else { return Some(text.to_vec()) };
    let mut rest = inner.strip_suffix(b"\"")?.iter().copied();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        bytes.push(match byte {
            b'\\' => match rest.next()? {
                first @ b'0'..=b'3' => {
                    u8::from_str_radix([first, rest.next()?, rest.next()?].to_str().ok()?, 8).ok()?
                }
                other => C_ESCAPES.iter().find(|(_, letter)| *letter == other).map_or(other, |(raw, _)| *raw),
            },
            byte => byte,
        });
    }
    Some(bytes)
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// At most `limit` characters, ending in an ellipsis where some were cut.
pub fn abridged(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
