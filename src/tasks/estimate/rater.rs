//! An encoder with a head: how each architecture lays out its input, and what its rows mean.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::parts::{squeezed, tokens_of};
use super::{MAX_TOKENS, Reading, Sentence};
use crate::model::estimator::{Architecture, EstimatorConfig};
use crate::model::network::{Input, Member, Reader};
use crate::model::{EncoderInput, LoadOptions, ModelError, Side, Tokenizer};
use crate::search::SearchError;
use crate::tasks::engine::{EngineError, token_spans};

/// In a joint model's rows: the log-odds that a token's word is bad, and that the gap before it is.
pub const WORD_COLUMN: usize = 1;
pub const GAP_COLUMN: usize = 2;

/// A sentence as a network reads it.
pub struct Layout {
    pub input: Input,
    /// The result's rows for each source word, target word and gap. The score is in row 0.
    pub rows: [Vec<Range<usize>>; 3],
}

impl Layout {
    pub fn new(
        sentence: Sentence,
        config: &EstimatorConfig,
        tokenizer: &Tokenizer,
    ) -> Result<Self, ModelError> {
        let [source, target] = sentence.texts.map(squeezed);
        let alone = |text| tokenizer.encode_for_encoder(text, None);
        let together = || {
            tokenizer.encode_for_encoder(&source, Some(target.as_str()).filter(|_| config.pairs))
        };
        let input = match config.architecture {
            Architecture::Mono => Input { sequences: vec![together()?], second: vec![0] },
            Architecture::Siamese => {
                Input { sequences: vec![alone(&source)?, alone(&target)?], second: Vec::new() }
            }
            Architecture::Micro => return Self::micro(sentence, &config.gap, tokenizer),
            Architecture::Joint => {
                let counts = [
                    tokenizer.encode_source(&source)?.len(),
                    tokenizer.encode_source(&target)?.len(),
                ];
                return Ok(Self::joint(sentence, together()?, counts, tokenizer));
            }
        };
        Ok(Layout { input, rows: Default::default() })
    }

    fn joint(
        sentence: Sentence,
        sequence: EncoderInput,
        counts: [usize; 2],
        tokenizer: &Tokenizer,
    ) -> Self {
        let end = sequence.tokens.len() - 1;
        let [source, target] = [(0, 1), (1, end - counts[1])].map(|(side, first)| {
            let spans = token_spans(
                sentence.texts[side],
                &sequence.tokens[first..][..counts[side]],
                tokenizer,
                Side::Source,
            );
            let rows = tokens_of(sentence.words[side], &spans).into_iter();
            rows.map(|own| first + own.start..first + own.end).collect::<Vec<_>>()
        });
        let gaps =
            target.iter().map(|word| word.start).chain([end]).map(|row| row..row + 1).collect();
        Layout {
            input: Input { sequences: vec![sequence], second: (0..=end as u32).collect() },
            rows: [source, target, gaps],
        }
    }

    /// Words are tokenised one by one, and each is tagged at its first token.
    fn micro(sentence: Sentence, gap: &str, tokenizer: &Tokenizer) -> Result<Self, ModelError> {
        let words = |side: usize| {
            sentence.words[side]
                .iter()
                .map(move |word| (&sentence.texts[side][word.clone()], Some(side)))
        };
        let gap = (gap, Some(2));
        let all =
            words(0).chain([("[SEP]", None), gap]).chain(words(1).flat_map(|word| [word, gap]));
        let mut tokens = tokenizer.encode_for_encoder("", None)?.tokens;
        let (end, mut second, mut rows) = (tokens.pop(), Vec::new(), <[Vec<_>; 3]>::default());
        for (word, kind) in all {
            if let Some(kind) = kind {
                rows[kind].push(second.len()..second.len() + 1);
                second.push(tokens.len() as u32);
            }
            let own = tokenizer.encode_source(word)?;
            tokens.extend(
                tokenizer.unknown(Side::Source).filter(|_| own.is_empty()).into_iter().chain(own),
            );
        }
        tokens.extend(end);
        Ok(Layout {
            input: Input {
                sequences: vec![EncoderInput { tokens, token_types: Vec::new() }],
                second,
            },
            rows,
        })
    }
}

/// A trained estimator or classifier on its device.
pub struct Rater {
    pub name: String,
    pub config: EstimatorConfig,
    pub reader: Reader,
    pub warnings: Vec<String>,
    pub tokenizer: Arc<Tokenizer>,
}

impl Rater {
    pub fn load(
        name: &str,
        config: EstimatorConfig,
        options: &LoadOptions,
    ) -> Result<Self, EngineError> {
        let model = config.load(name, options)?;
        let reader =
            Reader::new(Member { executor: model.executor, transformer: model.transformer });
        Ok(Rater {
            name: model.name,
            config,
            reader,
            warnings: model.warnings,
            tokenizer: model.tokenizer,
        })
    }

