//! Post-editing of whole segments, with guards.

mod mask;
pub(super) mod pairing;
mod segment;

use rayon::prelude::*;

use self::segment::{Context, Segment};
use super::engine::Corrector;
use super::progress::Progress;
use super::{EditingModel, Steering, TaskError};
use crate::model::LoadOptions;
use crate::model::language::primary;
use crate::text::{Alphabet, Glossary, Languages, Markup, Outcome, Rule};

/// The choices of an [`Editor`]. Its search is set in [`Corrector::config`].
#[derive(Clone, Debug, Default)]
pub struct EditOptions {
    /// Terms that an edit may not break, and that are flagged where the draft breaks them.
    pub glossary: Glossary,
    /// Replacements made in each draft after the model's, in order.
    pub rules: Vec<Rule>,
    /// How many earlier sentences the model sees: those of the same segment, and those given to
    /// [`Editor::edit_after`].
    pub context: usize,
}

/// Corrects machine translations, changing only the bytes that need it.
///
/// An edit that would lose or spoil anything is rejected. Faults that remain in a draft are flagged.
///
/// ```no_run
/// use postedit::tasks::Editor;
///
/// let mut editor = Editor::load("en", "de")?;
/// let outcome = editor.edit_text("The bridge opened in 1932.", "Die Brücke öffnete 1932.")?;
/// println!("{}", outcome.target.text);
/// # Ok::<(), postedit::tasks::TaskError>(())
/// ```
pub struct Editor<Model = Corrector> {
    /// The engine, for its settings and statistics.
    pub model: Model,
    /// Changes take effect at the next call.
    pub options: EditOptions,
    /// An estimator that steers the edits, or scores the results.
    pub steering: Option<Steering>,
    alphabet: Alphabet,
}

impl Editor {
    /// Loads the built-in editor for a pair of languages, on the best device.
    pub fn load(from: &str, to: &str) -> Result<Self, TaskError> {
        let corrector = Corrector::load(None, Some(from), Some(to), &LoadOptions::default())?;
        Ok(Editor::new(corrector, EditOptions::default()))
    }
}

impl<Model: EditingModel> Editor<Model> {
    /// Puts the guards around a model.
    pub fn new(model: Model, options: EditOptions) -> Self {
        let alphabet = Alphabet::new(|text| model.view(text));
        Editor { model, options, steering: None, alphabet }
    }

    /// The same guards around another handle to the same model, without any steering.
    pub fn fork(&self, model: Model) -> Self {
        let (options, alphabet) = (self.options.clone(), self.alphabet.clone());
        Editor { model, options, steering: None, alphabet }
    }

    /// Returns an outcome for each `(source, draft)`, and calls `progress` with the number of segments newly done.
    ///
    /// A draft's codes stay as they are and in their order. Large batches are much faster than small ones.
    pub fn edit(
        &mut self,
        segments: &[(Markup, Markup)],
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Outcome>, TaskError> {
        self.edit_after(segments, &[], progress)
    }

    /// Like [`Editor::edit`], where `before` lists the sources and drafts that precede each segment.
    pub fn edit_after(
        &mut self,
        segments: &[(Markup, Markup)],
        before: &[Vec<(Markup, Markup)>],
        progress: &mut dyn FnMut(usize),
    ) -> Result<Vec<Outcome>, TaskError> {
        let before = |index: usize| before.get(index).map_or(&[][..], Vec::as_slice);
        let is_invalid =
            |(source, draft): &(Markup, Markup)| !source.is_valid() || !draft.is_valid();
        if let Some(index) = (0..segments.len())
            .find(|&index| before(index).iter().chain([&segments[index]]).any(is_invalid))
        {
            return Err(TaskError::InvalidCodes { index });
        }
        let Editor { model, options, steering, alphabet } = self;
        let originals = segments;
        alphabet.learn(segments.iter().map(|(source, _)| source.text.as_str()), |text| {
            model.view(text)
        });
        let (from, to) = model.languages();
        let context =
            Context { options, alphabet, languages: Languages::new(&primary(from), &primary(to)) };
        let mut segments: Vec<Segment> = segments
            .par_iter()
            .map(|(source, draft)| Segment::new(source, draft, &context))
            .collect();
        segments
            .iter_mut()
            .for_each(|segment| segment.keep_fitting(|source, draft| model.fits(source, draft)));

        let numbered = segments
            .iter()
            .enumerate()
            .flat_map(|(index, segment)| segment.pairs().map(move |pair| (index, pair)));
        let (owners, pairs): (Vec<_>, Vec<_>) = numbered.unzip();
        let wanted = segments.par_iter().enumerate().filter(|_| options.context > 0);
        let earlier: Vec<_> = wanted
            .flat_map_iter(|(index, segment)| segment.earlier(before(index), &context))
            .collect();
        let mut progress = Progress::new(progress, segments.len(), pairs.len());
        let proposals = match steering {
            _ if pairs.is_empty() => Ok(Vec::new()),
            Some(steering) => {
                steering.correct(model, &pairs, &earlier, &mut |_| progress.advance())
            }
            None => model.correct_after(&pairs, &earlier, &mut |_| progress.advance()),
        };
        let mut proposals = proposals
            .map_err(|error| TaskError::in_segment(error, |index| owners.get(index).copied()))?
            .into_iter();
        let proposals: Vec<Vec<_>> = segments
            .iter()
            .map(|segment| proposals.by_ref().take(segment.pairs().count()).collect())
            .collect();

        let mut outcomes: Vec<Outcome> = segments
            .into_par_iter()
            .zip(proposals)
            .map(|(segment, proposals)| segment.finish(proposals, &context))
            .collect();
        if let Some(steering) = steering.as_mut().filter(|steering| steering.reports) {
            steering
                .estimator
                .annotate(originals.iter().map(|(source, _)| source), &mut outcomes)?;
        }
        progress.finish();
        Ok(outcomes)
    }

    /// Corrects one draft.
    pub fn edit_text(&mut self, source: &str, draft: &str) -> Result<Outcome, TaskError> {
        Ok(self.edit(&[(source.into(), draft.into())], &mut |_| {})?.pop().unwrap_or_default())
    }
}
