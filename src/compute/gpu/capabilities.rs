//! What a device offers, less what the user or the tuner switched off.

use std::fmt;
use std::path::PathBuf;

use crate::compute::ComputeError;

/// Something that the kernels use where they can, and can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Feature {
    /// Cooperative matrices: tensor cores or SIMD-group matrices. Needs the next two.
    Cooperative,
    /// Exchanging numbers between neighbouring threads.
    Subgroups,
    /// The `f16` type. Without it, halves are packed into integers.
    F16,
    /// Passing a kernel's parameters without a buffer.
    Immediates,
    /// Limits above wgpu's defaults.
    Limits,
    /// Compiling kernels without wgpu's bounds checks.
    Unchecked,
}

impl Feature {
    /// Every feature.
    pub const ALL: [Feature; 6] = [
        Feature::Cooperative,
        Feature::Subgroups,
        Feature::F16,
        Feature::Immediates,
        Feature::Limits,
        Feature::Unchecked,
    ];
}

impl fmt::Display for Feature {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

/// How to open a GPU.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Features to do without.
    pub off: Vec<Feature>,
    /// Lowers the size of the largest buffer.
    pub buffer_bytes: Option<u64>,
    /// Where tuning and compiled pipelines are kept. Without it, nothing is kept.
    pub cache_folder: Option<PathBuf>,
}

impl Options {
    /// Reads `POSTEDIT_GPU_OFF` and `POSTEDIT_GPU_BUFFER_BYTES`, and uses the user's cache folder.
    pub fn from_environment() -> Result<Self, ComputeError> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let buffer_bytes = variable("POSTEDIT_GPU_BUFFER_BYTES").map(|value| {
            value.trim().parse().map_err(|_| {
                let message = format!("POSTEDIT_GPU_BUFFER_BYTES: `{value}` is not a whole number");
                ComputeError::NoDevice(message)
            })
        });
        Ok(Options {
            off: parse_features(&variable("POSTEDIT_GPU_OFF").unwrap_or_default())?,
            buffer_bytes: buffer_bytes.transpose()?,
            cache_folder: dirs::cache_dir().map(|folder| folder.join("postedit").join("gpu")),
        })
    }
}

fn parse_features(list: &str) -> Result<Vec<Feature>, ComputeError> {
    let mut features = Vec::new();
    for word in list.to_lowercase().split([',', ' ']).filter(|word| !word.is_empty()) {
        let before = features.len();
        features
            .extend(Feature::ALL.into_iter().filter(|f| word == "all" || word == f.to_string()));
        if features.len() == before {
            let known = Feature::ALL.map(|feature| feature.to_string()).join(", ");
            let message = format!("POSTEDIT_GPU_OFF: `{word}` is not one of all, {known}");
            return Err(ComputeError::NoDevice(message));
        }
    }
    Ok(features)
}

/// The most bytes of parameters that a kernel takes, and all that DX12 allows as immediates.
pub const PARAMETER_BYTES: u32 = 128;

/// Kernels index buffers with 32 bits, and some drivers with a signed byte offset.
const MAX_BUFFER_BYTES: u64 = (1 << 31) - 256;

/// The fewest and the most threads that a subgroup may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    pub min: u32,
    pub max: u32,
}

/// Everything about a device that decides which kernels it gets.
#[derive(Clone, Debug)]
pub struct Capabilities {
    pub f16: bool,
    pub subgroups: Option<Lanes>,
    pub immediates: bool,
    /// The sides of the square cooperative matrices that take `f16` and sum in `f32`.
    pub cooperative_sides: Vec<u32>,
    /// Whether cooperative matrices load only from arrays of scalars.
    pub scalar_fragments: bool,
    pub unchecked: bool,
    pub workgroup_bytes: u32,
    pub workgroup_threads: u32,
    pub buffer_bytes: u64,
}

