//! Git's option syntax: bundles, attached values, unique abbreviations and `--no-` forms.
//!
//! A table lists a subcommand's options, separated by spaces, as `s,long`, `long` or `s,`. A trailing `=` marks
//! a value that is required, and `?` one that counts only when attached.

use bstr::ByteSlice;

pub type Word = Vec<u8>;

#[derive(Clone, Copy)]
struct Known {
    short: &'static str,
    long: &'static str,
    needs_value: bool,
    takes_value: bool,
}

impl Known {
    fn parse(entry: &'static str) -> Self {
        let names = entry.trim_end_matches(['=', '?']);
        let (short, long) = names.split_once(',').unwrap_or(("", names));
        Self { short, long, needs_value: entry.ends_with('='), takes_value: names != entry }
    }

    fn name(self) -> &'static str {
        if self.long.is_empty() { self.short } else { self.long }
    }
}

#[derive(Clone, Debug)]
struct Given {
    name: &'static str,
    negated: bool,
    value: Option<Word>,
}

/// A subcommand's arguments. Options go by their long name, or their letter where they have none.
/// Unknown and ambiguous ones are passed over, since a newer git may accept them.
#[derive(Clone, Debug, Default)]
pub struct Options {
    given: Vec<Given>,
    /// Everything that is no option, from both sides of `--`.
    pub operands: Vec<Word>,
    /// How many operands came before `--`, if there was one.
    pub separator: Option<usize>,
    /// Whether git would print its usage and do nothing else.
    pub asks_for_help: bool,
}

impl Options {
    pub fn parse(table: &'static str, args: &[Word]) -> Self {
        let table: Vec<_> = table.split_whitespace().map(Known::parse).collect();
        let mut options = Self::default();
        let mut rest = args.iter();
        let mut ended = false;
        while let Some(word) = rest.next() {
            match word.as_slice() {
                b"--" if options.separator.is_none() => {
                    options.separator = Some(options.operands.len());
                    ended = true;
                }
                _ if ended => options.operands.push(word.clone()),
                b"--end-of-options" => ended = true,
                b"-h" | b"--help" | b"--help-all" | b"--version" => options.asks_for_help = true,
                [b'-', b'-', long @ ..] => options.read_long(&table, long, &mut rest),
                [b'-', bundle @ ..] if !bundle.is_empty() => options.read_bundle(&table, bundle, &mut rest),
                _ => options.operands.push(word.clone()),
            }
        }
        options
    }

    fn read_long<'a>(&mut self, table: &[Known], word: &[u8], rest: &mut impl Iterator<Item = &'a Word>) {
        let (written, attached) = word.split_once_str("=").map_or((word, None), |(name, value)| (name, Some(value)));
        let spellings = table.iter().filter(|known| !known.long.is_empty()).flat_map(|known| {
            let opposite = known.long.strip_prefix("no-").map_or_else(|| format!("no-{}", known.long), str::to_owned);
            [(known.long.to_owned(), known, false), (opposite, known, true)]
        });
        let fitting: Vec<_> = spellings.filter(|(spelling, ..)| spelling.as_bytes().starts_with(written)).collect();
        let exact = fitting.iter().find(|(spelling, ..)| spelling.len() == written.len());
        let Some(&(_, known, negated)) = exact.or(fitting.first().filter(|_| fitting.len() == 1)) else {
            return;
        };
        let next = || rest.next().cloned();
        let value = attached.map(<[u8]>::to_vec).or_else(|| (known.needs_value && !negated).then(next).flatten());
        self.given.push(Given { name: known.name(), negated, value });
    }

    fn read_bundle<'a>(&mut self, table: &[Known], bundle: &[u8], rest: &mut impl Iterator<Item = &'a Word>) {
        for (index, &letter) in bundle.iter().enumerate() {
            let Some(known) = table.iter().find(|known| known.short.as_bytes() == [letter]) else {
                continue;
            };
            let value = match &bundle[index + 1..] {
                [] if known.needs_value => rest.next().cloned(),
                attached @ [_, ..] if known.takes_value => Some(attached.to_vec()),
                _ => None,
            };
            self.given.push(Given { name: known.name(), negated: false, value });
            if known.takes_value {
                return;
            }
        }
    }

    /// Whether the option's last mention turns it on or off.
    pub fn setting(&self, name: &str) -> Option<bool> {
        self.given.iter().rfind(|given| given.name == name).map(|given| !given.negated)
    }

    pub fn has(&self, name: &str) -> bool {
        self.setting(name) == Some(true)
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// One item for each time that the option was given, with its value if it had one.
    pub fn occurrences<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Option<&'a [u8]>> {
        self.given.iter().filter(move |given| given.name == name && !given.negated).map(|given| given.value.as_deref())
    }

    /// The options that are on, written out in full, except those with these names.
    pub fn spelt_without(&self, names: &[&str]) -> Vec<Word> {
        let kept = self.given.iter().filter(|given| !names.contains(&given.name) && self.has(given.name));
        let spell = |Given { name, value, .. }: &Given| {
            let (dashes, equals) = if name.len() == 1 { ("-", "") } else { ("--", "=") };
            let value = value.iter().flat_map(|value| [equals.as_bytes(), value]);
            bstr::concat([dashes.as_bytes(), name.as_bytes()].into_iter().chain(value))
        };
        kept.map(spell).collect()
    }

    /// The option's last value.
    pub fn value<'a>(&'a self, name: &'a str) -> Option<&'a [u8]> {
        self.occurrences(name).last().flatten()
    }
}
