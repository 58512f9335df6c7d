//! PO's C-like strings.

use unicode_segmentation::UnicodeSegmentation;

/// The width to which gettext wraps lines.
pub(super) const WIDTH: usize = 79;
const ESCAPES: [(char, char); 9] = [
    ('n', '\n'),
    ('t', '\t'),
    ('r', '\r'),
    ('"', '"'),
    ('\\', '\\'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('f', '\x0C'),
    ('v', '\x0B'),
];

/// The text of the quoted strings on one line.
pub(super) fn parse(line: &str) -> Result<String, &'static str> {
    // Octal and hexadecimal escapes stand for bytes.
    let mut bytes = Vec::with_capacity(line.len());
    let mut rest = line.trim();
    loop {
        rest = rest.strip_prefix('"').ok_or("expected a string in double quotes")?;
        loop {
            let end = rest.find(['"', '\\']).ok_or("a string lacks its closing quote")?;
            bytes.extend_from_slice(&rest.as_bytes()[..end]);
            let is_closed = rest[end..].starts_with('"');
            rest = &rest[end + 1..];
            if is_closed {
                break;
            }
            bytes.push(take_escape(&mut rest));
        }
        rest = rest.trim_start();
        if rest.is_empty() || rest.starts_with('#') {
            return String::from_utf8(bytes).map_err(|_| "escaped bytes are not valid UTF-8");
        }
    }
}

/// An unknown escape keeps its backslash.
fn take_escape(rest: &mut &str) -> u8 {
    if let Some((_, value)) = ESCAPES.iter().find(|(letter, _)| rest.starts_with(*letter)) {
        *rest = &rest[1..];
        return *value as u8;
    }
    let (digits, radix, most) = rest.strip_prefix('x').map_or((*rest, 8, 3), |hex| (hex, 16, 2));
    let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
    let Ok(byte) = u8::from_str_radix(&digits[..length], radix) else { return b'\\' };
    *rest = &digits[length..];
    byte
}

/// `keyword "text"`, on several lines if it has line breaks or, with `wraps`, if it is long.
pub(super) fn write(keyword: &str, text: &str, wraps: bool, newline: &str) -> String {
    let mut lines = Vec::new();
    for paragraph in text.split_inclusive('\n') {
        let (mut line, mut line_width) = (String::new(), 0);
        for word in paragraph.split_inclusive(' ').map(escape) {
            let width = word.graphemes(true).count();
            if wraps && line_width > 0 && line_width + width > WIDTH - 2 {
                lines.push(std::mem::take(&mut line));
                line_width = 0;
            }
            line.push_str(&word);
            line_width += width;
        }
        lines.push(line);
    }
    let is_long = |line: &String| wraps && keyword.len() + 3 + line.chars().count() > WIDTH;
    if lines.len() != 1 || is_long(&lines[0]) {
        lines.insert(0, String::new());
    }
    format!("{keyword} \"{}\"", lines.join(&format!("\"{newline}\"")))
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match ESCAPES.iter().find(|(_, value)| *value == character) {
            Some((letter, _)) => escaped.extend(['\\', *letter]),
            None => escaped.push(character),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_read_as_in_c() {
        assert_eq!(parse(r#""a\"\n" "\303\xA9\q""#).unwrap(), "a\"\né\\q");
        assert!(parse(r#""open\""#).is_err());
    }

    #[test]
    fn what_is_written_reads_back_and_fits_the_width() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["word ", "é ", "\\", "\"", "\n", "\t", " ", "語 "];
        for _ in 0..300 {
            let text: String =
                (0..random.usize(..90)).filter_map(|_| random.choice(pieces)).collect();
            let written = write("msgstr", &text, true, "\n");
            assert!(written.lines().all(|line| line.chars().count() <= WIDTH), "{written}");
            let lines = written["msgstr".len()..].lines();
            assert_eq!(lines.map(|line| parse(line).unwrap()).collect::<String>(), text);
        }
    }
}
