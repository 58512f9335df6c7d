//! A file's encoding, and the characters that it can hold.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// encoding_rs reads ASCII and some ISO 8859 parts as their Windows supersets. Other readers do
/// not, so new text must keep to the set that the file names.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Repertoire {
    Full,
    Iso,
    Ascii,
}

/// How a file's text is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Charset {
    pub encoding: &'static Encoding,
    pub has_bom: bool,
    repertoire: Repertoire,
}

impl Charset {
    pub const UTF_8: Self = Self { encoding: UTF_8, has_bom: false, repertoire: Repertoire::Full };

    /// The byte order mark at the start of `head` decides, then `label`; the default is UTF-8.
    pub fn new(head: &[u8], label: Option<&str>) -> Result<Self, String> {
        if let Some((encoding, _)) = Encoding::for_bom(head) {
            return Ok(Self { encoding, has_bom: true, ..Self::UTF_8 });
        }
        let label = label.unwrap_or("utf-8").to_ascii_lowercase();
        // A gettext template says `charset=CHARSET`, which promises no more than ASCII.
        if label == "charset" || label.contains("ascii") {
            return Ok(Self { repertoire: Repertoire::Ascii, ..Self::UTF_8 });
        }
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            format!("unknown encoding '{label}'; use a name such as windows-1252")
        })?;
        let is_iso =
            encoding.is_single_byte() && (label.contains("8859") || label.contains("latin"));
        let repertoire = if is_iso { Repertoire::Iso } else { Repertoire::Full };
        Ok(Self { encoding, has_bom: false, repertoire })
    }

    /// Whether it holds every character.
    pub fn is_unicode(self) -> bool {
        self.repertoire == Repertoire::Full && self.encoding.output_encoding() == UTF_8
    }

    pub fn holds(self, character: char) -> bool {
        if character.is_ascii() || self.is_unicode() {
            return true;
        }
        let mut buffer = [0; 4];
        let (bytes, _, is_lost) = self.encoding.encode(character.encode_utf8(&mut buffer));
        match self.repertoire {
            Repertoire::Full => !is_lost,
            Repertoire::Iso => !is_lost && bytes.iter().all(|&byte| byte >= 0xA0),
            Repertoire::Ascii => false,
        }
    }

    pub fn encode(self, text: &str) -> Cow<'_, [u8]> {
        // encoding_rs does not write UTF-16.
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            self.encoding.encode(text).0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_subset_holds_less_than_its_windows_superset() {
        let holds = |label, character| Charset::new(b"", Some(label)).unwrap().holds(character);
        assert!(holds("windows-1252", '“') && !holds("windows-1252", 'ж'));
        assert!(holds("ISO-8859-1", 'é') && !holds("ISO-8859-1", '“'));
        assert!(holds("us-ascii", 'e') && !holds("us-ascii", 'é'));
        assert!(holds("utf-16le", '🚀'));
    }
}
