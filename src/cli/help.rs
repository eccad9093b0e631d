//! The top of `guard --help`: the commands, under the tool that each belongs to. Clap has only one list of them.

use std::fmt::Write;

/// Each tool with its commands, the most used first. A test fails if one is missing.
const TOOLS: [(&str, &[&str]); 4] = [
    ("The commit check", &["check", "init", "commit", "try", "status", "expect", "unstage", "doctor", "uninstall"]),
    ("The history, with undo", &["undo", "history", "diff", "blame", "restore", "snapshot", "forget"]),
    ("The kit for orchestrators", &["run", "verify", "land", "review", "claim", "release", "judge", "hook", "log"]),
    ("Other commands", &["generate", "help"]),
];

const FIRST: [(&str, &str); 5] = [
    ("guard init", "Check every commit here, and connect your agents"),
    ("guard status", "See what each agent was asked, and has changed"),
    ("guard commit --by AGENT", "Commit one agent's lines; with --test, only if they pass alone"),
    ("guard blame FILE:LINE", "Trace a line to its agent and its prompt"),
    ("guard undo", "Find out how to take the latest turn back"),
];

pub const EXAMPLES: &str = "\
Examples:
  guard init --host claude,codex         Set up for two agent hosts
  guard try --by ant -- npm test         Test the work of the agent ant alone
  guard undo --turns 2                   Go back to before your last two prompts
  guard undo --by ant                    Take back what ant did, and keep the rest
  guard check --expect-delete old/       Judge what is staged, where deleting old/ is meant
  guard check --range origin/main..HEAD  Judge a branch, in CI or before merging it
  guard commit -m 'Fix it' src/a.rs      Commit only this file, whatever others have staged

Exit codes: 0 passed, 1 refused, 2 could not check.";

/// This builds every subcommand, so it is only for a line that asks for help.
pub fn grouped(guard: clap::Command) -> clap::Command {
    let mut built = guard.clone();
    built.build();
    let about = |name: &'static str| Some((name, built.find_subcommand(name)?.get_about()?.to_string()));
    let mut sections = section(&built, "Start here", &FIRST.map(|(line, purpose)| (line, purpose.to_owned())), 24);
    for (tool, names) in TOOLS {
        sections += &section(&built, tool, &names.iter().copied().filter_map(about).collect::<Vec<_>>(), 9);
    }
    let heading = guard.get_styles().get_header();
    let options = format!("{heading}Global options:{heading:#}\n{{options}}");
    let template = format!("{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{sections}{options}{{after-help}}");
    guard.help_template(template)
}

fn section(guard: &clap::Command, title: &str, rows: &[(&str, String)], width: usize) -> String {
    let (heading, literal) = (guard.get_styles().get_header(), guard.get_styles().get_literal());
    let mut text = format!("{heading}{title}:{heading:#}\n");
    for (name, about) in rows {
        let _ = writeln!(text, "  {literal}{name:width$}{literal:#}  {about}");
    }
    text + "\n"
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_visible_command_is_under_one_tool() {
        let mut guard = super::super::Cli::command();
        guard.build();
        let visible = guard.get_subcommands().filter(|command| !command.is_hide_set());
        let mut commands: Vec<_> = visible.map(clap::Command::get_name).collect();
        let mut listed: Vec<_> = TOOLS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, commands);
    }
}
