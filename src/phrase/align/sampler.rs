//! Explains each target word by one source word or by none, through collapsed Gibbs sampling.
//!
//! A link's probability is the product of three: that the source word gives this word (lexical),
//! that the source position jumps this far from the last link's (distortion), and that the source
//! word gives this many words (fertility). Sampling starts with the first and adds the others.

use fastrand::Rng;
use rustc_hash::FxHashMap;

use crate::phrase::tokens::Id;

/// Longer jumps count as this long.
pub const FARTHEST: isize = 16;
/// Higher fertilities count as this.
pub const MOST_FERTILE: usize = 7;
/// The chance that a word has no source.
const UNLINKED: f32 = 0.15;
/// The share of jumps that go anywhere, so that the usual order does not overrule the words.
const EVEN_JUMPS: f32 = 0.4;
/// What every pair of words counts before any link. A small number keeps translations few.
const LEXICAL_PRIOR: f32 = 0.001;
/// The same for a word with itself, which settles names, numbers and unedited words.
const COPY_PRIOR: f32 = 1.0;
/// How many observations the fertilities of all words together count for each single word.
const FERTILITY_PRIOR: f32 = 4.0;
/// The id that stands for no source word.
const NOTHING: Id = 0;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Lexical,
    Distortion,
    Fertility,
    /// Takes the likeliest link instead of drawing one.
    Settle,
}

/// For each target word, its source's position.
pub type Links = Vec<Option<u8>>;

/// The counts of the current links.
pub struct Sampler {
    /// By target word, then source word.
    pub lexical: Vec<FxHashMap<Id, u32>>,
    /// By source word.
    pub totals: Vec<u32>,
    pub jumps: [u32; 2 * FARTHEST as usize + 1],
    /// By source word, then fertility.
    pub fertilities: Vec<[u32; MOST_FERTILE + 1]>,
    pub links: Vec<Links>,
    /// The prior of a source word's fertility.
    usual: [f32; MOST_FERTILE + 1],
    /// The least that unlinked words count in all. Otherwise a few words could have no source cheaply.
    least_unlinked: u32,
    random: Rng,
}

impl Sampler {
    /// Sources have at most 255 words, and all ids are below `words`.
    pub fn run(pairs: &[[&[Id]; 2]], words: usize, seed: u64) -> Self {
        let mut sampler = Sampler {
            lexical: vec![FxHashMap::default(); words],
            totals: vec![0; words],
            jumps: [0; _],
            fertilities: vec![[0; _]; words],
            links: Vec::with_capacity(pairs.len()),
            usual: [1.0; _],
            least_unlinked: (UNLINKED
                * pairs.iter().map(|[_, target]| target.len()).sum::<usize>() as f32)
                as u32,
            random: Rng::with_seed(seed),
        };
        for [source, target] in pairs {
            // Starting on the diagonal would lock in the source's order.
            let mut draw = || sampler.random.choice(0..source.len()).map(|at| at as u8);
            let links: Links = target.iter().map(|_| draw()).collect();
            for (&word, &link) in target.iter().zip(&links) {
                sampler.count_word(source, word, link, 1);
            }
            sampler.links.push(links);
        }
        // A large corpus settles in fewer passes.
        let passes = (1000 / (pairs.len() + 1).isqrt()).clamp(3, 30);
        let stages = [Stage::Lexical, Stage::Distortion, Stage::Fertility];
        let stages = stages.into_iter().flat_map(|stage| std::iter::repeat_n(stage, passes));
        for stage in stages.chain([Stage::Settle; 2]) {
            sampler.count_shapes(pairs);
            for (index, pair) in pairs.iter().enumerate() {
                let mut links = std::mem::take(&mut sampler.links[index]);
                sampler.resample(*pair, &mut links, stage, words);
                sampler.links[index] = links;
            }
        }
        sampler.count_shapes(pairs);
        sampler
    }

    fn count_word(&mut self, source: &[Id], word: Id, link: Option<u8>, step: i32) {
        let origin = link.map_or(NOTHING, |at| source[usize::from(at)]);
        let total = &mut self.totals[origin as usize];
        *total = total.wrapping_add_signed(step);
        let row = &mut self.lexical[word as usize];
        let count = row.entry(origin).or_default();
        *count = count.wrapping_add_signed(step);
        if *count == 0 {
            row.remove(&origin);
        }
    }