impl Capabilities {
    pub fn of(adapter: &wgpu::Adapter, off: &[Feature]) -> Self {
        let info = adapter.get_info();
        let offered = adapter.features();
        let on = |feature, flag| !off.contains(&feature) && offered.contains(flag);
        let metal = info.backend == wgpu::Backend::Metal;
        let f16 = on(Feature::F16, wgpu::Features::SHADER_F16);
        // Metal reports a range that covers every vendor.
        let lanes = match metal && info.name.starts_with("Apple") {
            true => Lanes { min: 32, max: 32 },
            false => Lanes { min: info.subgroup_min_size, max: info.subgroup_max_size },
        };
        let regular = lanes.min.is_power_of_two() && lanes.max.is_power_of_two();
        let subgroups = regular && on(Feature::Subgroups, wgpu::Features::SUBGROUP);
        let cooperative = on(Feature::Cooperative, wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX);
        let shapes = adapter.cooperative_matrix_properties();
        let has_side = |&side: &u32| {
            shapes.iter().any(|shape| {
                [shape.m_size, shape.n_size, shape.k_size] == [side; 3]
                    && shape.ab_type == wgpu::CooperativeScalarType::F16
                    && shape.cr_type == wgpu::CooperativeScalarType::F32
            })
        };
        let sides = [16, 8].into_iter().filter(|_| cooperative && f16 && subgroups);
        let limits = limits(adapter, off);
        Capabilities {
            f16,
            subgroups: subgroups.then_some(lanes),
            immediates: on(Feature::Immediates, wgpu::Features::IMMEDIATES)
                && limits.max_immediate_size >= PARAMETER_BYTES,
            cooperative_sides: sides.filter(has_side).collect(),
            scalar_fragments: metal,
            unchecked: !off.contains(&Feature::Unchecked),
            workgroup_bytes: limits.max_compute_workgroup_storage_size,
            workgroup_threads: limits
                .max_compute_invocations_per_workgroup
                .min(limits.max_compute_workgroup_size_x),
            buffer_bytes: limits
                .max_storage_buffer_binding_size
                .min(limits.max_buffer_size)
                .min(MAX_BUFFER_BYTES),
        }
    }

    /// The hardware features in use.
    pub fn features(&self) -> Vec<Feature> {
        self.flags().into_iter().filter(|(on, ..)| *on).map(|(_, feature, _)| feature).collect()
    }

    /// What to ask wgpu for.
    pub fn required_features(&self) -> wgpu::Features {
        let used = self.flags().into_iter().filter(|(on, ..)| *on);
        used.fold(wgpu::Features::empty(), |all, (.., flag)| all | flag)
    }

    fn flags(&self) -> [(bool, Feature, wgpu::Features); 4] {
        let cooperative = wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX;
        [
            (!self.cooperative_sides.is_empty(), Feature::Cooperative, cooperative),
            (self.subgroups.is_some(), Feature::Subgroups, wgpu::Features::SUBGROUP),
            (self.f16, Feature::F16, wgpu::Features::SHADER_F16),
            (self.immediates, Feature::Immediates, wgpu::Features::IMMEDIATES),
        ]
    }

    /// How many neighbours among `threads` are sure to share a subgroup.
    pub fn cluster(&self, threads: u32) -> u32 {
        self.subgroups.map_or(1, |lanes| lanes.min.min(threads))
    }
}

/// The limits to ask wgpu for.
pub fn limits(adapter: &wgpu::Adapter, off: &[Feature]) -> wgpu::Limits {
    let offered = adapter.limits();
    if !off.contains(&Feature::Limits) {
        return offered;
    }
    let max_immediate_size = offered.max_immediate_size.min(PARAMETER_BYTES);
    wgpu::Limits { max_immediate_size, ..wgpu::Limits::default().or_worse_values_from(&offered) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_are_named_in_any_case_and_unknown_ones_are_refused() {
        assert_eq!(parse_features("F16, subgroups").unwrap(), [Feature::F16, Feature::Subgroups]);
        assert_eq!(parse_features("all").unwrap(), Feature::ALL);
        assert_eq!(parse_features("").unwrap(), []);
        let message = parse_features("f16,tensor").unwrap_err().to_string();
        assert!(message.contains("`tensor`") && message.contains("cooperative"), "{message}");
    }
}
