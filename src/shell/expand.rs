//! From words as written to words as a command gets them: quotes, variables, substitutions and splitting.

use std::rc::Rc;

use anyhow::Result;
use bstr::ByteSlice;
use shuck_ast::{self as ast, BourneParameterExpansion as Bourne, HeredocBodyPart, ParameterOp, Span, WordPart};

use super::braces::{self, Atom};
use super::location::{UNKNOWN, is_known};
use super::scope::Value;
use super::walk::Walker;
use super::word::Word;
use super::{escapes, glob};

/// A word half expanded.
#[derive(Default)]
struct Atoms {
    atoms: Vec<Atom>,
    /// A glob or search that an expansion brought in, and the length of the text that stands for it.
    deferred: Option<(Word, usize)>,
}

impl Atoms {
    fn push(&mut self, text: &[u8], kind: fn(u8) -> Atom) {
        self.atoms.extend(text.iter().copied().map(kind));
    }

    fn push_value(&mut self, value: &[Word], quoted: bool) {
        for (index, word) in value.iter().enumerate() {
            self.atoms.extend((index > 0).then_some(Atom::Gap));
            let text = if let Word::Glob(pattern) = word { glob::somewhere(pattern) } else { word.text() };
            if !matches!(word, Word::Text(_)) {
                self.deferred = Some((word.clone(), text.len()));
            }
            self.push(&text, if quoted { Atom::Quoted } else { Atom::Loose });
        }
    }

    /// The glob or search, if the word holds nothing else.
    fn only_deferred(&self) -> Option<Word> {
        self.deferred.clone().filter(|(_, length)| plain(&self.atoms).len() == *length).map(|(word, _)| word)
    }
}

