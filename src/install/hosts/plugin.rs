//! A plugin file that is all guard's own.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::hosts::Host;
use crate::install::files;

const COMMAND_LINE: &str = "const command = ";

pub fn render(host: &Host, template: &str, command: &[String]) -> String {
    let tools: Vec<_> = host.tools.iter().map(|(name, _)| name).collect();
    template.replace("__TOOLS__", &json!(tools).to_string()).replace("__COMMAND__", &json!(command).to_string())
}

/// The text of the plugin that some guard wrote there, and the command that it runs.
pub fn read(path: &Path) -> Result<Option<(String, Vec<String>)>> {
    let text = String::from_utf8_lossy(&files::read(path)?.unwrap_or_default()).replace("\r\n", "\n");
    let line = text.lines().find_map(|line| line.strip_prefix(COMMAND_LINE)?.strip_suffix(';'));
    let command = line.and_then(|line| serde_json::from_str(line).ok()).unwrap_or_default();
    Ok(text.contains("// Written by `guard init`").then_some((text, command)))
}

/// What to write, unless that is there already.
pub fn update(path: &Path, wanted: String) -> Result<Option<String>> {
    let found = read(path)?;
    ensure!(
        found.is_some() || !files::exists(path),
        "{} is not guard's plugin, and was left untouched; move it away, and run `guard init` again",
        path.display()
    );
    Ok(found.is_none_or(|(text, _)| text != wanted).then_some(wanted))
}
