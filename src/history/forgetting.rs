//! Erases what some paths have held, under whatever name the history has it and wherever it is quoted.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use bstr::ByteSlice;

use super::opening::History;
use super::records::Unsaved;
use super::snapshot;
use crate::git::{BlobHasher, Repo};
use crate::model::{ObjectId, RepoPath};

/// Searching for the lines of more text than this would take too much memory.
const MOST_SEARCHED: usize = 16 << 20;
/// Anything shorter turns up by chance.
const SHORTEST_QUOTE: usize = 6;

#[derive(Default)]
pub struct Forgotten {
    pub paths: BTreeSet<RepoPath>,
    pub versions: usize,
    /// Other paths that have held one of those versions.
    pub copies: BTreeSet<RepoPath>,
    /// Other paths of which a version holds some of those lines or values among its own, and so stays.
    pub quoted_in: BTreeSet<RepoPath>,
    /// Those that held any of it.
    pub snapshots: Vec<ObjectId>,
    /// `None` where there is too much to search for, or it cannot be read.
    pub quotes: Option<Quotes>,
}

/// With `is_dry_run` it only says what would go.
pub fn forget(repo: &Repo, places: &[RepoPath], is_dry_run: bool) -> Result<Forgotten> {
    let mut texts = texts_on_disk(repo, places);
    let Some(history) = snapshot::open_existing(repo)? else {
        return Ok(Forgotten { quotes: texts.and_then(|texts| Quotes::of(&texts)), ..Forgotten::default() });
    };
    let (_lock, store, like) = (history.lock()?, &history.store, repo.empty_tree()?);
    let is_named = |path: &RepoPath| places.iter().any(|place| place.contains(path));
    let forgotten = store.write(|| {
        let (own, others): (Vec<_>, Vec<_>) =
            store.contents_by_path()?.into_iter().partition(|(path, _)| is_named(path));
        let versions: HashSet<_> = own.iter().map(|(_, id)| id.clone()).collect();
        let mut erased = versions.clone();
        erased.extend(texts.iter().flatten().map(|text| BlobHasher::id_of(&like, text)));
        erased.remove(&BlobHasher::id_of(&like, b""));
        texts = texts.take().and_then(|texts| with_stored_texts(&history, &versions, texts));
        let (quotes, mut quoted_in) = (texts.as_deref().and_then(Quotes::of), BTreeSet::new());
        for (path, id) in &others {
            let Some(quotes) = quotes.as_ref().filter(|_| !erased.contains(id)) else { continue };
            match quoting(&history, quotes, path, id)? {
                Quoting::Nothing => {}
                Quoting::AmongItsOwn => _ = quoted_in.insert(path.clone()),
                Quoting::NothingElse => _ = erased.insert(id.clone()),
            }
        }
        let is_erased = |path: &RepoPath, id: &ObjectId| !path.is_root() && is_named(path) || erased.contains(id);
        let (copies, kept): (Vec<_>, Vec<_>) = others.iter().partition(|(_, id)| erased.contains(id));
        let mut snapshots = Vec::new();
        for (id, _) in store.snapshots("")? {
            snapshots.extend(store.manifest(&id)?.contents().any(|(path, id)| is_erased(path, id)).then_some(id));
        }
        if !is_dry_run {
            store.forget_paths(places)?;
            copies.iter().try_for_each(|(path, _)| store.forget_lines(path))?;
            store.erase_versions(&is_erased, Unsaved::Forgotten)?;
            quotes.iter().try_for_each(|quotes| store.edit_texts(&|text| quotes.masked(text)))?;
            store.keep_only_contents(&kept.into_iter().map(|(_, id)| id).collect())?;
        }
        let copies = copies.into_iter().map(|(path, _)| path.clone()).collect();
        let paths = own.into_iter().map(|(path, _)| path).collect();
        Ok(Forgotten { paths, versions: versions.len(), copies, quoted_in, snapshots, quotes })
    })?;
    if !is_dry_run {
        store.scrub()?;
    }
    Ok(forgotten)
}

enum Quoting {
    Nothing,
    AmongItsOwn,
    /// As an earlier version under another name does.
    NothingElse,
}

