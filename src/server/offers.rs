//! Which model serves which languages. A request chooses only the languages.

use std::collections::{BTreeMap, BTreeSet};

use super::Config;
use super::failure::{Failure, Result};
use crate::model::language::{name, primary, same};
use crate::model::{Model, catalogue, store};

/// Two languages, each in one fixed spelling, so that `de-AT` loads no second model.
#[derive(Clone, Debug, PartialEq)]
pub struct Pair {
    pub from: String,
    pub to: String,
}

impl Pair {
    pub fn new(from: &str, to: &str) -> Result<Self> {
        Ok(Pair { from: spelled(from)?, to: spelled(to)? })
    }
}

/// Keeps of a code what models tell apart. `pb` and `zt` are LibreTranslate's.
fn spelled(code: &str) -> Result<String> {
    let code = code.trim().to_ascii_lowercase().replace('_', "-");
    let language = primary(&code);
    let script = ["Latn", "Cyrl", "Arab"].map(|script| format!("{language}-{script}"));
    let agreeing: Vec<_> = script.into_iter().filter(|script| same(script, &code)).collect();
    Ok(match (code.as_str(), &agreeing[..]) {
        ("pb" | "pob" | "pt-br", _) => "pt-BR".into(),
        ("zt", _) => "zh-Hant".into(),
        _ if language == "zh" && !same(&code, "zh-Hans") => "zh-Hant".into(),
        _ if name(&code).is_none() => {
            return Err(Failure::bad(format!("`{code:.20}` is not a language code")));
        }
        (_, [only]) => only.clone(),
        _ => language,
    })
}

/// A model that serves each of some languages with each of some others.
#[derive(Clone, Debug)]
pub struct Offer {
    pub model: String,
    from: Vec<String>,
    to: Vec<String>,
}

impl Offer {
    /// Takes lists of codes with spaces between.
    pub fn new(model: &str, from: &str, to: &str) -> Self {
        let [from, to] = [from, to].map(|all| all.split_whitespace().map(String::from).collect());
        Offer { model: model.to_owned(), from, to }
    }

    /// All languages that `config` names, or else all with two letters.
    pub fn of_any_language(model: &str, config: &Config) -> Self {
        let all = isolang::languages().filter_map(|language| language.to_639_1()).map(primary);
        let all = Vec::from_iter(BTreeSet::from_iter(all));
        let [from, to] = [&config.from, &config.to]
            .map(|named| if named.is_empty() { all.clone() } else { named.clone() });
        Offer { model: model.to_owned(), from, to }
    }

    /// Those of them that a model accepts.
    pub fn of_model(model: &Model, config: &Config) -> Result<Self> {
        let Offer { from, to, .. } = Offer::of_any_language(&model.name, config);
        let knows = |from: &str, to: &str| model.direction(Some(from), Some(to)).is_ok();
        let mut pairs = from.iter().flat_map(|from| to.iter().map(move |to| (from, to)));
        let Some((source, target)) = pairs.find(|(from, to)| knows(from, to)) else {
            let [from, to] = [&from, &to].map(|codes| codes.first().map(String::as_str));
            let reason = model.direction(from, to).err().map(|error| error.to_string());
            return Err(Failure::bad(reason.unwrap_or_default()));
        };
        Ok(Offer {
            model: model.name.clone(),
            from: from.iter().filter(|from| knows(from, target)).cloned().collect(),
            to: to.iter().filter(|to| knows(source, to)).cloned().collect(),
        })
    }

    /// The catalogue's defaults; offline, only those that are on this machine.
    pub fn of_catalogue(config: &Config) -> Vec<Self> {
        let cached = config.load.offline.then(store::cached);
        let is_at_hand =
            |id: &str| cached.as_ref().is_none_or(|all| all.iter().any(|model| model.id == id));
        let entries = catalogue::entries().iter();
        let usable = entries.filter(|entry| entry.allows_commercial_use() && is_at_hand(&entry.id));
        usable.map(|entry| Offer::new(&entry.id, &entry.from, &entry.to)).collect()
    }
}

/// The models for one task, the preferred one for a pair first.
pub struct Offers {
    verb: &'static str,
    offers: Vec<Offer>,
    /// The targets of each source.
    pub languages: BTreeMap<String, BTreeSet<String>>,
}

impl Offers {
    /// Leaves out the languages that `config` does not name, if it names any.
    pub fn new(verb: &'static str, mut offers: Vec<Offer>, config: &Config) -> Self {
        let mut languages = BTreeMap::<_, BTreeSet<_>>::new();
        for offer in &mut offers {
            offer.from.retain(|code| config.from.is_empty() || lists(&config.from, code));
            offer.to.retain(|code| config.to.is_empty() || lists(&config.to, code));
            let targets: Vec<_> = offer.to.iter().map(|code| primary(code)).collect();
            for source in offer.from.iter().map(|code| primary(code)) {
                let others = targets.iter().filter(|&target| *target != source).cloned();
                languages.entry(source.clone()).or_default().extend(others);
            }
        }
        languages.retain(|_, targets| !targets.is_empty());
        Offers { verb, offers, languages }
    }

    pub fn find(&self, Pair { from, to }: &Pair) -> Result<&Offer> {
        let mut offers = self.offers.iter().filter(|_| primary(from) != primary(to));
        offers.find(|offer| lists(&offer.from, from) && lists(&offer.to, to)).ok_or_else(|| {
            Failure::bad(format!("this server has no model that {} {from} to {to}", self.verb))
        })
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.languages
            .iter()
            .flat_map(|(from, targets)| targets.iter().map(move |to| (from.as_str(), to.as_str())))
    }

    /// Every source and target.
    pub fn codes(&self) -> BTreeSet<&str> {
        self.pairs().flat_map(<[&str; 2]>::from).collect()
    }
}

fn lists(codes: &[String], asked: &str) -> bool {
    codes.iter().any(|code| same(code, asked))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_keep_only_what_models_tell_apart() {
        for (spellings, expected) in [
            ("de de-AT DE_de deu", "de"),
            ("pb pt-BR pt_br", "pt-BR"),
            ("pt pt-PT", "pt"),
            ("zh zh-Hans zh-CN", "zh"),
            ("zt zh-Hant zh_TW", "zh-Hant"),
            ("sr-Latn sr_RS@latin", "sr-Latn"),
        ] {
            spellings.split(' ').for_each(|code| assert_eq!(spelled(code).unwrap(), expected));
        }
        for code in ["", "../model", "owner/model", "auto"] {
            assert!(spelled(code).is_err(), "{code}");
        }
    }

    #[test]
    fn the_catalogue_serves_what_the_command_line_would_choose() {
        let config = Config::default();
        let offers = Offers::new("translates", Offer::of_catalogue(&config), &config);
        for (from, to) in [("en", "de"), ("en", "pt-BR"), ("zh-TW", "en"), ("de", "zh-TW")] {
            let found = offers.find(&Pair::new(from, to).unwrap()).map(|offer| &*offer.model);
            assert_eq!(found.ok(), catalogue::default_translator(from, to).ok());
        }
    }
}
