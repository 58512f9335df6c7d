//! A lowered plan bound to pipelines and buffers, so that a run creates nothing.

use std::ops::Range;
use std::sync::Arc;

use super::capabilities::PARAMETER_BYTES;
use super::context::Context;
use super::feed::Packed;
use super::kernel::GRID_WIDTH;
use super::lower::Blueprint;
use super::pipelines::{Pipeline, Pipelines};
use super::step::{Number, Resource, Step};
use super::storage::Storage;
use crate::compute::ComputeError;

/// Without immediates, each launch's arguments start at a multiple of this many bytes.
const UNIFORM_ALIGNMENT: usize = 256;

/// A pipeline with its buffers.
pub struct Binding {
    pub pipeline: Arc<Pipeline>,
    group: wgpu::BindGroup,
}

impl Binding {
    /// `parameters` holds the arguments on devices without immediates.
    pub fn new(
        context: &Context,
        pipeline: Arc<Pipeline>,
        buffers: &[&wgpu::Buffer],
        parameters: Option<&wgpu::Buffer>,
    ) -> Self {
        let size = wgpu::BufferSize::new(PARAMETER_BYTES.into());
        let parameters = parameters.map(|buffer| {
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size })
        });
        let resources = buffers.iter().map(|buffer| buffer.as_entire_binding()).chain(parameters);
        Binding { group: context.bind_group(&pipeline.layout, resources.collect()), pipeline }
    }

    /// Records a dispatch whose arguments are `words[arguments]`.
    pub fn dispatch(
        &self,
        context: &Context,
        pass: &mut wgpu::ComputePass,
        (words, arguments): (&[u32], Range<usize>),
        [x, y, z]: [u32; 3],
    ) {
        pass.set_pipeline(&self.pipeline.handle);
        if context.capabilities.immediates {
            pass.set_bind_group(0, &self.group, &[]);
            pass.set_immediates(0, bytemuck::cast_slice(&words[arguments]));
        } else {
            pass.set_bind_group(0, &self.group, &[4 * arguments.start as u32]);
        }
        pass.dispatch_workgroups(x, y, z);
    }
}

/// A buffer for the arguments of `launches` launches, if the device needs one.
pub fn parameter_buffer(
    context: &Context,
    launches: usize,
) -> Result<Option<wgpu::Buffer>, ComputeError> {
    let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
    let bytes = (launches * UNIFORM_ALIGNMENT) as u64;
    (!context.capabilities.immediates)
        .then(|| context.buffer("parameters", bytes, usage))
        .transpose()
}

/// A step that runs, with its numbers filled in.
#[derive(Clone, Debug)]
pub struct Launch {
    pub step: usize,
    arguments: Range<usize>,
    groups: [u32; 3],
    pub flops: f64,
}

/// One run's launches. Its vectors are reused.
#[derive(Debug, Default)]
pub struct Run {
    pub packed: Packed,
    pub launches: Vec<Launch>,
    arguments: Vec<u32>,
}

pub struct Program {
    pub blueprint: Blueprint,
    /// For each step, its binding and its arguments in the shader's order.
    bound: Vec<(Binding, Vec<Number>)>,
    pub buffers: Vec<wgpu::Buffer>,
    tables: wgpu::Buffer,
    parameters: Option<wgpu::Buffer>,
}

impl Program {
    pub fn link(
        context: &Context,
        pipelines: &mut Pipelines,
        storage: &Storage,
        blueprint: Blueprint,
    ) -> Result<Self, ComputeError> {
        let buffers = blueprint.buffer_bytes.iter().map(|&bytes| context.storage("a batch", bytes));
        let mut program = Program {
            buffers: buffers.collect::<Result<_, _>>()?,
            tables: context.storage("a batch's tables", 4 * blueprint.schema.words() as u64)?,
            parameters: parameter_buffer(context, blueprint.steps.len())?,
            bound: Vec::new(),
            blueprint,
        };
        pipelines.prepare(context, program.blueprint.steps.iter().map(|step| &step.kernel));
        context.check("the kernels")?;
        let bound = program
            .blueprint
            .steps
            .iter()
            .map(|step| program.bind(context, pipelines.get(&step.kernel)?, storage, step));
        program.bound = bound.collect::<Result<_, _>>()?;
        context.check("a batch").map(|()| program)
    }

    fn bind(
        &self,
        context: &Context,
        pipeline: Arc<Pipeline>,
        storage: &Storage,
        step: &Step,
    ) -> Result<(Binding, Vec<Number>), ComputeError> {
        let buffers =
            pipeline.bindings.iter().map(|binding| match named(&step.buffers, &binding.name)? {
                Resource::Own(buffer) => Some(&self.buffers[buffer]),
                Resource::Tables => Some(&self.tables),
                Resource::Shard(matrix, shard) => Some(&storage.matrices[matrix.0][shard].weights),
                Resource::Scales(matrix, shard) => {
                    storage.matrices[matrix.0][shard].scales.as_ref()
                }
                Resource::Vector(vector) => Some(&storage.vectors[vector.0]),
                Resource::Cache(cache) => Some(&storage.caches[cache.0]),
            });
        let arguments = pipeline.parameters.iter().map(|name| named(&step.arguments, name));
        let (buffers, arguments) = (buffers.collect::<Option<Vec<_>>>().zip(arguments.collect()))
            .ok_or_else(|| {
            ComputeError::Unsupported(format!("{} lacks an argument", step.name))
        })?;
        Ok((Binding::new(context, pipeline, &buffers, self.parameters.as_ref()), arguments))
    }

    /// Picks the launches for `run.packed`, and queues the upload of its numbers.
    pub fn stage(&self, context: &Context, run: &mut Run) {
        let Run { packed, launches, arguments } = run;
        launches.clear();
        arguments.clear();
        for (index, (step, (_, numbers))) in
            self.blueprint.steps.iter().zip(&self.bound).enumerate()
        {
            if !step.runs(packed) {
                continue;
            }
            if self.parameters.is_some() {
                arguments.resize(arguments.len().next_multiple_of(UNIFORM_ALIGNMENT / 4), 0);
            }
            let start = arguments.len();
            arguments.extend(numbers.iter().map(|&number| packed.get(number)));
            let groups = packed.get(step.count).div_ceil(step.items_per_group);
            launches.push(Launch {
                step: index,
                arguments: start..arguments.len(),
                groups: [groups.min(GRID_WIDTH), step.groups_across, groups.div_ceil(GRID_WIDTH)],
                flops: f64::from(packed.get(step.flops.0)) * step.flops.1,
            });
        }
        context.queue.write_buffer(&self.tables, 0, bytemuck::cast_slice(&packed.words));
        if let Some(parameters) = &self.parameters {
            context.queue.write_buffer(parameters, 0, bytemuck::cast_slice(arguments));
        }
    }

    pub fn record(
        &self,
        context: &Context,
        pass: &mut wgpu::ComputePass,
        run: &Run,
        launch: &Launch,
    ) {
        let arguments = (run.arguments.as_slice(), launch.arguments.clone());
        self.bound[launch.step].0.dispatch(context, pass, arguments, launch.groups);
    }
}

fn named<T: Copy>(list: &[(&str, T)], name: &str) -> Option<T> {
    list.iter().find(|(known, _)| *known == name).map(|(_, item)| *item)
}
