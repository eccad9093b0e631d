//! Registers `guard hook` in an agent host's settings.

pub mod calls;
mod plugin;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::files::{self, Program};
use super::record::Origin;
use crate::hosts::{Host, Moment};
use crate::model::text;
use settings::Settings;

/// Git's setting for the directory of guard's program, with a final slash.
pub const DIRECTORY_SETTING: &str = "guard.directory";
/// Stands before `guard hook`, for a host whose `PATH` lacks guard. It names no path, so it suits every machine, and a
/// host that finds it in two files runs it once. Fish takes no substitution in a program's name, hence `env`.
const FINDER: &str = r#"env "$(command -v guard >/dev/null || git config guard.directory)""#;

/// The file in which a host finds guard, or would.
pub struct SettingsFile {
    pub host: &'static Host,
    pub path: PathBuf,
    /// Whether it is for this clone alone.
    pub is_local: bool,
}

#[derive(Default)]
pub struct Registration {
    /// What the host starts before a tool call.
    pub program: Option<PathBuf>,
    /// What this guard would add to it.
    pub lacks: Vec<&'static str>,
    /// The tools that a person's own matchers leave out, which `init` does not change.
    pub left_out: Vec<&'static str>,
    /// Whether the file switches the host's hooks on or off.
    pub enables_hooks: Option<bool>,
}

impl SettingsFile {
    pub fn of_project(host: &'static Host, root: &Path) -> Self {
        Self { host, path: root.join(host.settings_files[0]), is_local: false }
    }

    /// The project's file, and then the clone's own if the host has one.
    pub fn in_project(host: &'static Host, root: &Path) -> Vec<Self> {
        let locals = host.settings_files[1..].iter().map(|name| Self { host, path: root.join(name), is_local: true });
        [Self::of_project(host, root)].into_iter().chain(locals).collect()
    }

    pub fn origin(&self) -> Origin {
        if files::exists(&self.path) { Origin::Found } else { Origin::Created }
    }

    pub fn registration(&self) -> Result<Registration> {
        let host = self.host;
        if let Some(template) = host.plugin {
            let Some((text, command)) = plugin::read(&self.path)? else { return Ok(Registration::default()) };
            let lacks = (text != plugin::render(host, template, &command)).then_some("the latest plugin");
            let program = command.first().map(PathBuf::from);
            return Ok(Registration { program, lacks: lacks.into_iter().collect(), ..Registration::default() });
        }
        let settings = self.settings()?;
        let before_tool = host.events.iter().find(|(_, moment)| *moment == Moment::BeforeTool);
        let events = host.events.iter().map(|(event, _)| *event);
        let mut lacks: Vec<_> = events.filter(|event| settings.program_for(event).is_none()).collect();
        let mut left_out = Vec::new();
        for (event, _) in host.events.iter().filter(|(_, moment)| moment.is_of_a_call()) {
            let is_outdated = !settings.outdated_matchers(event, host.earlier_matchers).is_empty();
            let list = if is_outdated { &mut lacks } else { &mut left_out };
            for tool in settings.unmatched(event, host.hooked_tools()) {
                if !list.contains(&tool) {
                    list.push(tool);
                }
            }
        }
        let program = before_tool.and_then(|(event, _)| settings.program_for(event));
        Ok(Registration { program, lacks, left_out, enables_hooks: settings.enables_hooks() })
    }

    /// The text with guard registered, unless the file is that already. `options` follow `guard hook`.
    pub fn with_guard(&self, program: &Program, options: &[&str]) -> Result<Option<String>> {
        // The bare name works on every machine that the settings are committed to.
        let start = if program.is_on_path() { b"guard" } else { program.path.as_os_str().as_encoded_bytes() };
        let words = [start, b"hook"].into_iter().chain(options.iter().map(|option| option.as_bytes()));
        if let Some(template) = self.host.plugin {
            let command: Vec<_> = words.map(|word| word.to_str_lossy().into_owned()).collect();
            return plugin::update(&self.path, plugin::render(self.host, template, &command));
        }
        let finder = if program.is_on_path() { FINDER } else { "" };
        let (mut settings, command) = (self.settings()?, format!("{finder}{}", text::shell_words(words)));
        for &(event, moment) in self.host.events {
            settings.put(event, &self.host.entry(moment, &command), self.host.earlier_matchers)?;
        }
        Ok(settings.changed_text())
    }

    /// Says whether guard was there. A file that held nothing else goes, with its empty directories below `top`.
    pub fn unregister(&self, origin: Option<Origin>, top: &Path) -> Result<bool> {
        // Settings that never named guard are no concern, even if they do not parse.
        if !files::read(&self.path)?.is_some_and(|text| text.contains_str("guard")) {
            return Ok(false);
        }
        if self.host.plugin.is_none() {
            let settings = self.settings()?;
            settings.remove_guard();
            let Some(text) = settings.changed_text() else { return Ok(false) };
            if !settings.is_blank() || origin == Some(Origin::Found) || self.path.is_symlink() {
                return files::save(&self.path, text.as_bytes()).map(|()| true);
            }
        } else if plugin::read(&self.path)?.is_none() {
            return Ok(false);
        }
        files::remove(&self.path)?;
        let is_below_top = |above: &&Path| above.starts_with(top) && *above != top;
        self.path.ancestors().skip(1).take_while(is_below_top).for_each(files::remove_if_empty);
        Ok(true)
    }

    fn settings(&self) -> Result<Settings> {
        Settings::read(self.path.clone(), self.host.is_flat)
    }
}
