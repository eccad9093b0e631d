//! What git makes of a name that is none of its subcommands: an alias, or a typo that it corrects.

use anyhow::Result;

use crate::command_check::git::{Settings, is_true};
use crate::git::Repo;
use crate::git::argv::{Subcommand, Word};

/// Git corrects nothing that is further than this from every name.
const FURTHEST: usize = 5;

/// The text that git would read in place of `name`.
pub fn expansion(repo: &Repo, settings: &Settings, name: &str) -> Result<Option<Word>> {
    if Subcommand::is_fixed(name) {
        return Ok(None);
    }
    let is_in = |groups| anyhow::Ok(repo.subcommands(groups)?.iter().any(|known| known == name));
    let keys = [format!("alias.{name}"), format!("alias.{name}.command"), format!("alias..{name}")];
    if let Some(alias) = settings.all(&keys.each_ref().map(String::as_str))?.pop() {
        let is_deprecated = matches!(name, "whatchanged" | "pack-redundant");
        let is_hidden = Subcommand::named(name).is_some() && !is_deprecated && is_in("main,others")?;
        return Ok((!is_hidden).then_some(alias));
    }
    let corrects = settings.text("help.autocorrect")?;
    if !corrects.is_some_and(|value| is_true(value.as_bytes()) && value != "never" && value != "show") {
        return Ok(None);
    }
    let mut names = repo.subcommands("main,others,alias")?;
    names.sort();
    names.dedup();
    let mut ranked: Vec<_> =
        names.iter().filter(|_| name.len() < 100).map(|known| (distance(name, known), known)).collect();
    ranked.sort();
    Ok(match ranked[..] {
        [(best, known), (second, _), ..] if known != name && best < second && best <= FURTHEST => {
            Some(known.clone().into())
        }
        _ => None,
    })
}

/// Git's own measure: swapping two letters is free, adding one costs 1, replacing one 2 and dropping one 3.
fn distance(typed: &str, name: &str) -> usize {
    let (typed, name) = (typed.as_bytes(), name.as_bytes());
    let mut rows = vec![(0..=name.len()).collect::<Vec<_>>()];
    for (row, letter) in typed.iter().enumerate() {
        let mut costs = vec![3 * (row + 1)];
        for (column, wanted) in name.iter().enumerate() {
            let is_swap = row > 0 && column > 0 && typed[row - 1] == *wanted && name[column - 1] == *letter;
            let swapped = if is_swap { rows[row - 1][column - 1] } else { usize::MAX };
            let replaced = rows[row][column] + 2 * usize::from(letter != wanted);
            costs.push(swapped.min(replaced).min(rows[row][column + 1] + 3).min(costs[column] + 1));
        }
        rows.push(costs);
    }
    rows[typed.len()][name.len()]
}
