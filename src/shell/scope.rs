//! What one shell remembers. A subshell works on a copy.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

use shuck_ast::Stmt;

use super::location::Directory;
use super::word::Word;

/// The variables that a line hands to a command.
pub type Environment = Rc<BTreeMap<String, Vec<u8>>>;

/// What is known of the shell that would run the line.
#[derive(Clone)]
pub struct Start {
    pub directory: PathBuf,
    pub home: Option<PathBuf>,
    pub temporary: PathBuf,
}

/// The elements of an array, or one word.
pub type Value = Rc<[Word]>;

pub struct Function {
    pub body: Stmt,
    /// The text that the body's spans refer to.
    pub source: Rc<str>,
}

#[derive(Clone)]
pub struct Scope {
    pub directory: Directory,
    pub previous_directory: Option<Directory>,
    /// Where the shell stays if its last `cd`, to a directory that is not there, fails.
    pub fallback: Option<Directory>,
    pub pushed: Vec<Directory>,
    pub exits_on_error: bool,
    /// `$1` and so on. `None` where they are unknown.
    pub positional: Option<Value>,
    pub exported: Environment,
    pub functions: Rc<HashMap<String, Rc<Function>>>,
    variables: Rc<HashMap<String, Value>>,
    /// Set where variables that the line leaves alone are taken to be empty. It holds those that it sets or tests.
    pub emptied: Option<Rc<HashSet<String>>>,
}

impl Scope {
    pub fn new(start: &Start) -> Self {
        let known = [("HOME", start.home.as_ref()), ("TMPDIR", Some(&start.temporary))];
        let shells = ["SHELL", "BASH"].map(|name| (name.to_owned(), [Word::new("/bin/sh")].into()));
        let variables = known
            .into_iter()
            .filter_map(|(name, path)| Some((name.to_owned(), [Word::new(path?.as_os_str().as_bytes())].into())));
        Self {
            directory: Directory::at(&start.directory),
            previous_directory: None,
            fallback: None,
            pushed: Vec::new(),
            exits_on_error: false,
            positional: None,
            exported: Rc::default(),
            functions: Rc::default(),
            variables: Rc::new(variables.chain(shells).collect()),
            emptied: None,
        }
    }

    pub fn assume_empty(&mut self, assumes: bool) {
        if assumes {
            // Many systems do not set it.
            Rc::make_mut(&mut self.variables).remove("TMPDIR");
            let always_set = "RANDOM UID EUID PPID BASHPID SECONDS HOSTNAME OLDPWD".split(' ');
            self.emptied = Some(Rc::new(always_set.map(str::to_owned).collect()));
        }
    }

    /// Notes that the line sets or tests a variable.
    pub fn attend_to(&mut self, name: &str) {
        if let Some(attended) = self.emptied.as_mut().filter(|attended| !attended.contains(name)) {
            Rc::make_mut(attended).insert(name.to_owned());
        }
    }

    pub fn takes_for_empty(&self, name: &str) -> bool {
        let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') && name != "0";
        is_name && self.emptied.as_ref().is_some_and(|attended| !attended.contains(name)) && self.get(name).is_none()
    }

    /// `None` for a variable that the line did not set, which an earlier line may have.
    pub fn get(&self, name: &str) -> Option<Value> {
        match (name, name.parse::<usize>()) {
            ("PWD", _) => Some([Word::of_directory(&self.directory)].into()),
            ("OLDPWD", _) => Some([Word::of_directory(self.previous_directory.as_ref()?)].into()),
            ("@" | "*", _) => self.positional.clone(),
            (_, Ok(number @ 1..)) => Some(self.positional.as_ref()?.get(number - 1).into_iter().cloned().collect()),
            _ => self.variables.get(name).cloned(),
        }
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.attend_to(name);
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), value);
        if self.exported.contains_key(name) {
            self.export(name);
        }
    }

    pub fn export(&mut self, name: &str) {
        let value = self.get(name).and_then(|value| value.first().cloned()).unwrap_or_else(Word::unknown);
        Rc::make_mut(&mut self.exported).insert(name.to_owned(), value.text());
    }

    pub fn unset(&mut self, name: &str) {
        Rc::make_mut(&mut self.exported).remove(name);
        self.set(name, [].into());
    }

    /// Takes the variables that a new shell inherits.
    pub fn import(&mut self, environment: &Environment) {
        for (name, value) in environment.iter() {
            self.set(name, [Word::new(value)].into());
        }
        self.exported = Rc::clone(environment);
    }

    /// Takes back a variable that was set for one command.
    pub fn restore(&mut self, name: &str, before: &Self) {
        match before.variables.get(name) {
            Some(value) => Rc::make_mut(&mut self.variables).insert(name.to_owned(), Rc::clone(value)),
            None => Rc::make_mut(&mut self.variables).remove(name),
        };
        self.exported = Rc::clone(&before.exported);
    }

    pub fn knows_less_than(&self, before: &Self) -> bool {
        self.variables.len() < before.variables.len()
            || self.directory != before.directory
            || self.positional != before.positional
    }

    /// Forgets what a branch that may or may not have run has changed since `before`.
    pub fn doubt(&mut self, before: &Self) {
        if self.directory != before.directory {
            self.directory = Directory { known: false, ..before.directory.clone() };
        }
        if self.positional != before.positional {
            self.positional = None;
        }
        if !Rc::ptr_eq(&self.variables, &before.variables) {
            Rc::make_mut(&mut self.variables).retain(|name, value| before.variables.get(name) == Some(value));
        }
    }
}
