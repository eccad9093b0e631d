//! Backslashes, in their several dialects.

/// Decodes `$'…'`, `echo -e` and the format of `printf`.
pub fn ansi_c(text: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::new();
    let mut rest = text;
    while let [first, after @ ..] = rest {
        rest = after;
        let (b'\\', [letter, tail @ ..]) = (first, after) else {
            decoded.push(*first);
            continue;
        };
        rest = tail;
        match letter {
            b'0'..=b'7' => {
                rest = after;
                decoded.push(number(&mut rest, 8, 3).to_le_bytes()[0]);
            }
            b'E' => decoded.push(0x1b),
            b'c' if !rest.is_empty() => decoded.extend(rest.split_off_first().map(|next| next & 0x1f)),
            b'x' | b'u' | b'U' if !rest.first().is_some_and(u8::is_ascii_hexdigit) => decoded.extend([b'\\', *letter]),
            b'x' => decoded.push(number(&mut rest, 16, 2).to_le_bytes()[0]),
            b'u' | b'U' => {
                let character = char::from_u32(number(&mut rest, 16, if *letter == b'u' { 4 } else { 8 }));
                decoded.extend(character.unwrap_or_default().to_string().bytes());
            }
            b'\\' | b'\'' | b'"' | b'?' => decoded.push(*letter),
            _ => match b"abefnrtv".iter().position(|known| known == letter) {
                Some(index) => decoded.push(b"\x07\x08\x1b\x0c\n\r\t\x0b"[index]),
                None => decoded.extend([b'\\', *letter]),
            },
        }
    }
    decoded
}

fn number(rest: &mut &[u8], radix: u32, most: usize) -> u32 {
    let digits: Vec<_> = rest.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix)).collect();
    *rest = &rest[digits.len()..];
    digits.iter().fold(0, |value, digit| value * radix + digit)
}

/// Drops the backslash before each of `special`, and escaped line breaks, as double quotes and backticks do.
pub fn unescape(text: &[u8], special: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match bytes.next_if(|next| byte == b'\\' && (special.contains(next) || *next == b'\n')) {
            Some(b'\n') => {}
            escaped => plain.push(escaped.unwrap_or(byte)),
        }
    }
    plain
}
