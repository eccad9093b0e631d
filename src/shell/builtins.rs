//! Simple commands, and the builtins that change what the shell remembers.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;
use shuck_ast::{self as ast, ArrayElem, AssignmentValue, DeclOperand};

use super::instruction::{Command, Instruction};
use super::location::{Directory, is_known};
use super::options::Options;
use super::scope::Value;
use super::walk::{Input, Walker};
use super::word::Word;
use super::wrappers::{RUNNERS, is_shell_script};

/// Programs that can create a directory which they are given.
const MAKES_DIRECTORIES: [&str; 8] = ["mkdir", "git", "cp", "mv", "ln", "cargo", "rsync", "unzip"];

/// Homebrew installs these with a `g` before the name.
const GNU_TOOLS: &str = "awk cat chmod cp dd env find install ln mkdir mktemp mv nice nohup patch rm sed shred sort \
    stdbuf tee timeout touch truncate unlink xargs";

/// A program in one of these is what its name says. A project's `script/test` is not.
const SYSTEM_DIRECTORIES: [&str; 6] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];

impl Walker<'_> {
    pub fn simple(&mut self, command: &ast::SimpleCommand, input: Input) -> Result<Word> {
        if matches!(command.name.span.slice(&self.source), "[" | "test") {
            command.args.iter().for_each(|word| self.attend_to_variables_in(word.span));
        }
        let words = self.words(std::iter::once(&command.name).chain(&command.args))?;
        if words.is_empty() {
            command.assignments.iter().try_for_each(|assignment| self.assign(assignment))?;
            return Ok(Word::new(""));
        } else if command.assignments.is_empty() {
            return self.call(&words, input);
        }
        let before = self.scope.clone();
        for assignment in &command.assignments {
            self.assign(assignment)?;
            self.export(&assignment.target.name)?;
        }
        let output = self.call(&words, input);
        command.assignments.iter().for_each(|assignment| self.scope.restore(&assignment.target.name, &before));
        output
    }

    fn assign(&mut self, assignment: &ast::Assignment) -> Result<()> {
        let name = assignment.target.name.as_str();
        if let Some(subscript) = &assignment.target.subscript {
            self.substitutions_at(subscript.span())?;
        }
        let earlier = self.scope.get(name).unwrap_or_else(|| [Word::unknown()].into());
        let value: Value = match &assignment.value {
            AssignmentValue::Scalar(word) => match (self.value(word)?, assignment.append) {
                _ if assignment.target.subscript.is_some() => [Word::unknown()].into(),
                (more, true) => [Word::Text(earlier.iter().chain([&more]).flat_map(Word::text).collect())].into(),
                (value, false) => [value].into(),
            },
            AssignmentValue::Compound(array) => {
                let elements = array.elements.iter().map(|element| match element {
                    ArrayElem::Sequential(value)
                    | ArrayElem::Keyed { value, .. }
                    | ArrayElem::KeyedAppend { value, .. } => &value.word,
                });
                earlier.iter().filter(|_| assignment.append).cloned().chain(self.words(elements)?).collect()
            }
        };
        self.set(name, value)
    }

    pub fn set(&mut self, name: &str, value: Value) -> Result<()> {
        self.spend(value.iter().map(Word::size).sum())?;
        if self.scope.exported.contains_key(name) {
            self.copy_environment()?;
        }
        self.scope.set(name, value);
        self.instructions.push(Instruction::Assign(name.to_owned(), self.scope.directory.clone()));
        Ok(())
    }

    pub fn export(&mut self, name: &str) -> Result<()> {
        self.copy_environment()?;
        self.scope.export(name);
        Ok(())
    }

    /// Counts the copy that a change makes of an environment which earlier commands hold.
    fn copy_environment(&mut self) -> Result<()> {
        let size = |(name, value): (&String, &Vec<u8>)| 128 + name.len() + value.len();
        let is_shared = Rc::strong_count(&self.scope.exported) > 1;
        self.spend(if is_shared { self.scope.exported.iter().map(size).sum() } else { 0 })
    }

    /// Sets and exports `NAME=value`, if that is what the word says.
    pub fn export_word(&mut self, word: &Word) -> Result<bool> {
        let text = word.text();
        let Some((name, value)) = text.split_once_str("=") else { return Ok(false) };
        let name = name.to_str_lossy();
        self.set(&name, [Word::new(value)].into())?;
        self.export(&name).map(|()| true)
    }

    /// `export`, `declare`, `local` and their like.
    pub fn declare(&mut self, declaration: &ast::DeclClause) -> Result<()> {
        let mut exports = declaration.variant == "export";
        for operand in &declaration.operands {
            match operand {
                DeclOperand::Flag(flag) => exports |= self.value(flag)?.text().contains(&b'x'),
                DeclOperand::Name(variable) if exports => self.export(&variable.name)?,
                DeclOperand::Name(_) => {}
                DeclOperand::Assignment(assignment) => {
                    self.assign(assignment)?;
                    if exports {
                        self.export(&assignment.target.name)?;
                    }
                }
                DeclOperand::Dynamic(word) => {
                    self.words([word])?.iter().try_for_each(|word| self.export_word(word).map(drop))?;
                }
            }
        }
        Ok(())
    }

    /// Runs an alias or a function, or else a builtin or program.
    fn call(&mut self, words: &[Word], input: Input) -> Result<Word> {
        let name = words[0].text().to_str_lossy().into_owned();
        let (alias, function) = (self.scope.get(&format!("alias {name}")), self.scope.functions.get(&name).cloned());
        if alias.is_none() && function.is_none() || self.running_functions.contains(&name) {
            return self.run(words, input);
        }
        self.running_functions.push(name);
        let outer = self.scope.positional.replace(words[1..].into());
        let output = match (alias.as_deref(), function) {
            (Some([body]), _) => self.nested(|walker| walker.script(&[&body.text()[..], br#" "$@""#].concat(), input)),
            (_, Some(function)) => {
                self.in_source(Rc::clone(&function.source), |walker| walker.statement(&function.body, input))
            }
            _ => Ok(Word::unknown()),
        };
        self.scope.positional = outer;
        self.running_functions.pop();
        output
    }

    pub fn run(&mut self, words: &[Word], input: Input) -> Result<Word> {
        let [name, arguments @ ..] = words else { return Ok(Word::new("")) };
        let path = name.text();
        let program = path.rsplit_str("/").next().unwrap_or_default();
        let unprefixed =
            program.strip_prefix(b"g").filter(|name| GNU_TOOLS.split(' ').any(|it| it.as_bytes() == *name));
        let program = unprefixed.unwrap_or(program).to_str_lossy();
        if !is_known(program.as_bytes()) {
            return self.run_unknown(arguments, input);
        } else if let Some(script) =
            self.content_of(&path).filter(|script| path.contains(&b'/') && is_shell_script(&script.text()))
        {
            return self.new_shell(&script.text(), arguments, input);
        }
        let texts: Vec<_> = arguments.iter().map(Word::text).collect();
        let is_system = |directory: &[u8]| SYSTEM_DIRECTORIES.iter().any(|system| system.as_bytes() == directory);
        let directory = path.rsplit_once_str("/").filter(|(directory, _)| !is_system(directory));
        let location = directory.map(|_| self.scope.directory.locate(&path));
        if location.is_none() && self.builtin(&program, arguments, &texts, input)? {
            return Ok(Word::new(""));
        }
        let wrapped = self.wrapper(&program, arguments, &texts, input)?;
        if let Some(output) = wrapped.as_ref().filter(|_| location.is_none() && !RUNNERS.contains(&&*program)) {
            return Ok(output.clone());
        } else if MAKES_DIRECTORIES.contains(&&*program) {
            let names = texts.iter().flat_map(|text| Path::new(OsStr::from_bytes(text)).iter());
            self.mentioned.extend(names.map(OsStr::to_owned));
        }
        let output = wrapped.unwrap_or_else(|| self.output(&program, arguments, &texts, input));
        self.spend(input.map_or(0, Word::size) + output.size())?;
        let mut written = Vec::new();
        for text in &texts[..if self.written.is_empty() { 0 } else { texts.len() }] {
            let name = text.split_once_str("=").filter(|_| text.starts_with(b"--")).map_or(&text[..], |(_, name)| name);
            let Some(content) = self.content_of(name) else { continue };
            self.spend(content.size())?;
            written.push((self.scope.directory.locate(name), content.text()));
        }
        self.instructions.push(Instruction::Run(Command {
            program: program.into_owned(),
            location,
            words: arguments.to_vec(),
            directory: self.scope.directory.clone(),
            environment: Rc::clone(&self.scope.exported),
            input: input.cloned(),
            certain: self.certain,
            awaited: self.awaited.clone(),
            written,
            depth: self.depth,
        }));
        Ok(output)
    }

    /// Whether the program is a builtin that only changes the shell.
    fn builtin(&mut self, program: &str, words: &[Word], texts: &[Vec<u8>], input: Input) -> Result<bool> {
        let names =
            |valued| Options::parse(texts, valued).operands.into_iter().map(|name| name.to_str_lossy().into_owned());
        match program {
            "cd" => self.change_directory(words),
            "pushd" => {
                self.spend(self.scope.pushed.len() * size_of::<Directory>())?;
                self.scope.pushed.push(self.scope.directory.clone());
                self.change_directory(words);
            }
            "popd" => self.scope.directory = self.scope.pushed.pop().unwrap_or_else(|| self.scope.directory.clone()),
            "export" => words.iter().try_for_each(|word| self.export_word(word).map(drop))?,
            "unset" => {
                self.copy_environment()?;
                names("").for_each(|name| self.scope.unset(&name));
            }
            "read" | "mapfile" | "readarray" => {
                let line = input.filter(|input| matches!(input, Word::Found(_))).cloned();
                for name in names("d n N p t u") {
                    self.set(&name, [line.clone().unwrap_or_else(Word::unknown)].into())?;
                }
            }
            "printf" if texts.len() > 1 && texts[0] == b"-v" => {
                self.set(&texts[1].to_str_lossy(), [Word::unknown()].into())?;
            }
            // Bash expands aliases only on request, but the shells that hosts keep open do.
            "alias" => {
                for (name, body) in texts.iter().filter_map(|text| text.split_once_str("=")) {
                    self.set(&format!("alias {}", name.as_bstr()), [Word::new(body)].into())?;
                }
            }
            "shift" => {
                let count = texts.first().map_or(Some(1), |count| count.to_str().ok()?.parse().ok());
                let rest = self.scope.positional.as_ref().zip(count).and_then(|(all, count)| all.get(count..));
                self.scope.positional = rest.map(Into::into);
            }
            "set" => {
                let options = Options::parse_leading(texts, "o");
                self.scope.exits_on_error |= options.has("e");
                self.scope.exits_on_error &= !words.iter().any(|word| word.is("+e"));
                if words.iter().any(|word| word.is("--")) {
                    self.scope.positional = Some(words[words.len() - options.operands.len()..].into());
                }
            }
            ":" | "true" | "false" | "test" | "[" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn change_directory(&mut self, words: &[Word]) {
        let here = self.scope.directory.clone();
        let operand = words.iter().find(|word| word.is("-") || !word.text().starts_with(b"-"));
        let target = match operand {
            None => self.scope.get("HOME").and_then(|home| home.first().cloned()),
            Some(dash) if dash.is("-") => self.scope.previous_directory.as_ref().map(Word::of_directory),
            Some(Word::Found(_)) => None,
            Some(word) => word.expand(&here).pop().map(Word::Text),
        };
        let there = here.enter(&target.unwrap_or_else(Word::unknown).text());
        let is_made = there.path.file_name().is_some_and(|name| self.mentioned.contains(name));
        if there.known && !is_made && !there.path.is_dir() {
            self.scope.fallback.get_or_insert_with(|| here.clone());
        }
        (self.scope.directory, self.scope.previous_directory) = (there, Some(here));
    }
}
