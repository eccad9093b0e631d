//! A JSON object whose values are parsed only on demand, so that no unknown field can do harm.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
pub struct Fields<'a>(#[serde(borrow)] HashMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    /// Makes the field `own` stand in where `usual` is missing or blank.
    pub fn respell(&mut self, own: &str, usual: &str) {
        if self.raw(own).is_some() && self.raw(usual).is_none_or(|value| value == "\"\"") {
            self.0.insert(usual.to_owned(), self.0[own]);
        }
    }

    /// Even as `null`.
    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.0.contains_key(*name))
    }

    pub fn raw(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).map(|value| value.get()).filter(|value| *value != "null")
    }

    /// Bytes, because JavaScript hosts write half a surrogate pair where they cut a string short.
    pub fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        serde_json::from_str::<BString>(self.raw(name).filter(|value| value.starts_with('"'))?).ok().map(Vec::from)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.bytes(name)?.to_str_lossy().into_owned()).filter(|text| !text.is_empty())
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.raw(name) == Some("true")
    }

    pub fn list(&self, name: &str) -> Option<Vec<String>> {
        serde_json::from_str(self.raw(name).filter(|list| list.len() < 2 << 20)?).ok()
    }
}
