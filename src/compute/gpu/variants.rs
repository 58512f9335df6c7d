//! The interchangeable kernels of the matrix product and of attention.

use std::fmt;

use super::capabilities::Capabilities;
use super::kernel::{BLOCK_QUADS, Kernel};
use crate::compute::Precision;
use crate::compute::plan::Op;

const QUAD_BYTES: u32 = 16;

/// A way to compute a matrix product. Pairs count down the rows, then across the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// `teams` of `lanes` threads take four columns each.
    FewRows { rows: u32, teams: u32, lanes: u32 },
    /// A grid of `threads`, each owning some rows and quads, and `step` numbers of depth at a time.
    Portable { threads: [u32; 2], own: [u32; 2], step: u32, checked: bool },
    /// A grid of `subgroups`, each owning some fragments of `side` by `side`.
    Cooperative { side: u32, subgroups: [u32; 2], own: [u32; 2], step: u32, stages: u32 },
}

const fn few_rows(rows: u32, teams: u32, lanes: u32) -> Product {
    Product::FewRows { rows, teams, lanes }
}

const fn portable(threads: [u32; 2], own: [u32; 2], step: u32, checked: bool) -> Product {
    Product::Portable { threads, own, step, checked }
}

const fn cooperative(side: u32, grid: [u32; 2], own: [u32; 2], step: u32, stages: u32) -> Product {
    Product::Cooperative { side, subgroups: grid, own, step, stages }
}

/// A product kernel that fits a device, and the part of the product that a workgroup covers.
pub struct Tiling {
    pub kernel: Kernel,
    pub rows: u32,
    pub columns: u32,
    /// The depth that one step takes.
    pub step: u32,
}

impl Product {
    /// Grouped by tier. Without timings, the first of each tier is used.
    pub const ALL: [Product; 22] = [
        few_rows(4, 8, 16),
        few_rows(4, 2, 64),
        few_rows(1, 8, 32),
        few_rows(1, 1, 128),
        portable([16, 8], [4, 2], 16, false),
        portable([8, 8], [4, 1], 32, false),
        portable([16, 8], [8, 2], 16, false),
        portable([16, 16], [8, 2], 16, false),
        portable([16, 16], [8, 2], 16, true),
        cooperative(16, [2, 2], [2, 2], 64, 1),
        cooperative(16, [2, 2], [1, 1], 128, 1),
        cooperative(16, [2, 2], [2, 1], 128, 1),
        cooperative(16, [2, 2], [4, 2], 32, 2),
        cooperative(16, [2, 2], [4, 4], 32, 1),
        cooperative(16, [2, 2], [4, 4], 32, 2),
        cooperative(16, [2, 2], [4, 4], 64, 1),
        cooperative(16, [4, 2], [2, 4], 32, 1),
        cooperative(16, [4, 2], [4, 4], 32, 1),
        cooperative(8, [2, 2], [2, 2], 64, 1),
        cooperative(8, [2, 2], [4, 2], 32, 1),
        cooperative(8, [2, 2], [4, 4], 32, 1),
        cooperative(8, [2, 2], [4, 4], 32, 2),
    ];

    /// The variants that `device` can run.
    pub fn available(device: &Capabilities, precision: Precision) -> Vec<Self> {
        Self::ALL
            .into_iter()
            .filter(|product| product.tiling(device, precision).is_some())
            .collect()
    }

    pub fn is_cooperative(self) -> bool {
        matches!(self, Product::Cooperative { .. })
    }

    pub fn is_few_rows(self) -> bool {
        matches!(self, Product::FewRows { .. })
    }

    /// The rows and columns that one workgroup covers.
    pub fn tile(self) -> [u32; 2] {
        match self {
            Product::FewRows { rows, teams, .. } => [rows, 4 * teams],
            Product::Portable { threads, own, .. } => {
                [threads[0] * own[0], 4 * threads[1] * own[1]]
            }
            Product::Cooperative { side, subgroups, own, .. } => {
                [side * subgroups[0] * own[0], side * subgroups[1] * own[1]]
            }
        }
    }

