//! Reads `git push` and `git fetch` as git does. Guard uses no network, so remote-tracking refs stand for the remote.

use anyhow::Result;

use super::reader::{Reader, text};
use super::refs::{Push, RefChange, Refs, Target, Update, full_name, short_name};
use crate::git::argv::Word;
use crate::shell::UNKNOWN;

/// `[+]SOURCE[:DESTINATION]`, in which each side may hold one star.
#[derive(Clone)]
struct Refspec {
    is_forced: bool,
    source: String,
    destination: Option<String>,
}

impl Refspec {
    fn parse(word: impl AsRef<[u8]>) -> Self {
        let word = text(word);
        let plain = word.trim_start_matches('+');
        let (source, destination) =
            plain.rsplit_once(':').map_or((plain, None), |(from, to)| (from, Some(to.to_owned())));
        Self { is_forced: word.starts_with('+'), source: source.to_owned(), destination }
    }

    /// Where it takes the ref with this full name.
    fn map(&self, name: &str) -> Option<String> {
        let destination = self.destination.as_ref().unwrap_or(&self.source);
        match self.source.split_once('*') {
            Some((start, end)) => Some(destination.replacen('*', name.strip_prefix(start)?.strip_suffix(end)?, 1)),
            None => (qualified(&self.source) == name).then(|| qualified(destination)),
        }
    }

    fn reversed(&self) -> Self {
        let source = self.destination.clone().unwrap_or_else(|| self.source.clone());
        Self { is_forced: self.is_forced, source, destination: Some(self.source.clone()) }
    }
}

/// A name that says nothing else is a branch's.
fn qualified(name: &str) -> String {
    match name.split('/').next() {
        Some("refs") => name.to_owned(),
        Some("heads" | "tags") if name.contains('/') => format!("refs/{name}"),
        _ => full_name(name),
    }
}

/// Git looks for a destination in its settings only for a bare name, so `+work` always goes to `work`.
fn with_destination(word: &Word) -> String {
    let word = text(word);
    match word.strip_prefix('+') {
        Some(name) if !name.contains(':') && !matches!(name, "HEAD" | "@") => format!("{word}:{name}"),
        _ => word,
    }
}

/// What is known of one remote.
struct Remote {
    name: String,
    fetch: Vec<Refspec>,
    push: Vec<Refspec>,
    /// The full names of the refs here.
    local: Vec<String>,
}

impl Remote {
    fn tracking(&self, name: &str) -> Option<String> {
        self.fetch.iter().find_map(|refspec| refspec.map(name))
    }

    /// The full names that its refs had at the last fetch.
    fn refs(&self) -> impl Iterator<Item = String> {
        let tracking = self.local.iter().filter(|name| name.starts_with("refs/remotes/"));
        tracking.filter_map(|name| self.fetch.iter().find_map(|refspec| refspec.reversed().map(name)))
    }

    fn is_tag(&self, name: &str) -> bool {
        self.local.contains(&format!("refs/tags/{name}")) && !self.local.contains(&full_name(name))
    }

    fn update(&self, source: Option<String>, destination: String, is_forced: bool) -> Update {
        Update { is_forced: is_forced && source.is_some(), source, tracking: self.tracking(&destination), destination }
    }
}

