//! Reading raw SentencePiece files, whose pieces each family numbers in its own way.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use sentencepiece_rs::{ModelType, Piece, PieceType, SentencePieceProcessor};

use super::codec::{Codec, Splitter};
use super::kind::Kind;
use super::pipeline::specials;
use super::segment::{Method, Segmenter};
use super::vocabulary::{AddedToken, Spelling, Vocabulary};
use crate::model::error::{ModelError, Result};
use crate::model::settings::{Settings, read_bytes, read_json};

/// M2M-100's languages, in the order of their ids. Its files do not always list them.
const M2M_CODES: &str = "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff \
    fi fr fy ga gd gl gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt \
    lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw \
    ta th tl tn tr uk ur uz vi wo xh yi yo zh zu";

/// mBART-50's languages, in the order of their ids. The first 25 are those of mBART.
const MBART_CODES: &str = "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT \
    ja_XX kk_KZ ko_KR lt_LT lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA \
    az_AZ bn_IN fa_IR he_IL hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX \
    sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI";

/// The first four ids of models trained with fairseq.
const FAIRSEQ_SPECIALS: [&str; 4] = ["<s>", "<pad>", "</s>", "<unk>"];

/// The most sentinel tokens of a T5 tokeniser, which usually has 100.
const MAX_SENTINELS: usize = 10_000;

/// A parsed SentencePiece file.
pub struct PieceFile {
    path: PathBuf,
    processor: SentencePieceProcessor,
}

impl PieceFile {
    pub fn read(path: PathBuf) -> Result<Self> {
        match SentencePieceProcessor::from_serialized_model(&read_bytes(&path)?) {
            Ok(processor) => Ok(PieceFile { path, processor }),
            Err(error) => {
                let reason = format!("truncated or not a SentencePiece model ({error})");
                Err(ModelError::invalid(&path, reason))
            }
        }
    }

    fn pieces(&self) -> &[Piece] {
        self.processor.model().pieces()
    }

    fn has(&self, kind: PieceType) -> bool {
        self.pieces().iter().any(|piece| piece.kind == kind)
    }

    fn spelling(&self) -> Spelling {
        Spelling::Marked { byte_fallback: self.has(PieceType::Byte) }
    }

    /// T5's numbering: the pieces as they are, then the sentinels from last to first.
    pub fn t5_vocabulary(
        &self,
        settings: &Settings,
        mut added: Vec<AddedToken>,
        rows: usize,
    ) -> Result<Vocabulary> {
        let pieces = self.pieces();
        let controls = pieces
            .iter()
            .enumerate()
            .filter(|(_, piece)| matches!(piece.kind, PieceType::Control | PieceType::Unknown));
        added.extend(controls.map(|(id, piece)| AddedToken::special(&piece.piece, id)));
        let sentinels = settings.get_or("extra_ids", 100)?;
        if sentinels > MAX_SENTINELS {
            return Err(settings.unsupported("extra_ids"));
        }
        let sentinels = (0..sentinels).rev().map(|number| format!("<extra_id_{number}>"));
        added.extend(sentinels.zip(pieces.len()..).map(|(name, id)| AddedToken::special(name, id)));
        let pieces = pieces.iter().map(|piece| &piece.piece).zip(0..);
        Vocabulary::new(&self.path, rows, pieces, added, self.spelling())
    }

    /// The numbering of mBART and XLM-R: four special tokens in the place of SentencePiece's
    /// three, then the pieces, any language codes and the mask.
    pub fn shifted_vocabulary(
        &self,
        kind: Kind,
        mut added: Vec<AddedToken>,
        rows: usize,
    ) -> Result<Vocabulary> {
        let codes = match kind {
            Kind::Mbart => 25,
            Kind::Mbart50 => usize::MAX,
            _ => 0,
        };
        let last =
            MBART_CODES.split(' ').take(codes).chain(["<mask>"]).zip(self.pieces().len() + 1..);
        let specials = FAIRSEQ_SPECIALS.into_iter().zip(0..).chain(last);
        added.extend(specials.map(|(name, id)| AddedToken::special(name, id)));
        let pieces = self.pieces().iter().map(|piece| &piece.piece).zip(1..).skip(3);
        Vocabulary::new(&self.path, rows, pieces, added, self.spelling())
    }

    /// The numbering of Marian and M2M-100, which is in a file of its own.
    pub fn listed_vocabulary(
        &self,
        path: &Path,
        kind: Kind,
        mut added: Vec<AddedToken>,
        rows: usize,
    ) -> Result<Vocabulary> {
        let ids: FxHashMap<String, u32> = read_json(path)?;
        added.extend(specials(&ids, &FAIRSEQ_SPECIALS[usize::from(kind != Kind::M2m100)..]));
        if kind == Kind::M2m100 {
            let codes = M2M_CODES.split(' ').zip(ids.len()..);
            added.extend(codes.map(|(code, id)| AddedToken::special(format!("__{code}__"), id)));
        }
        Vocabulary::new(path, rows, ids, added, self.spelling())
    }

    pub fn into_codec(self, vocabulary: Arc<Vocabulary>) -> Result<Codec> {
        let method = match self.processor.model().model_type() {
            ModelType::Unigram => Method::Unigram { single_precision: true },
            ModelType::Bpe if !self.has(PieceType::UserDefined) => Method::Merges,
            other => {
                let feature = format!("this kind of SentencePiece {other:?} model");
                return Err(ModelError::unsupported(&self.path, feature));
            }
        };
        if vocabulary.unknown.is_none() {
            return Err(ModelError::invalid(&self.path, "the model's vocabulary has no `<unk>`"));
        }
        let scored = self.pieces().iter().filter_map(|piece| match piece.kind {
            PieceType::Normal => Some((piece.piece.as_str(), f64::from(piece.score))),
            // Above any sum of ordinary pieces, whose scores are negative.
            PieceType::UserDefined => Some((&piece.piece, 0.1 * (piece.piece.len() - 1) as f64)),
            _ => None,
        });
        let segmenter = Segmenter::new(method, scored, &vocabulary);
        let splitter = Splitter::SentencePiece { normalizer: Box::new(self.processor), segmenter };
        Ok(Codec { vocabulary, splitter })
    }
}
