//! One entry of a PO file: where its parts stand, and how they are rewritten.

use std::ops::Range;

use super::directives::escape_strays;
use super::plurals::MAX_FORMS;
use super::strings;
use crate::formats::block::{Block, Edit, Layout, Splice, Style};
use crate::formats::tape::Tape;
use crate::formats::{Error, Mark, Unit};
use crate::text::Markup;

/// A keyword with its string.
pub(super) struct Field {
    pub span: Range<usize>,
    pub text: String,
}

#[derive(Default)]
pub(super) struct Entry {
    pub context: Option<Field>,
    pub id: Option<Field>,
    pub plural: Option<Field>,
    pub translations: Vec<Field>,
    /// The `#,` lines, each with its line ending.
    flag_lines: Vec<Range<usize>>,
    flags: Vec<String>,
    /// Where a new `#,` line belongs.
    flags_place: Option<usize>,
}

impl Entry {
    /// Reads up to the end of the next entry, passing over obsolete ones.
    pub fn read(tape: &mut Tape) -> Result<Option<Self>, Error> {
        let mut entry = Self::default();
        while let Some(range) = tape.read_line()? {
            let line = tape.held()[range.clone()].trim();
            let continues = line.is_empty() || line.starts_with('"') || line.starts_with("msgstr");
            if !entry.translations.is_empty() && !continues {
                tape.unread_from(range.start);
                break;
            }
            let end = tape.held().len();
            entry
                .add(line, range.clone(), end)
                .map_err(|cause| tape.error_at(range.start, cause))?;
            if entry.is_obsolete_so_far(line) {
                return Ok(Some(Self::default()));
            }
        }
        match entry.id.as_ref().or(entry.context.as_ref()) {
            Some(field) if entry.translations.is_empty() => {
                Err(tape.error_at(field.span.start, "this entry has no msgstr"))
            }
            _ => Ok((!tape.held().is_empty()).then_some(entry)),
        }
    }

    fn is_obsolete_so_far(&self, line: &str) -> bool {
        line.starts_with("#~") && self.context.is_none() && self.id.is_none()
    }

    fn add(&mut self, line: &str, span: Range<usize>, line_end: usize) -> Result<(), String> {
        if line.starts_with("#,") {
            self.flag_lines.push(span.start..line_end);
            self.flags.extend(line.split(',').skip(1).map(|flag| flag.trim().to_owned()));
        } else if line.starts_with("#|") || line.starts_with("msg") {
            self.flags_place.get_or_insert(span.start);
        }
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let (keyword, string) = line.split_at(line.find('"').unwrap_or(line.len()));
        let field = Field { span, text: strings::parse(string)? };
        let has_id = self.id.is_some();
        match keyword.trim_end() {
            "" => {
                let last = self.translations.last_mut().or(self.plural.as_mut());
                let last = last.or(self.id.as_mut()).or(self.context.as_mut());
                let last = last.ok_or("this string follows no keyword")?;
                last.text.push_str(&field.text);
                last.span.end = field.span.end;
            }
            "msgctxt" if !has_id && self.context.is_none() => self.context = Some(field),
            "msgid" if !has_id => self.id = Some(field),
            "msgid_plural" if has_id && self.plural.is_none() => self.plural = Some(field),
            keyword if has_id && self.is_next_translation(keyword) => self.translations.push(field),
            keyword => return Err(format!("'{keyword}' is out of place here")),
        }
        Ok(())
    }

    fn is_next_translation(&self, keyword: &str) -> bool {
        let form = self.translations.len();
        form < if self.plural.is_some() { MAX_FORMS } else { 1 } && keyword == self.keyword(form)
    }

    fn keyword(&self, form: usize) -> String {
        if self.plural.is_some() { format!("msgstr[{form}]") } else { "msgstr".to_owned() }
    }

    fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }

    /// Whether the file wraps long strings, going by this entry.
    fn wraps(&self, raw: &str) -> bool {
        let lines = self
            .id
            .iter()
            .chain(&self.translations)
            .flat_map(|field| raw[field.span.clone()].lines());
        let is_unwrapped = |line: &str| {
            line.chars().count() > strings::WIDTH + 10 && line.matches(' ').count() > 3
        };
        !self.has_flag("no-wrap") && !lines.into_iter().any(is_unwrapped)
    }

    fn add_fuzzy(&self, raw: &str, newline: &str) -> Option<Splice> {
        if self.has_flag("fuzzy") {
            return None;
        }
        let Some(line) = self.flag_lines.first() else {
            return self.flags_place.map(|place| (place..place, format!("#, fuzzy{newline}")));
        };
        let place = line.start + raw[line.clone()].find(',')?;
        Some((place..place, ", fuzzy".to_owned()))
    }

    fn remove_fuzzy(&self, raw: &str) -> Option<Splice> {
        let is_fuzzy = |line: &&Range<usize>| {
            raw[(*line).clone()].split(',').any(|flag| flag.trim() == "fuzzy")
        };
        let line = self.flag_lines.iter().find(is_fuzzy)?.clone();
        let text = raw[line.clone()].trim_end();
        let kept: Vec<_> = text.split(',').filter(|flag| flag.trim() != "fuzzy").collect();
        Some(match kept.len() {
            1 => (line, String::new()),
            _ => (line.start..line.start + text.len(), kept.join(",")),
        })
    }
}

impl Layout for Entry {
    /// `msgfmt` demands that source and target agree in starting and in ending with a line break.
    fn fit(&self, unit: &Unit, target: &mut Markup) -> Option<String> {
        let source = unit.source.text.as_str();
        // These two characters separate the parts of a compiled entry.
        let mut text = target.text.replace(['\0', '\x04'], "");
        if !text.is_empty() && source.starts_with('\n') != text.starts_with('\n') {
            let breaks = &source[..source.len() - source.trim_start_matches('\n').len()];
            text = format!("{breaks}{}", text.trim_start_matches('\n'));
        }
        if !text.is_empty() && source.ends_with('\n') != text.ends_with('\n') {
            let breaks = &source[source.trim_end_matches('\n').len()..];
            text = format!("{}{breaks}", text.trim_end_matches('\n'));
        }
        let fields = self.id.iter().chain(&self.plural).chain(&self.translations);
        let originals: Vec<_> = fields.map(|field| field.text.as_str()).collect();
        let escaped = self.flags.iter().find_map(|flag| escape_strays(&text, flag, &originals));
        let has_strays = escaped.as_ref().is_some_and(|escaped| *escaped != text);
        let text = escaped.unwrap_or(text);
        if text != target.text {
            *target = text.into();
        }
        has_strays.then(|| "A sign that would break the format string was doubled.".to_owned())
    }

    fn splices(&self, block: &Block, edits: &[Edit], style: &Style) -> Vec<Splice> {
        let (raw, Some(last)) = (block.raw.as_str(), self.translations.last()) else {
            return Vec::new();
        };
        let Some(last_edit) = edits.last() else { return Vec::new() };
        let wraps = self.wraps(raw);
        let mut splices = Vec::new();
        for form in 0..=last_edit.unit {
            let edit = edits.iter().find(|edit| edit.unit == form);
            let text =
                edit.and_then(|edit| edit.target.as_ref()).map(|target| target.text.as_str());
            let write = |text| strings::write(&self.keyword(form), text, wraps, style.newline);
            splices.extend(match self.translations.get(form) {
                Some(old) => text.map(|text| (old.span.clone(), write(text))),
                None => {
                    let line = format!("{}{}", style.newline, write(text.unwrap_or_default()));
                    Some((last.span.end..last.span.end, line))
                }
            });
        }
        // The flag speaks for all the forms.
        if edits.iter().any(|edit| edit.mark == Mark::Machine) {
            splices.extend(self.add_fuzzy(raw, style.newline));
        } else if edits.len() == block.units.len()
            && edits.iter().all(|edit| edit.mark == last_edit.mark)
        {
            splices.extend(self.remove_fuzzy(raw));
        }
        splices
    }
}
