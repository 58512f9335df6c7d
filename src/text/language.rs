//! Word lists for the common languages. Without one, a language gets the shared rules only.

/// What the splitter and the checks know about a language. Lists hold lower-case words.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Language {
    /// Abbreviations that never end a sentence.
    titles: &'static str,
    /// Abbreviations that end a sentence only before one of the `openers`.
    abbreviations: &'static str,
    /// Words that, capitalised, are sure to start a sentence.
    openers: &'static str,
    /// Words that cannot end a sentence or a heading.
    links: &'static str,
    /// The starts of the words for 0 to 20, the tens, 100 and 1000, with `/` between alternatives.
    numbers: &'static str,
    /// Parts of common words with a letter that vocabularies often lack. `_` is the edge of a word.
    rare_letters: &'static str,
    /// The length of its translations of English text, as a multiple, where that was measured.
    verbosity: Option<f32>,
    /// Ordinals are written `3.`.
    pub has_ordinal_dots: bool,
}

/// A source language and a target language.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Languages {
    pub from: Language,
    pub to: Language,
}

impl Languages {
    pub fn new(from: &str, to: &str) -> Self {
        Languages { from: Language::new(from), to: Language::new(to) }
    }

    /// How much longer than its source a translation usually is.
    pub fn expansion(&self) -> f32 {
        self.to.verbosity.unwrap_or(1.0) / self.from.verbosity.unwrap_or(1.1)
    }
}

const TITLES: &str = "dr prof mr mrs ms vs e.g i.e cf";
const ABBREVIATIONS: &str = "etc st inc ltd co corp jr sr ca tel ph.d";
/// Ordinary words too, unless a number follows.
const BEFORE_NUMBERS: &str = "no nos nr n art p pp vol fig sec ch chap ver v op ref max min tab pt para ext est \
    jan feb mar apr jun jul aug sep sept oct okt nov dec dez";

impl Language {
    /// Looks a language up by its two-letter code.
    pub fn new(code: &str) -> Self {
        let has_ordinal_dots = has("de cs da et fi hr hu is lv nb nn no pl sk sl sr tr", code);
        Language { has_ordinal_dots, ..lists(code) }
    }

    pub fn is_title(&self, word: &str) -> bool {
        has(TITLES, word) || has(self.titles, word)
    }

    pub fn is_abbreviation(&self, word: &str) -> bool {
        has(ABBREVIATIONS, word) || has(self.abbreviations, word)
    }

    pub fn precedes_numbers(&self, word: &str) -> bool {
        has(BEFORE_NUMBERS, word)
    }

    pub fn is_opener(&self, word: &str) -> bool {
        has(self.openers, word)
    }

    pub fn is_link(&self, word: &str) -> bool {
        has(self.links, word)
    }

    /// How the words for a number start, or `None` if the list has none.
    pub fn number_words(&self, number: usize) -> Option<impl Iterator<Item = &'static str>> {
        let index = match number {
            0..=20 => number,
            30..=100 if number.is_multiple_of(10) => 18 + number / 10,
            1000 => 29,
            _ => return None,
        };
        Some(self.numbers.split_whitespace().nth(index)?.split('/'))
    }

    pub fn rare_letters(&self) -> impl Iterator<Item = &'static str> {
        self.rare_letters.split_whitespace()
    }
}

