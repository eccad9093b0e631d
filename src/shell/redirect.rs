//! A statement's redirections.

use anyhow::Result;
use shuck_ast::{self as ast, RedirectKind, RedirectTarget, Stmt};

use super::instruction::{Instruction, Redirection};
use super::location::{Location, is_known};
use super::walk::{Input, Walker, joined};
use super::word::Word;

enum Redirected {
    Input(Word),
    /// Output goes to the file of the instruction with this index.
    ToFile(usize),
    Other,
}

impl Walker<'_> {
    pub fn statement(&mut self, statement: &Stmt, input: Input) -> Result<Word> {
        self.spend(size_of::<Instruction>())?;
        let mut fed = None;
        let mut receiver = None;
        for redirect in &statement.redirects {
            let is_standard_output = matches!(redirect.fd, None | Some(1));
            match self.redirect(redirect)? {
                Redirected::Input(text) => fed = Some(text),
                Redirected::ToFile(index) if is_standard_output => receiver = Some(index),
                _ => {}
            }
        }
        let output = self.command(&statement.command, fed.as_ref().or(input))?;
        let Some(Instruction::Redirect(redirection)) = receiver.map(|index| &mut self.instructions[index]) else {
            return Ok(output);
        };
        let text = output.text();
        redirection.content = is_known(&text).then(|| text.clone());
        if let Location::Exactly(path) = &redirection.target {
            let earlier = self.written.remove(path).filter(|_| redirection.appends);
            self.written.insert(path.clone(), [earlier.unwrap_or_default(), text].concat());
        }
        self.spend(2 * output.size())?;
        Ok(Word::new(""))
    }

    fn redirect(&mut self, redirect: &ast::Redirect) -> Result<Redirected> {
        let word = match &redirect.target {
            RedirectTarget::Heredoc(heredoc) => return Ok(Redirected::Input(self.heredoc(&heredoc.body)?)),
            RedirectTarget::Word(word) => word,
        };
        if redirect.kind == RedirectKind::HereString {
            return Ok(Redirected::Input(joined(self.value(word)?, &Word::new("\n"))));
        } else if let [ast::WordPartNode { kind: ast::WordPart::ProcessSubstitution { is_input, .. }, span }] =
            word.parts[..]
        {
            let output = self.substitution(span, false)?;
            return Ok(if is_input { Redirected::Input(output) } else { Redirected::Other });
        }
        let paths = self.words([word])?.first().map(|word| word.expand(&self.scope.directory));
        let Some([path]) = paths.as_deref() else { return Ok(Redirected::Other) };
        let is_descriptor = path.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
        let appends = match redirect.kind {
            RedirectKind::Input if path == b"/dev/null" => return Ok(Redirected::Other),
            RedirectKind::Input => return Ok(Redirected::Input(self.reading(path))),
            RedirectKind::DupInput => return Ok(Redirected::Other),
            RedirectKind::DupOutput if is_descriptor => return Ok(Redirected::Other),
            kind => kind == RedirectKind::Append,
        };
        let target = self.scope.directory.locate(path);
        self.instructions.push(Instruction::Redirect(Redirection { target, appends, content: None }));
        Ok(Redirected::ToFile(self.instructions.len() - 1))
    }

    /// What reading a file gives.
    pub fn reading(&self, path: &[u8]) -> Word {
        self.content_of(path).unwrap_or_else(|| Word::Content(self.scope.directory.locate(path)))
    }

    /// What the line itself wrote to a file.
    pub fn content_of(&self, path: &[u8]) -> Option<Word> {
        let Location::Exactly(path) = self.scope.directory.locate(path) else { return None };
        self.written.get(&path).map(Word::new)
    }
}
