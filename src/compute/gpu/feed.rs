//! Checks a run's tables and packs them into one buffer.
//!
//! Kernels run without bounds checks, so every entry that becomes an index is checked here.

use super::selection::AttentionRule;
use super::step::Number;
use crate::compute::plan::{MAX_TOP_K, SEGMENT_WORDS, Segment, Table};
use crate::compute::{ComputeError, Feed};

/// Numbers in an attention tile: its first query, first key, keys and position.
const TILE_WORDS: usize = 4;

/// What a plan's kernels assume about a feed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The table's entries are indices below this limit.
    Indices(Table, usize),
    /// Kernels read the table's entries, of which there are at least this many.
    Holds(Table, usize),
    /// The first table has at least as many entries as the second.
    Covers(Table, Table),
    /// The table holds pairs of a row and a token, and `top_k` suits the vocabulary.
    Predictions { named: Table, rows: Table, vocabulary: usize },
}

/// Attention's segments, which are cut into tiles for the kernel that suits each run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileList {
    pub segments: Table,
    /// Has an entry for each query row.
    pub queries: Table,
    /// Has an entry for each key that a segment can name.
    pub keys: Table,
    pub rule: AttentionRule,
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub capacities: Vec<usize>,
    pub rules: Vec<Rule>,
    pub tile_lists: Vec<TileList>,
}

impl Schema {
    pub fn require(&mut self, rule: Rule) {
        position_or_push(&mut self.rules, rule);
    }

    /// Layers that attend in the same way share a list.
    pub fn tile_list(&mut self, list: TileList) -> usize {
        position_or_push(&mut self.tile_lists, list)
    }

    /// The most numbers that a packed feed can have.
    pub fn words(&self) -> usize {
        let tiles = self.tile_lists.iter().map(|list| TILE_WORDS * self.capacities[list.queries.0]);
        self.uploaded().map(|table| self.capacities[table.0]).chain(tiles).sum()
    }

    fn uploaded(&self) -> impl Iterator<Item = Table> {
        (0..self.capacities.len()).map(Table).filter(|&table| {
            self.rules.iter().any(|rule| match *rule {
                Rule::Indices(read, _)
                | Rule::Holds(read, _)
                | Rule::Predictions { named: read, .. } => read == table,
                Rule::Covers(..) => false,
            })
        })
    }
}

fn position_or_push<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

#[derive(Clone, Copy, Debug)]
struct Tiles {
    offset: u32,
    count: u32,
    variant: u32,
    pairs: u32,
}

/// A checked feed. Its vectors are reused between runs.
#[derive(Debug, Default)]
pub struct Packed {
    pub words: Vec<u32>,
    lengths: Vec<u32>,
    offsets: Vec<u32>,
    tiles: Vec<Tiles>,
    top_k: u32,
}

impl Packed {
    pub fn fill(&mut self, schema: &Schema, feed: &Feed) -> Result<(), ComputeError> {
        let mut sizes = feed.tables.iter().zip(&schema.capacities);
        let fits = sizes.all(|(table, &capacity)| table.len() <= capacity);
        ensure(fits && feed.tables.len() == schema.capacities.len(), "a table does not fit")?;
        schema.rules.iter().try_for_each(|rule| check(rule, feed))?;

        self.top_k = feed.top_k as u32;
        self.lengths.clear();
        self.lengths.extend(feed.tables.iter().map(|table| table.len() as u32));
        self.offsets.resize(feed.tables.len(), 0);
        self.words.clear();
        for table in schema.uploaded() {
            self.offsets[table.0] = self.words.len() as u32;
            self.words.extend_from_slice(&feed[table]);
        }
        self.tiles.clear();
        schema.tile_lists.iter().try_for_each(|list| self.cut(list, feed))
    }

    fn cut(&mut self, list: &TileList, feed: &Feed) -> Result<(), ComputeError> {
        let words = &feed[list.segments];
        ensure(words.len().is_multiple_of(SEGMENT_WORDS), "a segment is cut off")?;
        let segments: &[Segment] = bytemuck::cast_slice(words);
        let (rows, key_rows) = (feed[list.queries].len() as u64, feed[list.keys].len() as u64);
        let (mut covered, mut squares, mut pairs) = (0u64, 0u64, 0u64);
        for segment in segments {
            let (queries, keys) = (u64::from(segment.queries), u64::from(segment.keys));
            let in_order = u64::from(segment.first_query) == covered && covered + queries <= rows;
            let has_keys = keys > 0 && u64::from(segment.first_key) + keys <= key_rows;
            ensure(in_order && has_keys, "a segment names rows that do not exist")?;
            covered += queries;
            squares += queries * queries;
            pairs += queries * keys;
        }
        ensure(covered == rows, "the segments do not cover the queries")?;

        let variant = list.rule.choose(rows as usize, squares / rows.max(1));
        let step = list.rule.variants[variant].queries();
        let offset = self.words.len();
        for &Segment { first_query, queries, first_key, keys } in segments {
            let mut done = 0;
            while done < queries {
                let position = (keys + done).wrapping_sub(queries);
                self.words.extend_from_slice(&[first_query + done, first_key, keys, position]);
                done += step;
            }
        }
        self.tiles.push(Tiles {
            offset: offset as u32,
            count: ((self.words.len() - offset) / TILE_WORDS) as u32,
            variant: variant as u32,
            pairs: pairs.try_into().unwrap_or(u32::MAX),
        });
        Ok(())
    }

    pub fn get(&self, number: Number) -> u32 {
        match number {
            Number::Fixed(value) => value,
            Number::Entries { table, first, most } => {
                self.lengths[table.0].saturating_sub(first).min(most)
            }
            Number::Groups(table, size) => self.lengths[table.0].div_ceil(size),
            Number::Offset(table) => self.offsets[table.0],
            Number::Tiles(list) => self.tiles[list].count,
            Number::TilesOffset(list) => self.tiles[list].offset,
            Number::TilesVariant(list) => self.tiles[list].variant,
            Number::TilesPairs(list) => self.tiles[list].pairs,
            Number::TopK => self.top_k,
        }
    }
}

fn check(rule: &Rule, feed: &Feed) -> Result<(), ComputeError> {
    match *rule {
        Rule::Indices(table, limit) => {
            // Without an early exit, this vectorises.
            let limit = u32::try_from(limit).unwrap_or(u32::MAX);
            let beyond = feed[table].iter().fold(false, |beyond, &index| beyond | (index >= limit));
            ensure(!beyond, "a table names a row that does not exist")
        }
        Rule::Holds(table, least) => ensure(feed[table].len() >= least, "a table is too short"),
        Rule::Covers(table, rows) => {
            ensure(feed[table].len() >= feed[rows].len(), "a table is shorter than its rows")
        }
        Rule::Predictions { named, rows, vocabulary } => {
            ensure(feed.top_k <= MAX_TOP_K.min(vocabulary), "too many candidates are wanted")?;
            let exists = |&[row, token]: &[u32; 2]| {
                (row as usize) < feed[rows].len() && (token as usize) < vocabulary
            };
            let (pairs, rest) = feed[named].as_chunks();
            ensure(rest.is_empty() && pairs.iter().all(exists), "a named token does not exist")
        }
    }
}

/// Refuses a plan or a feed that breaks the executor's contract.
pub fn ensure(holds: bool, otherwise: &str) -> Result<(), ComputeError> {
    if holds { Ok(()) } else { Err(ComputeError::Unsupported(otherwise.into())) }
}