/// What a stored version quotes. What HEAD has in that file is no secret that guard could erase.
fn quoting(history: &History, quotes: &Quotes, path: &RepoPath, id: &ObjectId) -> Result<Quoting> {
    if path.is_root() || !history.store.holds(id)? {
        return Ok(Quoting::Nothing);
    }
    // A damaged version may hold anything.
    let Ok(text) = history.store.content(id, usize::MAX) else { return Ok(Quoting::AmongItsOwn) };
    let found: HashSet<_> = quotes.find(&text).map(|range| &text[range]).collect();
    let in_head = if found.is_empty() { None } else { history.repo.entry_in_head(path)? };
    let committed = in_head.filter(|it| it.mode.is_file()).map(|it| history.repo.blob(&it.id)).transpose()?;
    Ok(if found.iter().all(|quote| committed.as_ref().is_some_and(|text| text.contains_str(quote))) {
        Quoting::Nothing
    } else if text.lines().map(<[u8]>::trim_ascii).all(|line| line.is_empty() || quotes.has_line(line)) {
        Quoting::NothingElse
    } else {
        Quoting::AmongItsOwn
    })
}

/// A run may have printed a file that the history never held.
fn texts_on_disk(repo: &Repo, places: &[RepoPath]) -> Option<Vec<Vec<u8>>> {
    let (mut texts, mut room) = (Vec::new(), MOST_SEARCHED);
    for place in places.iter().map(|place| repo.on_disk(place)).filter(|place| place.exists()) {
        for entry in ignore::WalkBuilder::new(place).standard_filters(false).build() {
            let file = entry.ok()?.into_path();
            let Some(found) = file.metadata().ok().filter(fs::Metadata::is_file) else { continue };
            room = room.checked_sub(found.len().try_into().ok()?)?;
            texts.push(fs::read(file).ok()?);
        }
    }
    Some(texts)
}

fn with_stored_texts(history: &History, ids: &HashSet<ObjectId>, mut texts: Vec<Vec<u8>>) -> Option<Vec<Vec<u8>>> {
    let mut room = MOST_SEARCHED;
    for id in ids {
        let text = history.store.content(id, room).ok()?;
        room -= text.len();
        texts.push(text);
    }
    Some(texts)
}

/// Finds the lines of some files, and the values that they set, in other text.
pub struct Quotes(AhoCorasick);

impl Quotes {
    fn of(texts: &[Vec<u8>]) -> Option<Self> {
        let mut quotes = BTreeSet::new();
        for line in texts.iter().flat_map(|text| text.lines()).map(<[u8]>::trim_ascii) {
            let value = line.find_byteset("=:").map(|at| line[at + 1..].trim_with(|it| " \t\"',;".contains(it)));
            for quote in [line].into_iter().chain(value).filter(|quote| quote.len() >= SHORTEST_QUOTE) {
                // Hosts print what a tool read as a JSON string.
                let json = serde_json::to_vec(&quote.to_str_lossy()).ok()?;
                quotes.extend([quote.to_vec(), json[1..json.len() - 1].to_vec()]);
            }
        }
        AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(quotes).ok().map(Self)
    }

    pub fn find<'t>(&'t self, text: &'t [u8]) -> impl Iterator<Item = std::ops::Range<usize>> + 't {
        self.0.find_iter(text).map(|found| found.range())
    }

    fn has_line(&self, line: &[u8]) -> bool {
        self.find(line).next() == Some(0..line.len())
    }

    /// `None` where the text quotes nothing.
    pub fn masked(&self, text: &str) -> Option<String> {
        let mut masked = text.as_bytes().to_vec();
        self.find(text.as_bytes()).for_each(|range| masked[range].fill(b'*'));
        (masked != text.as_bytes()).then(|| masked.to_str_lossy().into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_masked_whole_as_its_value_alone_and_inside_json() {
        let quotes = Quotes::of(&[b"A=1\r\nexport KEY=\"hunter22\"\r\n  \"id\": \"a\\b-cde\",\n".to_vec()]).unwrap();
        assert_eq!(quotes.masked("A=1 and more"), None);
        assert_eq!(quotes.masked("login hunter22").unwrap(), "login ********");
        assert_eq!(
            quotes.masked(r#"{"out":"export KEY=\"hunter22\""}"#).unwrap(),
            format!(r#"{{"out":"{}"}}"#, "*".repeat(23))
        );
        assert_eq!(quotes.masked(r#""a\\b-cde""#).unwrap(), r#""********""#);
    }
}