fn has(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

fn lists(code: &str) -> Language {
    let none = Language::default();
    match code {
        "en" => Language {
            verbosity: Some(1.0),
            titles: "messrs rev hon gen col lt sgt capt cmdr adm maj gov sen rep pres supt det insp mt ft viz",
            abbreviations: "approx dept univ assn bros ave blvd rd esp incl misc govt al calif fla conn",
            openers: "the a an this that these those it he she we they i you there but and however in if when \
                then please his her its our their what after as for do",
            links: "the a an of to and or but with for from by at in on as that than into my your our their \
                is are was were has have",
            numbers: "zero one/first/once/single two/second/twice/double three/third four five/fifth six seven eight \
                nine/ninth ten eleven twel/dozen thirteen fourteen fifteen sixteen seventeen eighteen nineteen twent \
                thirt fort fift sixt sevent eighty ninety hundred thousand",
            ..none
        },
        "de" => Language {
            verbosity: Some(1.17),
            titles: "hr fr bzw vgl z.b d.h sog ggf inkl zzgl bspw evtl dipl ing geb gem",
            abbreviations: "usw abs abb bd str mio mrd jh chr std kap bzgl allg engl dt u.a ff",
            openers: "der die das ein eine er sie es wir ich aber doch und im in wenn dann bitte dies diese \
                dieser dieses am auch nach bei mit für niemand",
            links: "der die das den dem des eine einen einem einer und oder aber von für im zum zur dass",
            numbers: "null ein/erst zwei/beide/doppel drei/dritt vier fünf sechs sieb acht neun zehn elf \
                zwölf/dutzend dreizehn vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn zwanzig dreißig vierzig fünfzig \
                sechzig siebzig achtzig neunzig hundert tausend",
            rare_letters: "_Änder _Ähnlich _Ähnel _Ärzt _Ägypt _Ägäis _Äußer _Äusser _Älte _Ära_ _Äther _Äthiop _Äquat \
                _Äquival _Ärger _Ärm _Ästhet _Ämter _Ängst _Äpfel _Äste _Äcker _Ätz _Österreich _Öffn _Öffent _Öko \
                _Öl _Östlich _Örtlich _Öfen _Öfter _Östrogen _Ödem _Ökumen",
            ..none
        },
        "fr" => Language {
            verbosity: Some(1.1),
            titles: "m mm mme mmes mlle mgr pr ste ex",
            abbreviations: "av bd env éd apr j.-c boul",
            openers: "le la les un une il elle ils elles nous je vous ce cette ces mais et en dans si on",
            links: "le la les un une de du des et ou mais à au aux pour par dans sur que qui",
            numbers: "zéro un/premi deux/second trois quatr cinq six sept huit neu dix onz douz treiz quatorz quinz \
                seiz dix-sept dix-huit dix-neu vingt trent quarant cinquant soixant soixante-dix quatre-vingt \
                quatre-vingt-dix cent mille",
            rare_letters: "_À_ _Ça_ _Être _Êtes _Âge _Âgé _Âme _Ôte cœur sœur _œuvr _œuf _œil _œuvre _œst _œso _œcum \
                vœu nœud bœuf mœurs chœur manœuv fœt naïf naïv haït _haïr maïs_ laïc laïq roïn roïq oïde oïd coïnc \
                goïs aïque aïti aïla aïwa aïda aïne aïb ouï païen israël noël aiguë biguë biguï canoë citroën aël",
            ..none
        },
        "ro" => Language {
            titles: "dl dna d-l d-na dra ing sf",
            abbreviations: "str bd jud alin lit pag aprox mil",
            openers: "el ea ei ele noi eu dar și în acest această dacă un o nu",
            links: "și sau dar de la în pe cu din pentru un o că să al",
            numbers: "zero un/prim doi/dou trei patr cinci șas/şas șapt/şapt opt nou zec",
            rare_letters: "_Și_ _Ști _Șef _Șase _Șapte _Școal _Școl _Șans _Ședin _Șoc _Șofer _Șomaj _Ștefan _Șosea \
                _Țar _Țăr _Țin _Țes _Ăsta _Ăștia _Ăla",
            ..none
        },
        "es" => Language {
            titles: "sr sra srta dra dña lic ing ej",
            abbreviations: "ud uds pág núm avda aprox ee uu dpto",
            openers: "el la los las un una él ella pero y en si este esta no",
            links: "el la los las un una de del y o pero a al para por con en que",
            numbers: "cero un/primer dos/segund tres/tercer cua cinco/quint seis/sext siete/séptim oc nueve/noven diez/décim",
            ..none
        },
        "it" => Language {
            titles: "sig sigg dott avv ing on es",
            abbreviations: "ecc pag cap",
            openers: "il lo la gli le un una ma e in se questo questa non",
            links: "il lo la gli le un una di del della e o ma a per con in che",
            ..none
        },
        "pt" => Language {
            titles: "sr sra dra eng exmo ex",
            abbreviations: "av pág aprox lda",
            openers: "o a os as um uma ele ela mas e em se este esta não",
            links: "o a os as um uma de do da e ou mas para por com em que",
            ..none
        },
        "nl" => Language {
            titles: "dhr mevr drs ir bijv o.a d.w.z",
            abbreviations: "enz blz",
            openers: "de het een hij zij wij ik maar en in als dit deze",
            links: "de het een van en of maar voor dat",
            ..none
        },
        "pl" => Language {
            titles: "np tzw tj mgr inż ul św m.in",
            abbreviations: "itd itp tys godz ok r",
            ..none
        },
        "cs" | "sk" => Language {
            titles: "např napr tzv tj ing mgr doc sv",
            abbreviations: "atd apod str tis č",
            ..none
        },
        "ru" | "uk" => Language {
            titles: "ул им проф см напр т.е вул",
            abbreviations: "г гг др руб тыс млн млрд стр рис д",
            ..none
        },
        _ => none,
    }
}
