//! Random agents make random changes. Undoing one gives what the others alone would have made, or a conflict.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;

use crate::sandbox::{Sandbox, seeded};

const FILES: [&str; 3] = ["src/a.rs", "docs/guide.md", "new/file"];

#[derive(Clone, Copy, Debug)]
enum Deed {
    Replace,
    Insert,
    Remove,
    Delete,
}

/// A line that has been in a file, with the agents that put it there and took it away.
#[derive(Clone)]
struct Line {
    text: String,
    added_by: Option<usize>,
    removed_by: Option<usize>,
}

/// The text without one agent's deeds. `None` for no lines, which is no file.
fn text(lines: &[Line], without: Option<usize>) -> Option<String> {
    let counts = |agent: Option<usize>| agent.is_some() && agent != without;
    let kept =
        lines.iter().filter(|line| (line.added_by.is_none() || counts(line.added_by)) && !counts(line.removed_by));
    Some(kept.map(|line| line.text.as_str()).collect::<String>()).filter(|text| !text.is_empty())
}

fn apply(lines: &mut Vec<Line>, agent: usize, deed: Deed, at: Index, number: usize) {
    let present: Vec<_> = (0..lines.len()).filter(|&index| lines[index].removed_by.is_none()).collect();
    let new = Line { text: format!("deed {number}\n"), added_by: Some(agent), removed_by: None };
    let Some(&chosen) = (!present.is_empty()).then(|| at.get(&present)) else { return lines.push(new) };
    let doomed = match deed {
        Deed::Delete => present,
        Deed::Insert => Vec::new(),
        Deed::Replace | Deed::Remove => vec![chosen],
    };
    for index in doomed {
        lines[index].removed_by = Some(agent);
    }
    if matches!(deed, Deed::Replace | Deed::Insert) {
        lines.insert(chosen + 1, new);
    }
}

fn sorted(text: Option<&String>) -> Vec<&str> {
    let mut lines: Vec<_> = text.iter().flat_map(|text| text.lines()).collect();
    lines.sort_unstable();
    lines
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn undoing_one_agent_leaves_what_the_others_alone_would_have_made(deeds in prop::collection::vec((
        0..3usize,
        0..FILES.len(),
        prop_oneof![4 => Just(Deed::Replace), 4 => Just(Deed::Insert), 3 => Just(Deed::Remove), 1 => Just(Deed::Delete)],
        any::<Index>(),
        any::<bool>(),
    ), 4..12)) {
        let repo = Sandbox::new();
        let agents = ["ant", "bee", "cat"].map(|name| repo.agent(name));
        agents[0].program("true");
        let on_disk = |file: &str| std::fs::read_to_string(repo.dir.join(file)).ok();
        let original = |line: &str| Line { text: format!("{line}\n"), added_by: None, removed_by: None };
        let mut files: BTreeMap<_, Vec<_>> =
            FILES.iter().map(|file| (*file, on_disk(file).unwrap_or_default().lines().map(original).collect())).collect();
        for (number, (agent, file, deed, at, by_tool)) in deeds.into_iter().enumerate() {
            let (file, player) = (FILES[file], &agents[agent]);
            let lines = files.get_mut(file).unwrap();
            apply(lines, agent, deed, at, number);
            match text(lines, None) {
                Some(text) if by_tool => player.write(file, &text),
                Some(text) => player.program(&format!("mkdir -p new docs; printf %s '{text}' > {file}")),
                None => player.program(&format!("rm {file}")),
            };
        }
        let outcome = repo.run("guard undo --by ant --format json");
        let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
        let skipped = report["skipped"].as_array().unwrap();
        prop_assert_eq!(outcome.code, Some((!skipped.is_empty()).into()));
        for (file, lines) in &files {
            // Only a line of someone else's that is one of ant's, or stands beside one, can be in the way.
            let is_by = |line: &Line, who: fn(usize) -> bool| line.added_by.iter().chain(&line.removed_by).any(|it| who(*it));
            let meets = |pair: &[Line]| {
                pair.iter().any(|line| is_by(line, |who| who == 0)) && pair.iter().any(|line| is_by(line, |who| who > 0))
            };
            let has_company = meets(&lines[..lines.len().min(1)]) || lines.windows(2).any(meets);
            if skipped.iter().any(|skip| skip["path"] == *file) {
                prop_assert!(has_company, "{} conflicts with nobody", file);
                prop_assert_eq!(on_disk(file), text(lines, None));
            } else {
                let (found, expected) = (on_disk(file), text(lines, Some(0)));
                prop_assert_eq!(sorted(found.as_ref()), sorted(expected.as_ref()), "{}", file);
                // Where a line comes back beside one that was added since, either order is theirs.
                let old = |text: &Option<String>| text.iter().flat_map(|text| text.lines()).filter(|line| !line.starts_with("deed")).collect::<String>();
                prop_assert_eq!(old(&found), old(&expected));
            }
        }
    }
}
