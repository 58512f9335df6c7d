//! Estimates without training, from how likely a translation model finds each token.

use super::parts::{squeezed, tokens_of};
use super::{MAX_TOKENS, Reading, Sentence};
use crate::model::Side;
use crate::tasks::engine::{EngineError, Generator, token_spans};

/// A word is bad if the model gives it less than one chance in ten. Gaps are never bad, since a
/// token's probability cannot tell a wrong word from a missing one.
pub const THRESHOLDS: [f32; 2] = [0.9, 1.0];

pub fn fits(generator: &Generator, sentence: Sentence) -> Result<bool, EngineError> {
    let [source, target] = sentence.texts.map(squeezed);
    let lengths = [
        generator.encoder().encode(&source)?.len(),
        3 + generator.runtime.tokenizer().encode_target(&target)?.len(),
    ];
    Ok(lengths
        .into_iter()
        .all(|tokens| tokens <= MAX_TOKENS.min(generator.runtime.trained_tokens())))
}

/// A score is the mean log-probability of the translation's tokens.
pub fn read(
    generator: &mut Generator,
    sentences: &[Sentence],
) -> Result<Vec<Reading>, EngineError> {
    let texts: Vec<_> = sentences.iter().map(|sentence| sentence.texts.map(squeezed)).collect();
    let pairs: Vec<_> =
        texts.iter().map(|[source, target]| (source.as_str(), target.as_str())).collect();
    let scored = generator.score(&pairs)?;
    let tokenizer = generator.runtime.tokenizer();
    let reading = |((sentence, [_, target]), log_probs): ((&Sentence, &[String; 2]), Vec<f32>)| {
        let spans = token_spans(
            sentence.texts[1],
            &tokenizer.encode_target(target)?,
            tokenizer,
            Side::Target,
        );
        let words = tokens_of(sentence.words[1], &spans).into_iter();
        let words: Vec<_> =
            words.map(|tokens| 1.0 - log_probs[tokens].iter().sum::<f32>().exp()).collect();
        let (score, gaps) =
            (log_probs.iter().sum::<f32>() / log_probs.len() as f32, vec![0.0; words.len() + 1]);
        Ok(Reading { score, bad: [Vec::new(), words, gaps] })
    };
    sentences.iter().zip(&texts).zip(scored).map(reading).collect()
}
