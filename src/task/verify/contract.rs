//! A contract with everything in it checked and compiled, so that a mistake shows before any work is paid for.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use jiff::SignedDuration;
use regex::bytes::{Regex, RegexBuilder};
use toml::Spanned;

use super::file::{ArtifactEntry, CommandEntry, ContractFile, PatternEntry, Text};
use super::places::{Place, Places};
use crate::git::Repo;
use crate::model::{RepoPath, time};
use crate::platform::input;
use crate::policy::Case;

const DEFAULT_TIMEOUT: SignedDuration = SignedDuration::from_mins(10);

pub struct Contract {
    pub(super) source: PathBuf,
    pub(super) scope: Option<Places>,
    pub(super) must_change: Vec<Place>,
    pub(super) blocker: Option<RepoPath>,
    pub(super) artifacts: Vec<Artifact>,
    pub(super) searches: Vec<Search>,
    pub(super) commands: Vec<Command>,
}

pub struct Artifact {
    pub path: RepoPath,
    pub matches: Vec<Regex>,
}

pub struct Search {
    pub wanted: bool,
    pub pattern: Regex,
    pub within: Places,
}

pub struct Command {
    pub run: String,
    pub timeout: SignedDuration,
    pub fails_without: Option<Places>,
    pub fails_with: Option<Regex>,
}

impl Contract {
    pub fn read(repo: &Repo, path: &Path) -> Result<Self> {
        let (text, name) = (input::read_text(path)?, path.display().to_string());
        let contract = Reader { text: &text, name: &name, repo_root: repo.root(), case: Case::of(repo)? }.contract()?;
        let Self { scope, must_change, artifacts, searches, commands, .. } = &contract;
        let checks = must_change.len() + artifacts.len() + searches.len() + commands.len();
        ensure!(
            checks > 0 || scope.as_ref().is_some_and(|scope| !scope.0.is_empty()),
            "{name} has no check, so any work would pass; give it a scope, must_change, [[artifact]], [[absent]], \
             [[present]] or [[command]]"
        );
        Ok(Self { source: path.to_owned(), ..contract })
    }

    /// Whether the contract asks for a change to this path, or allows one.
    pub fn names(&self, path: &RepoPath) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.covers(path)) || self.requires(path)
    }

    pub(super) fn requires(&self, path: &RepoPath) -> bool {
        self.files().any(|file| file == path) || self.must_change.iter().any(|place| place.covers(path))
    }

    /// The files that the agent is told to write.
    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        self.artifacts.iter().map(|artifact| &artifact.path).chain(&self.blocker)
    }
}

struct Reader<'a> {
    text: &'a str,
    name: &'a str,
    repo_root: &'a Path,
    case: Case,
}

fn each<T, U>(written: &[T], read: impl Fn(&T) -> Result<U>) -> Result<Vec<U>> {
    written.iter().map(read).collect()
}

impl Reader<'_> {
    fn contract(&self) -> Result<Contract> {
        let file: ContractFile = input::parse_toml(self.text, self.name)?;
        let mut searches = each(&file.absent, |entry| self.search(entry, false))?;
        searches.extend(each(&file.present, |entry| self.search(entry, true))?);
        Ok(Contract {
            source: PathBuf::new(),
            scope: file.scope.map(|scope| each(&scope, |place| self.place(place))).transpose()?.map(Places),
            must_change: each(&file.must_change, |place| self.required(place))?,
            blocker: file.blocker.map(|path| self.file(&path)).transpose()?,
            artifacts: each(&file.artifact, |entry| self.artifact(entry))?,
            searches,
            commands: each(&file.command, |entry| self.command(entry))?,
        })
    }

    /// Reads one value, and blames its line for any error.
    fn value<T, U>(&self, written: &Spanned<T>, read: impl FnOnce(&T) -> Result<U>) -> Result<U> {
        read(written.get_ref())
            .map_err(|error| input::error_at(self.text, self.name, written.span().start, &error.to_string()))
    }

    fn place(&self, written: &Text) -> Result<Place> {
        self.value(written, |text| Place::new(text, self.repo_root, self.case))
    }

    fn required(&self, written: &Text) -> Result<Place> {
        let place = self.place(written)?;
        self.value(
            written,
            |_| if place.excludes { bail!("must_change cannot exclude a path with !") } else { Ok(place) },
        )
    }

    fn places(&self, written: &Spanned<Vec<Text>>) -> Result<Places> {
        let places = each(written.get_ref(), |place| self.place(place))?;
        self.value(written, |_| {
            ensure!(places.iter().any(|place| !place.excludes), "this list names no path; write \".\" for all");
            Ok(Places(places))
        })
    }

    fn file(&self, written: &Text) -> Result<RepoPath> {
        let place = self.place(written)?;
        self.value(written, |text| {
            let is_file = !(place.excludes || place.path.is_root() || text.ends_with('/') || text.contains('*'));
            ensure!(is_file, "{text:?} must name one file");
            Ok(place.path)
        })
    }

    fn regex(&self, written: &Text) -> Result<Regex> {
        self.value(written, |pattern| {
            ensure!(!pattern.is_empty(), "an empty pattern matches everything");
            ensure!(
                !pattern.contains('\u{8}'),
                "in double quotes \\b is a backspace; put the pattern in single quotes"
            );
            RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map_err(|error| {
                let cause = error.to_string();
                anyhow!("bad pattern: {}", cause.rsplit("error: ").next().unwrap_or_default())
            })
        })
    }

    fn artifact(&self, entry: &ArtifactEntry) -> Result<Artifact> {
        Ok(Artifact { path: self.file(&entry.path)?, matches: each(&entry.matches, |pattern| self.regex(pattern))? })
    }

    fn search(&self, entry: &PatternEntry, wanted: bool) -> Result<Search> {
        let within = match &entry.within {
            Some(written) => self.places(written)?,
            None => Places(vec![Place::new(".", self.repo_root, self.case)?]),
        };
        Ok(Search { wanted, pattern: self.regex(&entry.pattern)?, within })
    }

    fn command(&self, entry: &CommandEntry) -> Result<Command> {
        if let (Some(stray), None) = (&entry.fails_with, &entry.fails_without) {
            return self
                .value(stray, |_| bail!("fails_with describes the failure under fails_without, which is missing"));
        }
        let timeout = entry.timeout.as_ref().map(|text| self.value(text, |text| time::parse_duration(text)));
        Ok(Command {
            run: self.value(&entry.run, |run| {
                ensure!(!run.trim().is_empty(), "an empty command always passes");
                Ok(run.replace("\r\n", "\n"))
            })?,
            timeout: timeout.transpose()?.unwrap_or(DEFAULT_TIMEOUT),
            fails_without: entry.fails_without.as_ref().map(|written| self.places(written)).transpose()?,
            fails_with: entry.fails_with.as_ref().map(|pattern| self.regex(pattern)).transpose()?,
        })
    }
}
