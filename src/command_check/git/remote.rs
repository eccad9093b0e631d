//! Reads `git push` and `git fetch`. Guard uses no network, so remote-tracking refs stand for the remote.

use anyhow::Result;

use super::reader::{Reader, text};
use super::refs::{Force, Push, RefChange, Refs, Target, Update, full_name, short_name};
use crate::git::argv::Word;
use crate::shell::UNKNOWN;

/// `[+]SOURCE[:DESTINATION]`.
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

    /// A pattern does, and so does `:`, which means every branch that both sides have.
    fn takes_many(&self) -> bool {
        self.source.contains('*') || self.source.is_empty() && self.destination.as_deref() == Some("")
    }

    /// Where it takes the ref with this full name.
    fn map(&self, name: &str) -> Option<String> {
        let destination = self.destination.as_ref()?;
        match self.source.split_once('*') {
            Some((start, end)) => Some(destination.replacen('*', name.strip_prefix(start)?.strip_suffix(end)?, 1)),
            None => (qualified(&self.source) == name).then(|| qualified(destination)),
        }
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

impl Reader<'_> {
    fn branch_setting(&self, branch: &str, key: &str) -> Result<Option<String>> {
        self.settings.text(&format!("branch.{}.{key}", short_name(branch)))
    }

    fn configured_refspecs(&self, remote: &str, key: &str) -> Result<Vec<Refspec>> {
        Ok(self.settings.all(&[&format!("remote.{remote}.{key}")])?.iter().map(Refspec::parse).collect())
    }

    /// The ref here that records one of the remote's.
    fn tracking(&self, remote: &str, name: &str) -> Result<Option<String>> {
        Ok(self.configured_refspecs(remote, "fetch")?.iter().find_map(|refspec| refspec.map(name)))
    }

    fn remote_pushed_to(&self) -> Result<String> {
        let (options, branch) = (self.options, self.head.name());
        let candidates = [
            options.operands.first().map(Vec::as_slice).or(options.value("repo")).map(text),
            self.branch_setting(branch, "pushRemote")?,
            self.settings.text("remote.pushDefault")?,
            self.branch_setting(branch, "remote")?,
        ];
        Ok(candidates.into_iter().flatten().next().unwrap_or_else(|| "origin".to_owned()))
    }

    /// From the command line, else from the remote's settings, else from `push.default`.
    fn pushed_refspecs(&self, remote: &str) -> Result<Vec<Refspec>> {
        let mut words = self.options.operands.iter().skip(1).map(text);
        let mut refspecs = Vec::new();
        while let Some(word) = words.next() {
            let word = if word == "tag" { format!("refs/tags/{}", words.next().unwrap_or_default()) } else { word };
            refspecs.push(Refspec::parse(if self.options.has("delete") { format!(":{word}") } else { word }));
        }
        refspecs.extend(self.options.has("tags").then(|| Refspec::parse(format!("refs/tags/{UNKNOWN}"))));
        refspecs.extend(self.options.has_any(&["all", "branches"]).then(|| Refspec::parse("refs/heads/*")));
        let configured = self.configured_refspecs(remote, "push")?;
        Ok(match self.settings.text("push.default")?.as_deref() {
            _ if !refspecs.is_empty() => refspecs,
            _ if !configured.is_empty() => configured,
            Some("matching") => vec![Refspec::parse(":")],
            _ => vec![Refspec::parse(self.head.name())],
        })
    }

    /// For a push whose refs depend on a pattern or a mirror: whether it may replace or delete any.
    pub(super) fn pushes_many(&self) -> Result<Option<bool>> {
        let remote = self.remote_pushed_to()?;
        let is_mirror = self.settings.flag(&format!("remote.{remote}.mirror"))? == Some(true);
        if is_mirror || self.options.has_any(&["mirror", "prune"]) {
            return Ok(Some(true));
        }
        let mut refspecs = self.pushed_refspecs(&remote)?;
        let configured = self.configured_refspecs(&remote, "push")?;
        // Git looks up where a bare name goes in the remote's settings.
        let is_mapped = !configured.is_empty() && refspecs.iter().any(|refspec| refspec.destination.is_none());
        refspecs.extend(configured.into_iter().filter(|_| is_mapped));
        let is_forced = self.options.has_any(&["force", "force-with-lease"]) || refspecs.iter().any(|it| it.is_forced);
        Ok((is_mapped || refspecs.iter().any(Refspec::takes_many)).then_some(is_forced))
    }

    pub(super) fn read_push(&self, refs: &mut Refs) -> Result<()> {
        let (remote, mut updates) = (self.remote_pushed_to()?, Vec::new());
        for refspec in self.pushed_refspecs(&remote)?.into_iter().filter(|refspec| !refspec.takes_many()) {
            let (destination, force) = (self.destination(&refspec)?, self.force(&refspec)?);
            let source = Some(refspec.source).filter(|source| !source.is_empty());
            let commit = source.as_ref().map(|source| self.commit_named(source.as_bytes())).transpose()?;
            if remote == "." {
                let is_forced = force != Force::None || source.is_none();
                refs.changes.push(RefChange {
                    name: destination,
                    to: commit.map_or(Target::Deleted, Target::of),
                    is_forced,
                });
            } else {
                refs.kept.extend(commit.flatten());
                updates.push(Update { source, tracking: self.tracking(&remote, &destination)?, destination, force });
            }
        }
        refs.push = (remote != ".").then_some(Push { remote, updates });
        Ok(())
    }

    fn force(&self, refspec: &Refspec) -> Result<Force> {
        let options = self.options;
        if refspec.is_forced || options.has("force") {
            return Ok(Force::Blind);
        } else if !options.has("force-with-lease") {
            return Ok(Force::None);
        }
        let names_commit = options.value("force-with-lease").is_some_and(|lease| lease.contains(&b':'));
        let checks_inclusion =
            options.setting("force-if-includes").or(self.settings.flag("push.useForceIfIncludes")?);
        Ok(if names_commit || checks_inclusion == Some(true) { Force::Checked } else { Force::Lease })
    }

    /// The full name of the ref on the remote.
    fn destination(&self, refspec: &Refspec) -> Result<String> {
        let name = refspec.destination.as_ref().unwrap_or(&refspec.source);
        let here = if refspec.source.is_empty() { name } else { &refspec.source };
        if refspec.destination.is_none() && matches!(name.as_str(), "HEAD" | "@") {
            return Ok(self.head.name().to_owned());
        } else if name == here && self.repo.branch_tip(name)?.is_none() && self.is_tag(name)? {
            return Ok(format!("refs/tags/{name}"));
        }
        let follows_upstream = matches!(self.settings.text("push.default")?.as_deref(), Some("upstream" | "tracking"));
        let is_bare_name = refspec.destination.is_none() && !refspec.is_forced;
        let upstream = self.branch_setting(name, "merge")?.filter(|_| follows_upstream && is_bare_name);
        Ok(upstream.unwrap_or_else(|| qualified(name)))
    }

    fn is_tag(&self, name: &str) -> Result<bool> {
        Ok(self.repo.find_object(&format!("refs/tags/{name}"))?.is_some())
    }

    /// The branches here that a fetch moves by force.
    pub(super) fn fetched(&self, remote: &str, refspecs: &[Word]) -> Result<Vec<RefChange>> {
        let is_forced = |refspec: &Refspec| refspec.is_forced || self.options.has("force");
        let mut changes = Vec::new();
        for refspec in refspecs.iter().map(Refspec::parse).filter(is_forced) {
            let destination = refspec.destination.as_deref().map(qualified);
            let Some(name) = destination.filter(|name| name.starts_with("refs/heads/")) else { continue };
            let source =
                if remote == "." { Some(refspec.source) } else { self.tracking(remote, &qualified(&refspec.source))? };
            let commit = source.map(|source| self.commit_named(source.as_bytes())).transpose()?.flatten();
            changes.push(RefChange { name: name.replace('*', UNKNOWN), to: Target::of(commit), is_forced: true });
        }
        Ok(changes)
    }
}
