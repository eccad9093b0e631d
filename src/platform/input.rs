//! Reads the small files that people write for guard: policies, contracts and reports.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

const SIZE_LIMIT: u64 = 1 << 20;

/// The text of a file of at most 1 MiB, in UTF-8 or the encoding that its byte-order mark names.
pub fn read_text(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    decode(File::open(path).with_context(|| format!("cannot read {name}"))?, &name)
}

pub fn decode(source: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(SIZE_LIMIT + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= SIZE_LIMIT, "{name} is larger than the limit of 1 MiB");
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed && !text.contains('\0'), "{name} is not UTF-8 text; save it as UTF-8");
    Ok(text.into_owned())
}

/// Parses TOML. An error gives the file, the line and, for a misspelling, the nearest valid word.
pub fn parse_toml<T: DeserializeOwned>(text: &str, name: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| toml_error(text, name, &error))
}

pub fn toml_error(text: &str, name: &str, error: &toml::de::Error) -> anyhow::Error {
    let message = error.message().replace("unknown field", "unknown key").replace("unknown variant", "unknown name");
    let message = with_nearest_word(&message).unwrap_or(message);
    error_at(text, name, error.span().map_or(0, |span| span.start), &message)
}

/// An error about the line of `text` that holds the byte at `offset`.
pub fn error_at(text: &str, name: &str, offset: usize, message: &str) -> anyhow::Error {
    let number = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    let line = text.lines().nth(number).unwrap_or_default().trim();
    anyhow!("{name}:{}: {message}\n    {}", number + 1, crate::model::text::abridged(line, 120))
}

/// Serde lists the valid words in backticks after the unknown one.
fn with_nearest_word(message: &str) -> Option<String> {
    let (unknown, expected) = message.split_once(", expected ").filter(|_| message.starts_with("unknown"))?;
    let written = unknown.split('`').nth(1)?;
    let valid = expected.split('`').skip(1).step_by(2);
    let nearest = valid.min_by_key(|word| strsim::damerau_levenshtein(word, written))?;
    Some(format!("{unknown}; did you mean `{nearest}`? Expected {expected}"))
}
