//! Which variant runs at which shape. Nothing else enters the choice, so results repeat.

use std::ops::RangeInclusive;

use super::variants::{Attention, Product, Variant};

/// Products whose best variants are alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Square,
    /// Many columns, as in a feed-forward block's first product.
    Wide,
    /// Long sums, as in its second.
    Deep,
    Vocabulary,
}

impl Class {
    pub const ALL: [Class; 4] = [Class::Square, Class::Wide, Class::Deep, Class::Vocabulary];

    pub fn of_layer(columns: usize, depth: usize) -> Self {
        match (columns, depth) {
            (1025.., _) => Class::Wide,
            (_, 1025..) => Class::Deep,
            _ => Class::Square,
        }
    }
}

/// A variant, and the most rows that it serves. The last rung of a ladder serves any number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Rung {
    pub rows: u32,
    pub product: Product,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Selection {
    /// For each [`Class`], its variants by rising row count.
    pub ladders: [Vec<Rung>; 4],
    /// The measured speed of large products.
    pub flops: f64,
    #[serde(skip)]
    pub forced_attention: Option<Attention>,
}

impl Selection {
    /// A choice without timings: the first of each tier in `usable`.
    pub fn untimed(usable: &[Product]) -> Self {
        let few = usable.iter().find(|product| product.is_few_rows());
        let cooperative = usable.iter().find(|product| product.is_cooperative());
        let many = cooperative.or(usable.iter().find(|product| !product.is_few_rows()));
        let rungs = [(16, few), (u32::MAX, many)].into_iter();
        let ladder: Vec<_> =
            rungs.filter_map(|(rows, product)| Some(Rung { rows, product: *product? })).collect();
        let ladders = Class::ALL.map(|_| ladder.clone());
        Selection { ladders, flops: 2e10, forced_attention: None }
    }

    /// This selection, but with `variant` wherever it can serve.
    pub fn forcing(&self, variant: Variant) -> Self {
        let mut forced = self.clone();
        match variant {
            Variant::Product(product) => {
                let serves =
                    |&class: &Class| class != Class::Vocabulary || product.summarises_logits();
                for class in Class::ALL.into_iter().filter(serves) {
                    forced.ladders[class as usize] = vec![Rung { rows: u32::MAX, product }];
                }
            }
            Variant::Attention(attention) => forced.forced_attention = Some(attention),
            Variant::Default => {}
        }
        forced
    }

    /// The variants for runs of at most `capacity` rows, with the row counts that each serves.
    pub fn products(&self, class: Class, capacity: usize) -> Vec<(RangeInclusive<u32>, Product)> {
        let ladder = &self.ladders[class as usize];
        let mut first = 1;
        let ranges = ladder.iter().enumerate().map(|(index, rung)| {
            let last = if index + 1 == ladder.len() { u32::MAX } else { rung.rows };
            (std::mem::replace(&mut first, last.saturating_add(1))..=last, rung.product)
        });
        ranges.filter(|(rows, _)| *rows.start() as usize <= capacity).collect()
    }
}

/// Up to this many pairs of query and head, a device is not full, so latency counts.
const SPREAD_LIMIT: usize = 2048;

/// Picks an attention kernel for each run from the sizes of its segments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttentionRule {
    /// Never empty.
    pub variants: Vec<Attention>,
    pub heads: usize,
    /// The segment length from which the tiled kernel does less work.
    pub tiled_from: u64,
}

impl AttentionRule {
    /// The variants that runs of at most `capacity` queries can need.
    pub fn reachable(capacity: usize, heads: usize) -> &'static [Attention] {
        if capacity * heads <= SPREAD_LIMIT { &[Attention::SPREAD] } else { &Attention::ALL }
    }

    /// The position in `variants` to use. `length` is the mean of each query's segment length.
    pub fn choose(&self, queries: usize, length: u64) -> usize {
        let full = queries * self.heads > SPREAD_LIMIT;
        let wishes = [
            (!full, Attention::SPREAD),
            (length >= self.tiled_from, Attention::Tiled),
            (length < 2, Attention::SINGLE),
            (true, Attention::SHARED),
        ];
        let mut wanted = wishes.into_iter().filter(|(wanted, _)| *wanted);
        wanted.find_map(|(_, wish)| self.variants.iter().position(|&v| v == wish)).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ladders_cover_every_row_count_once_and_stop_at_the_capacity() {
        let [a, b, c, ..] = Product::ALL;
        let mut selection = Selection::untimed(&[]);
        let rungs = [(1, a), (64, b), (256, c)].map(|(rows, product)| Rung { rows, product });
        selection.ladders[Class::Deep as usize] = rungs.to_vec();
        let all = [(1..=1, a), (2..=64, b), (65..=u32::MAX, c)];
        assert_eq!(selection.products(Class::Deep, 8192), all);
        assert_eq!(selection.products(Class::Deep, 64), all[..2]);
    }

    #[test]
    fn attention_follows_the_segments() {
        let rule = AttentionRule { variants: Attention::ALL.to_vec(), heads: 8, tiled_from: 64 };
        let chosen = |queries, length| rule.variants[rule.choose(queries, length)];
        assert_eq!(chosen(4, 4), Attention::SPREAD);
        assert_eq!(chosen(4096, 1), Attention::SINGLE);
        assert_eq!(chosen(4096, 4), Attention::SHARED);
        assert_eq!(chosen(4096, 500), Attention::Tiled);
    }

    #[test]
    fn every_product_survives_the_cache_file() {
        let json = serde_json::to_string(&Product::ALL).unwrap();
        assert_eq!(serde_json::from_str::<Vec<Product>>(&json).unwrap(), Product::ALL);
    }
}
