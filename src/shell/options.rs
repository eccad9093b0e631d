//! Options as `getopt_long` reads them, for programs other than git.

use bstr::ByteSlice;

#[derive(Default)]
pub struct Options {
    /// Names without their dashes, and values.
    given: Vec<(String, Option<Vec<u8>>)>,
    pub operands: Vec<Vec<u8>>,
}

impl Options {
    /// `valued` lists the options that take a value, such as `t target-directory`. A letter with `?` after it
    /// takes only the rest of its own word.
    pub fn parse(words: &[Vec<u8>], valued: &str) -> Self {
        Self::read(words, valued, false)
    }

    /// For programs that run their operands: options end at the first of those.
    pub fn parse_leading(words: &[Vec<u8>], valued: &str) -> Self {
        Self::read(words, valued, true)
    }

    fn read(words: &[Vec<u8>], valued: &str, leading: bool) -> Self {
        let listed = |name: &str| valued.split(' ').any(|entry| entry == name);
        let mut options = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            match word.as_slice() {
                b"--" => break,
                [b'-', b'-', long @ ..] => {
                    let (name, value) =
                        long.split_once_str("=").map_or((long, None), |(name, value)| (name, Some(value)));
                    let name = name.to_str_lossy().into_owned();
                    let value =
                        value.map(<[u8]>::to_vec).or_else(|| is_among(&name, valued).then(|| words.next().cloned())?);
                    options.given.push((name, value));
                }
                [b'-', letters @ ..] if !letters.is_empty() => {
                    for (index, letter) in letters.iter().enumerate() {
                        let name = char::from(*letter).to_string();
                        let attached = || Some(letters[index + 1..].to_vec()).filter(|rest| !rest.is_empty());
                        if listed(&name) {
                            options.given.push((name, attached().or_else(|| words.next().cloned())));
                            break;
                        } else if listed(&format!("{name}?")) {
                            options.given.push((name, attached()));
                            break;
                        }
                        options.given.push((name, None));
                    }
                }
                _ => {
                    options.operands.push(word.clone());
                    if leading {
                        break;
                    }
                }
            }
        }
        options.operands.extend(words.cloned());
        options
    }

    /// Whether any of these options, such as `r R recursive`, was given in full or abbreviated.
    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(given, _)| is_among(given, names))
    }

    /// The last value of any of these options.
    pub fn value(&self, names: &str) -> Option<&[u8]> {
        self.values(names).last()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &[u8]> {
        let values = self.given.iter().filter(|(given, _)| is_among(given, names));
        values.filter_map(|(_, value)| value.as_deref()).collect::<Vec<_>>().into_iter()
    }
}

fn is_among(given: &str, names: &str) -> bool {
    names.split(' ').any(|name| name == given || (given.len() > 1 && !name.ends_with('?') && name.starts_with(given)))
}
