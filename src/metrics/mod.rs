//! BLEU, chrF and TER.
