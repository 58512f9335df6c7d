//! One dispatch of a lowered plan, before it is bound to a device.

use std::ops::RangeInclusive;

use super::feed::Packed;
use super::kernel::{Format, Kernel};
use super::variants::Variant;
use crate::compute::plan::{CacheId, MatrixId, Table, VectorId};

/// A number that is known at the latest when a run is submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Fixed(u32),
    /// The entries of a table from `first` on, but no more than `most`.
    Entries {
        table: Table,
        first: u32,
        most: u32,
    },
    /// The groups of this many entries in a table, the last of which may be short.
    Groups(Table, u32),
    /// Where a table starts in the run's buffer of tables.
    Offset(Table),
    /// The tiles in one of the run's lists of attention tiles.
    Tiles(usize),
    /// Where that list starts.
    TilesOffset(usize),
    /// Which variant its rule chose.
    TilesVariant(usize),
    /// Its pairs of query and key.
    TilesPairs(usize),
    TopK,
}

impl Number {
    pub fn entries(table: Table) -> Self {
        Number::Entries { table, first: 0, most: u32::MAX }
    }
}

impl From<usize> for Number {
    fn from(number: usize) -> Self {
        Number::Fixed(number as u32)
    }
}

impl From<f32> for Number {
    fn from(number: f32) -> Self {
        Number::Fixed(number.to_bits())
    }
}

/// A buffer that a step can bind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// One of the program's own buffers.
    Own(usize),
    Tables,
    Shard(MatrixId, usize),
    Scales(MatrixId, usize),
    Vector(VectorId),
    Cache(CacheId),
}

#[derive(Clone, Debug)]
pub struct Step {
    /// For profiles.
    pub name: String,
    /// The position of its op in the plan.
    pub op: usize,
    pub variant: Variant,
    pub kernel: Kernel,
    /// Buffers and arguments go by the shader's names. Those that it does not declare are ignored.
    pub buffers: Vec<(&'static str, Resource)>,
    pub arguments: Vec<(&'static str, Number)>,
    /// The work items, which the shader knows as `p.count`. The step is skipped without any.
    pub count: Number,
    pub items_per_group: u32,
    /// Workgroups along the second axis.
    pub groups_across: u32,
    /// The step runs only when the number is in the range.
    pub when: (Number, RangeInclusive<u32>),
    /// Roughly the arithmetic of a product that takes as long: this much for each of the number.
    pub flops: (Number, f64),
}

impl Step {
    /// A step that always runs, with one workgroup an item.
    pub fn new(name: impl Into<String>, kernel: Kernel, count: Number) -> Self {
        Step {
            name: name.into(),
            op: 0,
            variant: Variant::Default,
            kernel,
            buffers: vec![("tables", Resource::Tables)],
            arguments: vec![("count", count)],
            count,
            items_per_group: 1,
            groups_across: 1,
            when: (count, 1..=u32::MAX),
            flops: (count, 0.0),
        }
    }

    pub fn runs(&self, feed: &Packed) -> bool {
        self.when.1.contains(&feed.get(self.when.0)) && feed.get(self.count) > 0
    }

    /// Defines a constant of the kernel.
    pub fn with(self, name: &'static str, value: impl Into<u32>) -> Self {
        Step { kernel: self.kernel.with(name, value), ..self }
    }

    pub fn set(mut self, name: &'static str, value: impl Into<Number>) -> Self {
        self.arguments.push((name, value.into()));
        self
    }

    /// Binds a buffer of `f32` quads, or of the type that the shader gives.
    pub fn bind(mut self, name: &'static str, resource: Resource) -> Self {
        self.buffers.push((name, resource));
        self
    }

    pub fn bind_quads(mut self, name: &'static str, resource: Resource, format: Format) -> Self {
        self.kernel.formats.insert(name, format);
        self.bind(name, resource)
    }

    /// Binds `bias` and sets the `BIAS` flag if there is one.
    pub fn bias(self, bias: Option<VectorId>) -> Self {
        let step = self.with("BIAS", bias.is_some());
        bias.into_iter().fold(step, |step, bias| step.bind("bias", Resource::Vector(bias)))
    }
}