    /// Jumps and fertilities are counted once for each pass, since one sentence hardly moves them.
    fn count_shapes(&mut self, pairs: &[[&[Id]; 2]]) {
        self.jumps.fill(0);
        self.fertilities.fill([0; _]);
        let mut all = [1.0; MOST_FERTILE + 1];
        for ([source, _], links) in pairs.iter().zip(&self.links) {
            let mut last = -1;
            for at in
                links.iter().flatten().map(|&at| isize::from(at)).chain([source.len() as isize])
            {
                self.jumps[jump(std::mem::replace(&mut last, at), at)] += 1;
            }
            for (&word, fertility) in source.iter().zip(fertilities(source, links)) {
                self.fertilities[word as usize][fertility.min(MOST_FERTILE)] += 1;
                all[fertility.min(MOST_FERTILE)] += 1.0;
            }
        }
        let sum: f32 = all.iter().sum();
        self.usual = all.map(|count| FERTILITY_PRIOR * count / sum);
    }

    fn resample(
        &mut self,
        [source, target]: [&[Id]; 2],
        links: &mut Links,
        stage: Stage,
        words: usize,
    ) {
        let all_jumps = self.jumps.iter().sum::<u32>() as f32;
        let even = EVEN_JUMPS / (source.len() + 1) as f32;
        let jumps = self.jumps.map(|count| (1.0 - EVEN_JUMPS) * count as f32 / all_jumps + even);
        let counted = fertilities(source, links);
        let mut fertility = counted.clone();
        let (mut weights, mut last) = (vec![0.0; source.len() + 1], -1);
        for (place, &word) in target.iter().enumerate() {
            self.count_word(source, word, links[place], -1);
            links[place].inspect(|&at| fertility[usize::from(at)] -= 1);
            let next = links[place + 1..].iter().flatten().next();
            let next = next.map_or(source.len() as isize, |&at| isize::from(at));

            let lexical = |origin: Id| {
                let count = self.lexical[word as usize].get(&origin).copied().unwrap_or(0);
                let prior = if origin == word { COPY_PRIOR } else { LEXICAL_PRIOR };
                let least = if origin == NOTHING { self.least_unlinked } else { 0 };
                (count as f32 + prior)
                    / (self.totals[origin as usize].max(least) as f32
                        + COPY_PRIOR
                        + LEXICAL_PRIOR * words as f32)
            };
            for (at, &origin) in source.iter().enumerate() {
                weights[at] = lexical(origin) * (1.0 - UNLINKED);
                if stage == Stage::Lexical {
                    // A mild pull to the diagonal tells apart words that always occur together.
                    let offset =
                        at as f32 / source.len() as f32 - place as f32 / target.len() as f32;
                    weights[at] *= 1.5 / (1.0 + 2.0 * offset.abs()) / source.len() as f32;
                } else {
                    let here = at as isize;
                    weights[at] *=
                        jumps[jump(last, here)] * jumps[jump(here, next)] / jumps[jump(last, next)];
                }
                if stage >= Stage::Fertility {
                    weights[at] *= self.fertility_gain(origin, fertility[at], counted[at]);
                }
            }
            weights[source.len()] = lexical(NOTHING) * UNLINKED;

            let choice = self.choose(&weights, stage);
            links[place] = (choice < source.len()).then_some(choice as u8);
            if choice < source.len() {
                fertility[choice] += 1;
                last = choice as isize;
            }
            self.count_word(source, word, links[place], 1);
        }
    }

    /// How much likelier one more link makes a word's fertility. Its own count is left out.
    fn fertility_gain(&self, word: Id, fertility: usize, counted: usize) -> f32 {
        let weight = |fertility: usize| {
            let own = u32::from(fertility == counted.min(MOST_FERTILE));
            (self.fertilities[word as usize][fertility] - own) as f32 + self.usual[fertility]
        };
        if fertility < MOST_FERTILE { weight(fertility + 1) / weight(fertility) } else { 0.1 }
    }

    fn choose(&mut self, weights: &[f32], stage: Stage) -> usize {
        let found = if stage == Stage::Settle {
            (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b]))
        } else {
            let mut left = self.random.f32() * weights.iter().sum::<f32>();
            weights.iter().position(|weight| {
                left -= weight;
                left < 0.0
            })
        };
        found.unwrap_or(weights.len() - 1)
    }
}

fn jump(from: isize, to: isize) -> usize {
    ((to - from).clamp(-FARTHEST, FARTHEST) + FARTHEST) as usize
}

fn fertilities(source: &[Id], links: &Links) -> Vec<usize> {
    let mut counts = vec![0; source.len()];
    links.iter().flatten().for_each(|&at| counts[usize::from(at)] += 1);
    counts
}