impl Walker<'_> {
    pub fn words<'w>(&mut self, written: impl IntoIterator<Item = &'w ast::Word>) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        let separators =
            self.scope.get("IFS").and_then(|value| value.first().map(Word::text)).filter(|text| is_known(text));
        let separators = separators.unwrap_or_else(|| b" \t\n".to_vec());
        for word in written {
            let mut expanded = Atoms::default();
            self.parts(&word.parts, false, &mut expanded)?;
            if let Some(word) = expanded.only_deferred() {
                words.push(word);
                continue;
            }
            let Some(choices) = braces::expand(&expanded.atoms) else {
                let fixed = expanded.atoms.split(|atom| *atom == Atom::Bare(b'{')).next().unwrap_or_default();
                words.push(Word::new([&plain(fixed), UNKNOWN.as_bytes()].concat()));
                continue;
            };
            for atoms in choices {
                let is_gap = |atom: &Atom| {
                    if let Atom::Loose(byte) = atom { separators.contains(byte) } else { *atom == Atom::Gap }
                };
                for field in self.with_home(atoms).split(is_gap).filter(|field| !field.is_empty()) {
                    self.spend(size_of::<Word>() + field.len())?;
                    words.push(finish(field));
                }
            }
        }
        Ok(words)
    }

    /// One word that is neither split nor globbed, as in an assignment.
    pub fn value(&mut self, word: &ast::Word) -> Result<Word> {
        let mut expanded = Atoms::default();
        self.parts(&word.parts, false, &mut expanded)?;
        Ok(expanded.only_deferred().unwrap_or_else(|| Word::Text(plain(&self.with_home(expanded.atoms)))))
    }

    pub fn heredoc(&mut self, body: &ast::HeredocBody) -> Result<Word> {
        let source = Rc::clone(&self.source);
        let mut text = Vec::new();
        for part in &body.parts {
            let value = match &part.kind {
                HeredocBodyPart::Literal(literal) => [Word::new(literal.as_str(&source, part.span))].into(),
                HeredocBodyPart::Variable(name) => self.variable(name),
                HeredocBodyPart::Parameter(parameter) => self.parameter(parameter)?,
                HeredocBodyPart::ArithmeticExpansion { expression, .. } => self.opaque(expression.slice(&source))?,
                HeredocBodyPart::CommandSubstitution { body: statements, .. } if !body.source_backed => {
                    // With its tabs stripped the body is no slice of the source, so the parser's reading must do.
                    let follow =
                        |walker: &mut Self| statements.iter().try_for_each(|one| walker.statement(one, None).map(drop));
                    self.nested(|walker| walker.subshell(follow))?;
                    [Word::unknown()].into()
                }
                HeredocBodyPart::CommandSubstitution { .. } => [self.substitution(part.span, false)?].into(),
            };
            let value = bstr::join(" ", value.iter().map(Word::text));
            self.spend(value.len())?;
            text.extend(value);
        }
        Ok(Word::Text(text))
    }

    fn parts(&mut self, parts: &[ast::WordPartNode], quoted: bool, out: &mut Atoms) -> Result<()> {
        let source = Rc::clone(&self.source);
        for ast::WordPartNode { kind, span } in parts {
            let value = match kind {
                WordPart::Literal(literal) => {
                    push_literal(literal.syntax_str(&source, *span).as_bytes(), quoted, out);
                    continue;
                }
                WordPart::SingleQuoted { value, dollar } => {
                    let escaped = span.slice(&source).strip_prefix("$'").and_then(|rest| rest.strip_suffix('\''));
                    let decoded = escaped.filter(|_| *dollar).map(|text| escapes::ansi_c(text.as_bytes()));
                    out.atoms.push(Atom::Quotes);
                    out.push(decoded.as_deref().unwrap_or(value.slice(&source).as_bytes()), Atom::Quoted);
                    continue;
                }
                WordPart::DoubleQuoted { parts, .. } => {
                    let is_array = span.slice(&source).ends_with("@\"") || span.slice(&source).ends_with("[@]}\"");
                    out.atoms.extend((!is_array).then_some(Atom::Quotes));
                    self.parts(parts, true, out)?;
                    continue;
                }
                WordPart::Variable(name) => self.variable(name),
                WordPart::Parameter(parameter) => self.parameter(parameter)?,
                WordPart::CommandSubstitution { .. } => [self.substitution(*span, quoted)?].into(),
                WordPart::ProcessSubstitution { .. } => {
                    let output = self.substitution(*span, false)?;
                    let pipe = format!("/dev/fd/{}", self.written.len() + 63);
                    self.written.insert(pipe.clone().into(), output.text());
                    [Word::new(pipe)].into()
                }
                WordPart::ArithmeticExpansion { expression, .. } => self.opaque(expression.slice(&source))?,
                _ => self.opaque(span.slice(&source).get(1..).unwrap_or_default())?,
            };
            self.spend(2 * value.iter().map(Word::size).sum::<usize>())?;
            out.push_value(&value, quoted);
        }
        Ok(())
    }

    fn variable(&mut self, name: &str) -> Value {
        self.known_variable(name).unwrap_or_else(|| [Word::unknown()].into())
    }

    fn known_variable(&mut self, name: &str) -> Option<Value> {
        if self.scope.takes_for_empty(name) && self.spared != Some(name) {
            self.taken_for_empty.insert(name.to_owned());
            return Some([].into());
        }
        self.scope.get(name)
    }

    fn parameter(&mut self, parameter: &ast::ParameterExpansion) -> Result<Value> {
        let source = Rc::clone(&self.source);
        let is_whole = |reference: &ast::VarRef| reference.subscript.is_none() || reference.has_array_selector();
        match parameter.bourne() {
            Some(Bourne::Access { reference }) if is_whole(reference) => return Ok(self.variable(&reference.name)),
            Some(Bourne::Operation { reference, operator, operand_word_ast, .. }) if is_whole(reference) => {
                if matches!(**operator, ParameterOp::Error | ParameterOp::AssignDefault) {
                    self.scope.attend_to(&reference.name);
                }
                let value = self.known_variable(&reference.name);
                let is_empty = |value: &Value| value.iter().all(|word| word.is(""));
                match (&**operator, value, operand_word_ast) {
                    (ParameterOp::UseDefault, Some(value), Some(default)) if is_empty(&value) => {
                        return Ok([self.nested(|walker| walker.value(default))?].into());
                    }
                    (ParameterOp::UseDefault | ParameterOp::Error, Some(value), _) => return Ok(value),
                    (ParameterOp::RemoveSuffixShort { .. } | ParameterOp::RemoveSuffixLong { .. }, Some(value), _)
                        if value.is_empty() =>
                    {
                        return Ok(value);
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        self.opaque(parameter.raw_body.slice(&source))
    }

    /// An expansion whose value is not worked out. The commands in it still count.
    fn opaque(&mut self, text: &str) -> Result<Value> {
        self.substitutions_in(text)?;
        Ok([Word::unknown()].into())
    }

    pub fn substitutions_at(&mut self, span: Span) -> Result<()> {
        self.substitutions_in(span.slice(&Rc::clone(&self.source)))
    }

    /// Follows the command substitutions in text that is no command, by reading it as a here-document.
    fn substitutions_in(&mut self, text: &str) -> Result<()> {
        if text.contains("$(") || text.contains('`') {
            let script = format!(": <<END_OF_EXPANSION\n{text}\nEND_OF_EXPANSION");
            self.nested(|walker| walker.script(script.as_bytes(), None))?;
        }
        Ok(())
    }

    /// Parses the inside again, because the parser takes one that it cannot read for empty.
    pub fn substitution(&mut self, span: Span, quoted: bool) -> Result<Word> {
        let source = Rc::clone(&self.source);
        let script = match span.slice(&source).as_bytes() {
            [b'`', inside @ .., b'`'] => escapes::unescape(inside, if quoted { b"\\`$\"" } else { b"\\`$" }),
            [b'$' | b'<' | b'>', b'(', inside @ .., b')'] => inside.to_vec(),
            _ => {
                self.spend(source.len())?;
                self.unread(source.as_bytes());
                return Ok(Word::unknown());
            }
        };
        Ok(match self.nested(|walker| walker.subshell(|walker| walker.script(&script, None)))? {
            Word::Text(text) => Word::new(text.trim_end_with(|character| character == '\n')),
            deferred => deferred,
        })
    }

    fn with_home(&self, atoms: Vec<Atom>) -> Vec<Atom> {
        let [Atom::Bare(b'~'), rest @ ..] = atoms.as_slice() else { return atoms };
        let end = rest.iter().position(|atom| *atom == Atom::Bare(b'/')).unwrap_or(rest.len());
        let name = match plain(&rest[..end]).as_slice() {
            b"" => "HOME",
            b"+" => "PWD",
            b"-" => "OLDPWD",
            _ => UNKNOWN,
        };
        let home =
            self.scope.get(name).map_or_else(|| UNKNOWN.into(), |home| bstr::concat(home.first().map(Word::text)));
        home.into_iter().map(Atom::Quoted).chain(rest[end..].iter().copied()).collect()
    }
}

fn push_literal(text: &[u8], quoted: bool, out: &mut Atoms) {
    if quoted {
        return out.push(&escapes::unescape(text, b"\\\"$`"), Atom::Quoted);
    }
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => out.atoms.extend(bytes.next().filter(|next| *next != b'\n').map(Atom::Quoted)),
            _ => out.atoms.push(Atom::Bare(byte)),
        }
    }
}

fn plain(atoms: &[Atom]) -> Vec<u8> {
    let byte = |atom: &Atom| match *atom {
        Atom::Bare(byte) | Atom::Loose(byte) | Atom::Quoted(byte) => Some(byte),
        Atom::Gap => Some(b' '),
        Atom::Quotes => None,
    };
    atoms.iter().filter_map(byte).collect()
}

fn finish(field: &[Atom]) -> Word {
    let has = |byte| field.contains(&Atom::Bare(byte)) || field.contains(&Atom::Loose(byte));
    let text = plain(field);
    // An extended glob, such as `!(keep)`, may match anything in its directory.
    if let Some(group) = field.iter().position(|atom| *atom == Atom::Bare(b'(')) {
        return Word::new([&plain(&field[..group.saturating_sub(1)]), UNKNOWN.as_bytes()].concat());
    } else if !is_known(&text) || !(has(b'*') || has(b'?') || (has(b'[') && has(b']'))) {
        return Word::Text(text);
    }
    let escaped = field.iter().flat_map(|atom| match *atom {
        Atom::Quoted(byte @ (b'*' | b'?' | b'[' | b']' | b'\\')) | Atom::Loose(byte @ b'\\') => {
            vec![b'\\', byte]
        }
        _ => plain(&[*atom]),
    });
    Word::Glob(escaped.collect())
}
