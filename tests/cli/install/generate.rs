//! What is generated from the code.

use std::fs;

use crate::sandbox::{Sandbox, project_file};

#[test]
fn the_schemas_are_current() {
    for name in ["policy", "contract"] {
        let command = format!("guard generate schema {name}");
        let path = format!("schemas/{name}.json");
        let committed = fs::read_to_string(project_file(&path)).unwrap();
        assert!(Sandbox::empty().exits(0, &command).stdout == committed, "run `{command} > {path}`");
    }
}

#[test]
fn bash_completes_commands_and_values() {
    let complete = |words: &str| {
        Sandbox::empty().sh(&format!(
            r#"source <(guard generate completions bash); COMP_WORDS=(guard {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _guard guard "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[@]}}""#
        ))
    };
    assert_eq!(complete("doc"), "doctor");
    assert_eq!(complete("init --host co"), "codex copilot");
}

#[test]
fn other_shells_have_completions() {
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        Sandbox::empty().exits(0, &format!("guard generate completions {shell}")).says("expect-delete");
    }
}

#[test]
fn the_man_page_has_every_visible_command() {
    let page = Sandbox::empty().exits(0, "guard generate man");
    page.says(".TH guard 1").says(".SS guard check").says(r"\-\-expect\-delete").says(".SS guard review record");
    page.omits("git-hook").omits(r"git\-hook");
}

#[test]
fn the_help_is_arranged_by_tool_however_it_is_asked_for() {
    let sandbox = Sandbox::empty();
    for (code, line) in [(0, "guard --help"), (0, "guard -h"), (0, "guard help"), (2, "guard")] {
        let help = sandbox.exits(code, line);
        help.says("The commit check:\n  check ")
            .says("The history, with undo:\n  undo ")
            .says("The kit for orchestrators:");
        help.says("guard init --host claude").says("guard undo").says("--format").omits("git-hook");
    }
    sandbox.exits(0, "guard review --help").says("Commands:\n  run").omits("The commit check");
}