impl Reader<'_> {
    fn remote(&self, name: String) -> Result<Remote> {
        let refspecs = |key| {
            anyhow::Ok(self.settings.all(&[&format!("remote.{name}.{key}")])?.iter().map(Refspec::parse).collect())
        };
        let local = self.repo.lasting_refs()?.into_iter().map(|(name, _)| name).collect();
        Ok(Remote { fetch: refspecs("fetch")?, push: refspecs("push")?, local, name })
    }

    fn branch_setting(&self, branch: &str, key: &str) -> Result<Option<String>> {
        self.settings.text(&format!("branch.{}.{key}", short_name(branch)))
    }

    pub(super) fn read_push(&self, refs: &mut Refs) -> Result<()> {
        let (options, branch) = (self.options, self.head.name());
        let named = options.operands.first().map(Vec::as_slice).or(options.value("repo")).map(text);
        let configured = [
            self.branch_setting(branch, "pushRemote")?,
            self.settings.text("remote.pushDefault")?,
            self.branch_setting(branch, "remote")?,
        ];
        let remote =
            self.remote([named].into_iter().chain(configured).flatten().next().unwrap_or_else(|| "origin".to_owned()))?;
        let mirrors =
            options.has("mirror") || self.settings.flag(&format!("remote.{}.mirror", remote.name))? == Some(true);
        let refspecs = self.refspecs(&remote, mirrors)?;
        let mut updates = Vec::new();
        for refspec in refspecs.iter().filter(|refspec| !refspec.source.starts_with('^')) {
            let refspec = Refspec { is_forced: refspec.is_forced || options.has("force"), ..refspec.clone() };
            updates.extend(self.updates(&remote, &refspec, mirrors || options.has("prune"))?);
        }
        for excluded in refspecs.iter().filter_map(|refspec| refspec.source.strip_prefix('^')).map(Refspec::parse) {
            updates.retain(|update| update.source.as_ref().is_none_or(|source| excluded.map(source).is_none()));
        }
        // Each takes a process to look up, and a ref that is pushed under its own name stays here anyway.
        for update in updates.iter().take(if remote.name == "." { usize::MAX } else { 20 }) {
            let commit = update.source.as_ref().map(|source| self.commit_named(source.as_bytes())).transpose()?;
            if remote.name == "." {
                let is_forced = update.is_forced || commit.is_none() || options.has("force-with-lease");
                let to = commit.map_or(Target::Deleted, Target::of);
                refs.changes.push(RefChange { name: update.destination.clone(), to, is_forced });
            } else {
                refs.kept.extend(commit.flatten());
            }
        }
        let is_forced_for_all = mirrors || remote.push.iter().any(|refspec| refspec.is_forced);
        let unforced = if is_forced_for_all {
            let spelt =
                updates.iter().filter_map(|update| Some(format!("{}:{}", update.source.as_ref()?, update.destination)));
            [remote.name.clone()].into_iter().chain(spelt).map(String::into_bytes).collect()
        } else {
            options.operands.iter().map(|word| with_destination(word).trim_start_matches('+').into()).collect()
        };
        refs.push = (remote.name != ".").then_some(Push {
            remote: remote.name,
            updates,
            unforced,
            lists_refs: is_forced_for_all,
        });
        Ok(())
    }

    /// From the command line, else from the remote's settings, else from `push.default`.
    fn refspecs(&self, remote: &Remote, mirrors: bool) -> Result<Vec<Refspec>> {
        let mut words = self.options.operands.iter().skip(1).map(with_destination);
        let mut refspecs = Vec::new();
        while let Some(word) = words.next() {
            let word = if word == "tag" { format!("refs/tags/{}", words.next().unwrap_or_default()) } else { word };
            refspecs.push(Refspec::parse(if self.options.has("delete") { format!(":{word}") } else { word }));
        }
        let whole = [
            (mirrors, "+refs/heads/*"),
            (mirrors, "+refs/tags/*"),
            (self.options.has_any(&["all", "branches"]), "refs/heads/*"),
            (self.options.has("tags"), "refs/tags/*"),
        ];
        refspecs.extend(whole.iter().filter(|(is_asked, _)| *is_asked).map(|(_, pattern)| Refspec::parse(pattern)));
        Ok(match self.settings.text("push.default")?.as_deref() {
            _ if !refspecs.is_empty() => refspecs,
            _ if !remote.push.is_empty() => remote.push.clone(),
            Some("nothing") => Vec::new(),
            Some("matching") => vec![Refspec::parse(":")],
            _ => vec![Refspec::parse(self.head.name())],
        })
    }

    fn updates(&self, remote: &Remote, refspec: &Refspec, prunes: bool) -> Result<Vec<Update>> {
        let update = |source: &str, destination| remote.update(Some(source.to_owned()), destination, refspec.is_forced);
        let named = |name: &str| if remote.is_tag(name) { format!("refs/tags/{name}") } else { qualified(name) };
        Ok(match (refspec.source.as_str(), refspec.destination.as_deref()) {
            ("", Some("")) => {
                let matching = |name: String| {
                    if remote.local.contains(&name) {
                        Some(update(&name, name.clone()))
                    } else {
                        prunes.then(|| remote.update(None, name, false))
                    }
                };
                remote.refs().filter_map(matching).collect()
            }
            ("", Some(name)) => vec![remote.update(None, named(name), false)],
            (pattern, _) if pattern.contains('*') => {
                let pushed = remote.local.iter().filter_map(|name| Some(update(name, refspec.map(name)?)));
                let is_stale =
                    |name: &String| refspec.reversed().map(name).is_some_and(|here| !remote.local.contains(&here));
                pushed
                    .chain(
                        remote
                            .refs()
                            .filter(|name| prunes && is_stale(name))
                            .map(|name| remote.update(None, name, false)),
                    )
                    .collect()
            }
            (source, Some(name))
                if remote.is_tag(source)
                    && !name.starts_with("refs/")
                    && !remote.refs().any(|known| known == full_name(name)) =>
            {
                vec![update(source, format!("refs/tags/{name}"))]
            }
            (source, Some(name)) => vec![update(source, qualified(name))],
            ("HEAD" | "@", None) => vec![update("HEAD", self.head.name().to_owned())],
            (source, None) => {
                let name = named(source);
                let follows_upstream =
                    matches!(self.settings.text("push.default")?.as_deref(), Some("upstream" | "tracking"));
                match remote.push.iter().find_map(|own| Some((own.map(&name)?, own.is_forced))) {
                    Some((to, is_forced)) => vec![remote.update(Some(name), to, is_forced || refspec.is_forced)],
                    None => vec![update(
                        source,
                        self.branch_setting(&name, "merge")?.filter(|_| follows_upstream).unwrap_or(name),
                    )],
                }
            }
        })
    }

    /// The branches here that a fetch moves by force.
    pub(super) fn fetched(&self, remote: &str, refspecs: &[Word]) -> Result<Vec<RefChange>> {
        let is_forced = |refspec: &Refspec| refspec.is_forced || self.options.has("force");
        let mut changes = Vec::new();
        for refspec in refspecs.iter().map(Refspec::parse).filter(is_forced) {
            let Some(name) =
                refspec.destination.as_deref().map(qualified).filter(|name| name.starts_with("refs/heads/"))
            else {
                continue;
            };
            let source = if remote == "." {
                Some(refspec.source)
            } else {
                self.remote(remote.to_owned())?.tracking(&qualified(&refspec.source))
            };
            let commit = source.map(|source| self.commit_named(source.as_bytes())).transpose()?.flatten();
            changes.push(RefChange { name: name.replace('*', UNKNOWN), to: Target::of(commit), is_forced: true });
        }
        Ok(changes)
    }
}
