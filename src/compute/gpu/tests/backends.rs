//! Every kernel variant goes through naga to SPIR-V, MSL and HLSL. No GPU is needed.

use std::collections::HashSet;

use naga::back::{hlsl, msl, spv};
use naga::valid::{ValidationFlags, Validator};
use rayon::prelude::*;

use crate::compute::gpu::capabilities::{Capabilities, Lanes, PARAMETER_BYTES};
use crate::compute::gpu::ceilings;
use crate::compute::gpu::inventory::{Bound, Cache, Inventory, Matrix, RowLengths, Vector};
use crate::compute::gpu::kernel::{Format, Kernel};
use crate::compute::gpu::lower::{Target, lower};
use crate::compute::gpu::selection::Selection;
use crate::compute::gpu::template::expand;
use crate::compute::gpu::variants::{Product, Variant};
use crate::compute::gpu::verify::suite::{self, Spread};
use crate::compute::plan::{CacheId, MatrixId, Plan, VectorId};
use crate::compute::*;

/// Notes what a case would store, which is all that lowering needs.
impl Executor for Inventory {
    fn add_matrix(
        &mut self,
        source: &dyn MatrixSource,
        _: MatrixUse,
    ) -> Result<MatrixId, ComputeError> {
        let mut row = vec![0.0; source.columns()];
        source.read(0, &mut row).unwrap();
        let longest = Bound::of(&row).length;
        let lengths = RowLengths { longest, longest_pair: longest * longest };
        let matrix = Matrix::sharded([source.rows(), row.len()], Format::F32, 1 << 27)?;
        self.matrices.push(Matrix { lengths, ..matrix });
        Ok(MatrixId(self.matrices.len() - 1))
    }

    fn add_vector(&mut self, values: &[f32]) -> Result<VectorId, ComputeError> {
        self.vectors.push(Vector { numbers: values.len(), bound: Bound::of(values) });
        Ok(VectorId(self.vectors.len() - 1))
    }

    fn add_cache(&mut self, slots: usize, width: usize) -> Result<CacheId, ComputeError> {
        self.caches.push(Cache { slots, width });
        Ok(CacheId(self.caches.len() - 1))
    }

    fn read_vector(&mut self, _: VectorId) -> Result<Vec<f32>, ComputeError> {
        unreachable!()
    }
    fn write_vector(&mut self, _: VectorId, _: &[f32]) -> Result<(), ComputeError> {
        unreachable!()
    }
    fn name(&self) -> String {
        unreachable!()
    }
    fn precision(&self) -> Precision {
        unreachable!()
    }
    fn budget(&self) -> Budget {
        unreachable!()
    }
    fn compile(&mut self, _: &Plan) -> Result<ProgramId, ComputeError> {
        unreachable!()
    }
    fn release_workspace(&mut self) {}
    fn submit(&mut self, _: ProgramId, _: &Feed) -> Result<(), ComputeError> {
        unreachable!()
    }
    fn receive(&mut self, _: &mut Readback) -> Result<(), ComputeError> {
        unreachable!()
    }
    fn counters(&self) -> Counters {
        unreachable!()
    }
    fn profile(&mut self, _: bool) -> Vec<Span> {
        unreachable!()
    }
}

/// wgpu's default limits, and no optional feature.
fn baseline() -> Capabilities {
    Capabilities {
        f16: false,
        subgroups: None,
        immediates: false,
        cooperative_sides: Vec::new(),
        scalar_fragments: false,
        unchecked: true,
        workgroup_bytes: 16 << 10,
        workgroup_threads: 256,
        buffer_bytes: 128 << 20,
    }
}

fn featured(cooperative_sides: &[u32], workgroup_bytes: u32) -> Capabilities {
    Capabilities {
        f16: true,
        subgroups: Some(Lanes { min: 32, max: 32 }),
        immediates: true,
        cooperative_sides: cooperative_sides.to_vec(),
        workgroup_bytes,
        ..baseline()
    }
}

