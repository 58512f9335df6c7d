//! Compiles kernels, each once and on all threads, through the driver's pipeline cache.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::capabilities::PARAMETER_BYTES;
use super::context::Context;
use super::disk::CacheFile;
use super::kernel::{Kernel, SOURCES};
use super::template::{Binding, expand};
use crate::compute::ComputeError;

pub struct Pipeline {
    pub handle: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    pub bindings: Vec<Binding>,
    pub parameters: Vec<String>,
}

pub struct Pipelines {
    compiled: FxHashMap<Kernel, Result<Arc<Pipeline>, String>>,
    cache: Option<wgpu::PipelineCache>,
    file: CacheFile,
    saved_bytes: usize,
}

impl Pipelines {
    pub fn new(context: &Context, folder: Option<&Path>) -> Self {
        let file = CacheFile::new(folder, "pipelines", &format!("{:?}{SOURCES:?}", context.info));
        let data = file.read();
        let supported = context.device.features().contains(wgpu::Features::PIPELINE_CACHE);
        let descriptor =
            wgpu::PipelineCacheDescriptor { label: None, data: data.as_deref(), fallback: true };
        // SAFETY: the data came from `get_data` on this driver, as its key and checksum show.
        let cache = supported.then(|| unsafe { context.device.create_pipeline_cache(&descriptor) });
        let saved_bytes = data.map_or(0, |data| data.len());
        Pipelines { compiled: FxHashMap::default(), cache, file, saved_bytes }
    }

    /// Compiles those of `kernels` that are new. Failures show in [`Pipelines::get`].
    pub fn prepare<'a>(&mut self, context: &Context, kernels: impl Iterator<Item = &'a Kernel>) {
        let missing: FxHashSet<_> = kernels.filter(|k| !self.compiled.contains_key(k)).collect();
        let cache = self.cache.as_ref();
        let compiled: Vec<_> = Vec::from_iter(missing)
            .into_par_iter()
            .with_max_len(1)
            .map(|kernel| (kernel.clone(), compile(context, cache, kernel).map(Arc::new)))
            .collect();
        if !compiled.is_empty()
            && let Some(data) = cache.and_then(|cache| cache.get_data())
            && data.len() > self.saved_bytes
            && self.file.write(&data)
        {
            self.saved_bytes = data.len();
        }
        self.compiled.extend(compiled);
    }

    pub fn get(&self, kernel: &Kernel) -> Result<Arc<Pipeline>, ComputeError> {
        let compiled = self.compiled.get(kernel).cloned().unwrap_or(Err("not prepared".into()));
        compiled.map_err(|cause| {
            ComputeError::Unsupported(format!("kernel {} did not compile: {cause}", kernel.file))
        })
    }
}

fn compile(
    context: &Context,
    cache: Option<&wgpu::PipelineCache>,
    kernel: &Kernel,
) -> Result<Pipeline, String> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let Context { device, capabilities, .. } = context;
    let shader = expand(kernel, capabilities)?;
    let label = Some(kernel.file);
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));

    let checked = kernel.checked || !capabilities.unchecked;
    let source = wgpu::ShaderSource::Wgsl(shader.wgsl.as_str().into());
    // SAFETY: every loop is bounded by sizes that the host sets, and every index comes from them
    // or from a table entry, which `feed` checks on each run.
    let module = unsafe {
        let checks = wgpu::ShaderRuntimeChecks::all(checked);
        device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks)
    };
    let layout = bind_group_layout(context, &shader.bindings);
    let immediate_size = 4 * shader.parameters.len() as u32 * u32::from(capabilities.immediates);
    let handle = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size,
        })),
        module: &module,
        entry_point: Some("main"),
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[],
            zero_initialize_workgroup_memory: checked,
        },
        cache,
    });

    let errors: Vec<_> = scopes.into_iter().rev().map(|s| pollster::block_on(s.pop())).collect();
    match errors.into_iter().flatten().next() {
        Some(error) => Err(error.to_string()),
        None => Ok(Pipeline {
            handle,
            layout,
            bindings: shader.bindings,
            parameters: shader.parameters,
        }),
    }
}

fn bind_group_layout(context: &Context, bindings: &[Binding]) -> wgpu::BindGroupLayout {
    let storage = bindings.iter().map(|binding| wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Storage { read_only: !binding.writable },
        has_dynamic_offset: false,
        // Stating a size spares wgpu a check at every dispatch.
        min_binding_size: wgpu::BufferSize::new(16),
    });
    let parameters = (!context.capabilities.immediates).then_some(wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Uniform,
        has_dynamic_offset: true,
        min_binding_size: wgpu::BufferSize::new(PARAMETER_BYTES.into()),
    });
    let visibility = wgpu::ShaderStages::COMPUTE;
    let entries: Vec<_> = (0..)
        .zip(storage.chain(parameters))
        .map(|(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None })
        .collect();
    let descriptor = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
    context.device.create_bind_group_layout(&descriptor)
}