    /// Whether a workgroup covers whole blocks of logits.
    pub fn summarises_logits(self) -> bool {
        self.tile()[1] >= 4 * BLOCK_QUADS
    }

    /// The kernel without its epilogue, if the device can run it.
    pub fn tiling(self, device: &Capabilities, precision: Precision) -> Option<Tiling> {
        let [rows, columns] = self.tile();
        let (kernel, threads, patch, step) = match self {
            Product::FewRows { rows, teams, lanes } => {
                let kernel = Kernel::new("product_few_rows")
                    .with("LANES", lanes)
                    .with("CLUSTER", device.cluster(lanes));
                (kernel, teams * lanes, [rows, teams], 4)
            }
            Product::Portable { threads: [down, across], own, step, checked } => {
                let kernel = Kernel { checked, ..Kernel::new("product_portable") }
                    .with("ACROSS", across)
                    .with("OWN_ROWS", own[0])
                    .with("OWN_QUADS", own[1]);
                (kernel, down * across, [down, columns / 4], step)
            }
            Product::Cooperative { side, subgroups: [down, across], own, step, stages } => {
                let usable =
                    device.cooperative_sides.contains(&side) && precision != Precision::F32;
                let lanes = device.subgroups.filter(|_| usable)?;
                let staged_bytes = stages * (rows + columns) * (step + 8) * 2;
                // The widest patch that fits takes the fewest barriers to drain.
                let patch_bytes = |quads: u32| down * side * (quads + 1) * QUAD_BYTES;
                let patch_quads = [columns / 4, columns / 8, columns / 16]
                    .into_iter()
                    .filter(|&quads| quads >= BLOCK_QUADS.max(across * side / 4))
                    .find(|&quads| staged_bytes + patch_bytes(quads) <= device.workgroup_bytes)?;
                let kernel = Kernel::new("product_cooperative")
                    .with("SIDE", side)
                    .with("SIDE_16", side == 16)
                    .with("DOWN", down)
                    .with("ACROSS", across)
                    .with("OWN_ROWS", own[0])
                    .with("OWN_COLUMNS", own[1])
                    .with("STAGES", stages)
                    .with("EXACT_SUBGROUPS", lanes.min == lanes.max)
                    .with("SCALAR_FRAGMENTS", device.scalar_fragments);
                (kernel, down * across * lanes.max, [down * side, patch_quads], step)
            }
        };
        let mut kernel = kernel
            .with("THREADS", threads)
            .with("PATCH_ROWS", patch[0])
            .with("PATCH_QUADS", patch[1])
            .with("DRAIN_STEPS", (patch[0] * patch[1]).div_ceil(threads));
        if !self.is_few_rows() {
            // The threads load whole lines of the tile, and all of them the same number.
            let lines = threads / (step / 4);
            if !(1..=rows.min(columns)).contains(&lines) || threads < patch[1] {
                return None;
            }
            kernel = kernel
                .with("STEP_QUADS", step / 4)
                .with("INPUT_LOADS", rows / lines)
                .with("WEIGHT_LOADS", columns / lines);
        }
        (threads <= device.workgroup_threads).then_some(Tiling { kernel, rows, columns, step })
    }
}

impl fmt::Display for Product {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [rows, columns] = self.tile();
        formatter.pad(&match *self {
            Product::FewRows { .. } => format!("few-rows-{rows}x{columns}"),
            Product::Portable { step, checked, .. } => {
                format!("portable-{rows}x{columns}x{step}{}", if checked { "-checked" } else { "" })
            }
            Product::Cooperative { side, subgroups: [down, across], step, stages, .. } => {
                let wide = if down * across > 4 { "-wide" } else { "" };
                let double = if stages > 1 { "-double" } else { "" };
                format!("cooperative{side}-{rows}x{columns}x{step}{wide}{double}")
            }
        })
    }
}

/// A way to compute attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attention {
    /// Holds `queries` in registers, and shares each head's keys among `splits` teams.
    Streamed { queries: u32, splits: u32 },
    /// Shares keys among 16 queries through workgroup memory.
    Tiled,
}