/// The kernels of every case, with each variant in at least one of them.
fn kernels(device: &Capabilities, precision: Precision, all_variants: bool) -> HashSet<Kernel> {
    let untimed = Selection::untimed(&Product::available(device, precision));
    let (copy, arithmetic, cooperative) = ceilings::kernels(device);
    let mut kernels: HashSet<_> =
        [Kernel::new("stamp"), copy, arithmetic].into_iter().chain(cooperative).collect();
    let essential = suite::essential().into_iter().map(|(_, spread, case)| (spread, case));
    let further = suite::further().into_iter().map(|(.., case)| (Spread::Default, case));
    for (spread, case) in essential.chain(further.filter(|_| all_variants)) {
        let mut inventory = Inventory::new(precision);
        let trial = case.build(&mut inventory).unwrap();
        let mut variants = Variant::all_for(&trial.plan.ops[trial.subject], device, precision);
        match spread {
            Spread::Variants if all_variants => {}
            Spread::Variants => variants.dedup_by_key(|variant| variant.tier()),
            _ => variants = vec![Variant::Default],
        }
        for variant in variants {
            let selection = &untimed.forcing(variant);
            let target = Target {
                capabilities: device,
                inventory: &inventory,
                selection,
                logit_bytes: 1 << 27,
            };
            kernels.extend(
                lower(&trial.plan, target).unwrap().steps.into_iter().map(|step| step.kernel),
            );
        }
    }
    kernels
}

type Backend = fn(&naga::Module, &naga::valid::ModuleInfo) -> Result<(), String>;

const SPIR_V: Backend = |module, info| {
    let options = spv::Options { lang_version: (1, 6), ..Default::default() };
    spv::write_vec(module, info, &options, None).map(drop).map_err(|error| error.to_string())
};

const MSL: Backend = |module, info| {
    let options = msl::Options { lang_version: (2, 4), ..Default::default() };
    msl::write_string(module, info, &options, &Default::default())
        .map(drop)
        .map_err(|error| error.to_string())
};

const HLSL: Backend = |module, info| {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_2,
        immediates_target: Some(Default::default()),
        ..Default::default()
    };
    let (mut text, pipeline) = (String::new(), Default::default());
    let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None);
    written.map(drop).map_err(|error| error.to_string())
};

/// Translates the kernels for `device`, checks them against its limits, and returns them.
fn translate(device: &Capabilities, backends: &[Backend]) -> Vec<Kernel> {
    let mut all = kernels(device, Precision::F16, true);
    all.extend(
        [Precision::F32, Precision::Int8].into_iter().flat_map(|p| kernels(device, p, false)),
    );
    let mut allowed = naga::valid::Capabilities::empty();
    allowed.set(naga::valid::Capabilities::SHADER_FLOAT16, device.f16);
    allowed.set(naga::valid::Capabilities::SUBGROUP, device.subgroups.is_some());
    allowed.set(naga::valid::Capabilities::IMMEDIATES, device.immediates);
    allowed
        .set(naga::valid::Capabilities::COOPERATIVE_MATRIX, !device.cooperative_sides.is_empty());
    all.par_iter().for_each(|kernel| {
        let shader = expand(kernel, device).unwrap();
        let module = naga::front::wgsl::parse_str(&shader.wgsl)
            .unwrap_or_else(|error| panic!("{kernel:?}\n{}", error.emit_to_string(&shader.wgsl)));
        let info = Validator::new(ValidationFlags::all(), allowed)
            .validate(&module)
            .unwrap_or_else(|error| panic!("{kernel:?}\n{}", error.emit_to_string(&shader.wgsl)));
        for backend in backends {
            backend(&module, &info).unwrap_or_else(|error| panic!("{kernel:?}\n{error}"));
        }
        let shared = module
            .global_variables
            .iter()
            .filter(|(_, v)| v.space == naga::AddressSpace::WorkGroup);
        let bytes: u32 = shared.map(|(_, v)| module.types[v.ty].inner.size(module.to_ctx())).sum();
        assert!(bytes <= device.workgroup_bytes, "{kernel:?} shares {bytes} bytes");
        assert!(module.entry_points[0].workgroup_size[0] <= device.workgroup_threads, "{kernel:?}");
        assert!(
            shader.bindings.len() <= 8 && 4 * shader.parameters.len() <= PARAMETER_BYTES as usize
        );
    });
    all.into_iter().collect()
}

#[test]
fn without_optional_features_every_backend_takes_every_kernel() {
    let kernels = translate(&baseline(), &[SPIR_V, MSL, HLSL]);
    assert!(kernels.iter().any(|kernel| kernel.file == "attention_tiled"));
}

#[test]
fn vulkan_takes_every_variant() {
    let device = featured(&[16, 8], 48 << 10);
    assert_eq!(Product::available(&device, Precision::F16), Product::ALL);
    translate(&device, &[SPIR_V]);
}

#[test]
fn metal_takes_every_variant_but_16_by_16_matrices_which_it_lacks() {
    let device = Capabilities { scalar_fragments: true, ..featured(&[8], 32 << 10) };
    assert!(translate(&device, &[MSL]).iter().any(|kernel| kernel.file == "product_cooperative"));
}

#[test]
fn dx12_takes_every_variant_but_cooperative_matrices_which_it_lacks() {
    translate(&featured(&[], 32 << 10), &[HLSL]);
}