    pub fn estimator(
        name: &str,
        config: EstimatorConfig,
        options: &LoadOptions,
    ) -> Result<Self, EngineError> {
        if !config.pairs || (config.architecture == Architecture::Mono && !config.labels.is_empty())
        {
            return Err(ModelError::Unsuitable(format!(
                "{name} is a classifier; use `postedit classify`"
            ))
            .into());
        }
        Self::load(name, config, options)
    }

    pub fn tags_words(&self) -> bool {
        matches!(self.config.architecture, Architecture::Micro | Architecture::Joint)
    }

    pub fn max_tokens(&self) -> usize {
        self.reader.member.transformer.encoders[0].max_tokens
    }

    pub fn fits(&self, sentence: Sentence) -> Result<bool, EngineError> {
        let is_micro = self.config.architecture == Architecture::Micro;
        let limit = self.max_tokens().min(MAX_TOKENS << u8::from(is_micro));
        // A byte gives at most a token, and the start of a word one more.
        let most = |side: usize| sentence.texts[side].len() + sentence.words[side].len();
        if !is_micro && most(0) + most(1) + 8 <= limit {
            return Ok(true);
        }
        // A joint model's input is as long as a plain one's, which is quicker to lay out.
        let architecture = if self.tags_words() && !is_micro {
            Architecture::Mono
        } else {
            self.config.architecture
        };
        let input = Layout::new(
            sentence,
            &EstimatorConfig { architecture, ..self.config.clone() },
            &self.tokenizer,
        )?
        .input;
        Ok(input.sequences.iter().all(|sequence| sequence.tokens.len() <= limit))
    }

    /// The layout of each sentence, and the head's numbers for it.
    pub fn outputs(
        &mut self,
        sentences: &[Sentence],
        advance: &mut dyn FnMut(),
    ) -> Result<Vec<(Layout, Vec<f32>)>, EngineError> {
        let (config, tokenizer) = (&self.config, &*self.tokenizer);
        let mut layouts = sentences
            .par_iter()
            .map(|&sentence| Layout::new(sentence, config, tokenizer))
            .collect::<Result<Vec<_>, _>>()?;
        let inputs: Vec<_> =
            layouts.iter_mut().map(|layout| std::mem::take(&mut layout.input)).collect();
        let limit = self.max_tokens();
        for (index, input) in inputs.iter().enumerate() {
            if let Some(tokens) = input
                .sequences
                .iter()
                .map(|sequence| sequence.tokens.len())
                .find(|&tokens| tokens > limit)
            {
                return Err(EngineError::TooLong { index, tokens, limit });
            }
        }
        let outputs = self.reader.read(&inputs, &mut |done| (0..done).for_each(|_| advance()))?;
        match outputs.iter().position(|numbers| !numbers.iter().all(|number| number.is_finite())) {
            Some(index) => Err(SearchError::NotFinite { index }.into()),
            None => Ok(layouts.into_iter().zip(outputs).collect()),
        }
    }

    pub fn read(
        &mut self,
        sentences: &[Sentence],
        advance: &mut dyn FnMut(),
    ) -> Result<Vec<Reading>, EngineError> {
        let outputs = self.outputs(sentences, advance)?;
        let EstimatorConfig { architecture, scale, offset, ref labels, .. } = self.config;
        let bad_class = labels.iter().position(|label| label == "BAD").unwrap_or(1);
        let reading = |(layout, numbers): (Layout, Vec<f32>)| {
            let odds = |kind: usize, row: usize| match architecture {
                Architecture::Micro => {
                    numbers[2 * row + bad_class] - numbers[2 * row + 1 - bad_class]
                }
                _ => numbers[3 * row + if kind == 2 { GAP_COLUMN } else { WORD_COLUMN }],
            };
            let bad = [0, 1, 2].map(|kind| {
                let mean = |rows: &Range<usize>| {
                    rows.clone().map(|row| odds(kind, row)).sum::<f32>() / rows.len() as f32
                };
                layout.rows[kind]
                    .iter()
                    .map(|rows| (1.0 + (-mean(rows)).exp()).recip())
                    .collect::<Vec<_>>()
            });
            let output = match architecture {
                // One less the expected edits a word.
                Architecture::Micro => {
                    1.0 - bad[1].iter().chain(&bad[2]).sum::<f32>() / bad[2].len() as f32
                }
                _ => numbers[0],
            };
            Reading { score: scale * output + offset, bad }
        };
        Ok(outputs.into_iter().map(reading).collect())
    }
}