impl Attention {
    /// For too few queries to fill the device.
    pub const SPREAD: Self = Attention::Streamed { queries: 1, splits: 8 };
    /// For segments of one query.
    pub const SINGLE: Self = Attention::Streamed { queries: 1, splits: 2 };
    /// For segments of a few queries.
    pub const SHARED: Self = Attention::Streamed { queries: 4, splits: 2 };
    pub const ALL: [Self; 4] = [Self::SPREAD, Self::SINGLE, Self::SHARED, Self::Tiled];

    /// The teams in a streamed workgroup, and the threads that share a head in either kernel.
    const TEAM: u32 = 8;

    /// The most queries in a tile.
    pub fn queries(self) -> u32 {
        match self {
            Attention::Streamed { queries, .. } => queries,
            Attention::Tiled => 16,
        }
    }

    /// The heads that one workgroup covers.
    pub fn heads(self) -> u32 {
        match self {
            Attention::Streamed { splits, .. } => Self::TEAM / splits,
            Attention::Tiled => 1,
        }
    }

    /// Whether the streamed kernel's teams can sum without workgroup memory.
    pub fn shuffles(device: &Capabilities) -> bool {
        device.cluster(Self::TEAM) == Self::TEAM
    }

    /// The kernel without its source of keys and bias, if the device can run it.
    pub fn kernel(self, device: &Capabilities, head_width: usize) -> Option<Kernel> {
        let head_quads = head_width as u32 / 4;
        let kernel = match self {
            Attention::Streamed { splits, .. } => Kernel::new("attention_streamed")
                .with("SPLITS", splits)
                .with("SHUFFLE", Self::shuffles(device)),
            Attention::Tiled => {
                let staged_lines = self.queries() + 4 * Self::TEAM;
                let weight_bytes = self.queries() * Self::TEAM * (QUAD_BYTES + 4);
                let bytes = staged_lines * (head_quads | 1) * QUAD_BYTES + weight_bytes;
                (bytes <= device.workgroup_bytes).then(|| Kernel::new("attention_tiled"))?
            }
        };
        let kernel = kernel.with("QUERIES", self.queries()).with("HEAD_QUADS", head_quads);
        Some(kernel.with("PIECES", head_quads.div_ceil(Self::TEAM)))
    }
}

impl fmt::Display for Attention {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&match self {
            Attention::Streamed { queries, splits } => format!("streamed-{queries}-split-{splits}"),
            Attention::Tiled => "tiled-16x32".into(),
        })
    }
}

/// A kernel to use whatever the shape, for checks and timings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    Product(Product),
    Attention(Attention),
    /// Leaves the choice to the executor, as for ops that have only one kernel.
    Default,
}

impl Variant {
    /// The variants that can run `op` on `device`, grouped by tier.
    pub fn all_for(op: &Op, device: &Capabilities, precision: Precision) -> Vec<Self> {
        let products = Product::available(device, precision).into_iter();
        match op {
            Op::Matmul(_) => products.map(Variant::Product).collect(),
            Op::Predict(_) => {
                products.filter(|p| p.summarises_logits()).map(Variant::Product).collect()
            }
            Op::Attention(op) => {
                let fits = |variant: &Attention| variant.kernel(device, op.head_width).is_some();
                Attention::ALL.into_iter().filter(fits).map(Variant::Attention).collect()
            }
            _ => vec![Variant::Default],
        }
    }

    /// The first word of the name, which variants of one shader file share.
    pub fn tier(self) -> String {
        self.to_string().split('-').next().unwrap_or_default().into()
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Variant::Product(product) => product.fmt(formatter),
            Variant::Attention(attention) => attention.fmt(formatter),
            Variant::Default => formatter.pad("default"),
        }
    }
}

/// The tuning cache holds names, so it can only ever name a variant that exists.
impl serde::Serialize for Product {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Product {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let found = Product::ALL.into_iter().find(|product| product.to_string() == name);
        found.ok_or_else(|| serde::de::Error::custom("unknown variant"))
    }
}
