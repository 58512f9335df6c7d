//! Translation of whole segments, with guards.
//!
//! A batch takes at most four calls of the engine: all sentences, the retries of those that
//! failed a check, the sentences again in their context, and the word alignments of those with tags.

mod assemble;
mod batch;
mod context;
mod mask;
mod placement;
mod reading;
mod retry;
mod unmask;

use rustc_hash::FxHashMap;

use super::engine::Generator;
use super::{TaskError, TranslationModel};
use crate::model::LoadOptions;
use crate::model::language::primary;
use crate::search::Settings;
use crate::text::{Alphabet, Glossary, Languages, Markup, Outcome, Rule};

/// The choices of a [`Translator`].
#[derive(Clone, Debug, Default)]
pub struct TranslateOptions {
    /// How to search, except for `n_best`. Without it, as the model's files say.
    pub settings: Option<Settings>,
    /// Text that each translation begins with.
    pub prefix: String,
    /// Required, forbidden and do-not-translate terms.
    pub glossary: Glossary,
    /// Replacements made in each translation, in order.
    pub rules: Vec<Rule>,
    /// How many earlier sentences the model sees: those of the same segment, and those given to
    /// [`Translator::translate_after`].
    pub context: usize,
}

/// Translates segments of any length, keeping their layout, tags and placeholders.
///
/// Whatever may have been lost or invented is retried and then flagged.
///
/// ```no_run
/// use postedit::tasks::Translator;
///
/// let mut translator = Translator::load("en", "de")?;
/// let outcome = translator.translate_text("Turn the <b>printer</b> off. Wait %d seconds.")?;
/// println!("{}", outcome.target.text);
/// # Ok::<(), postedit::tasks::TaskError>(())
/// ```
#[derive(Clone)]
pub struct Translator<Model = Generator> {
    /// The engine, for its statistics and for work without guards.
    pub model: Model,
    /// Changes take effect at the next call.
    pub options: TranslateOptions,
    alphabet: Alphabet,
}

impl Translator {
    /// Loads the default model for a pair of languages, on the best device.
    pub fn load(from: &str, to: &str) -> Result<Self, TaskError> {
        let generator = Generator::load(&[], Some(from), Some(to), &LoadOptions::default())?;
        Ok(Translator::new(generator, TranslateOptions::default()))
    }
}

impl<Model: TranslationModel> Translator<Model> {
    /// Puts the guards around a model.
    pub fn new(model: Model, options: TranslateOptions) -> Self {
        let alphabet = Alphabet::new(|text| model.view(text));
        Translator { model, options, alphabet }
    }

    /// Returns an outcome for each segment, and calls `progress` with the number of segments newly done.
    ///
    /// Every code of a segment is in its translation once. Large batches are much faster than small ones.
    pub fn translate(
        &mut self,
        segments: &[Markup],
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Outcome>, TaskError> {
        self.run(segments, &vec![Vec::new(); segments.len()], progress)
    }

    /// Like [`Translator::translate`] for each `(preceding segments, segment)`. It reads as many
    /// sentences of those as [`TranslateOptions::context`] says.
    pub fn translate_after(
        &mut self,
        segments: &[(&[Markup], &Markup)],
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Outcome>, TaskError> {
        // Most context is itself among the segments, and is translated only once.
        let mut all: Vec<Markup> = segments.iter().map(|&(_, segment)| segment.clone()).collect();
        let mut owners = Vec::from_iter(0..segments.len());
        let mut places: FxHashMap<_, _> = segments.iter().map(|pair| pair.1).zip(0..).collect();
        let mut before = vec![Vec::new(); segments.len()];
        for (owner, (context, _)) in segments.iter().enumerate() {
            for earlier in &context[context.len().saturating_sub(self.options.context)..] {
                before[owner].push(*places.entry(earlier).or_insert_with(|| {
                    all.push(earlier.clone());
                    owners.push(owner);
                    all.len() - 1
                }));
            }
        }
        self.run(&all, &before, progress).map_err(|error| error.renumbered(&owners))
    }

    fn run(
        &mut self,
        segments: &[Markup],
        before: &[Vec<usize>],
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Outcome>, TaskError> {
        if let Some(index) = segments.iter().position(|segment| !segment.is_valid()) {
            return Err(TaskError::InvalidCodes { index });
        }
        let Translator { model, options, alphabet } = self;
        alphabet
            .learn(segments.iter().map(|segment| segment.text.as_str()), |text| model.view(text));
        let settings =
            Settings { n_best: 1, ..options.settings.clone().unwrap_or_else(|| model.settings()) };
        let (from, to) = model.languages();
        let languages =
            Languages::new(&primary(from.unwrap_or_default()), &primary(to.unwrap_or_default()));
        batch::Batch::new(segments, languages, options, settings, alphabet)
            .translate(model, before, progress)
    }

    /// Translates one text.
    pub fn translate_text(&mut self, text: &str) -> Result<Outcome, TaskError> {
        Ok(self.translate(&[text.into()], &mut |_| {})?.pop().unwrap_or_default())
    }
}
