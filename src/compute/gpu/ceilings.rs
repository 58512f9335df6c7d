//! Measures the most that a device can copy and multiply.

use super::capabilities::Capabilities;
use super::executor::GpuExecutor;
use super::kernel::Kernel;
use super::lower::Blueprint;
use super::step::{Resource, Step};
use crate::compute::{ComputeError, Feed};

const THREADS: u32 = 256;
const CHAINS: u32 = 8;
/// What one workgroup copies.
const GROUP_BYTES: u64 = 16 * (THREADS * CHAINS) as u64;
/// Several times any GPU's last-level cache, counting both buffers.
const COPY_BYTES: u64 = 256 << 20;
const ROUNDS: usize = 512;
/// Arithmetic is given more workgroups until it takes this long.
const LONG_ENOUGH: f64 = 4e-3;
const TIMING: (usize, f64) = (4, 0.02);

/// A device's measured limits.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Ceilings {
    /// Bytes read plus bytes written in a second.
    pub bytes_per_second: f64,
    /// `f32` operations in a second, a multiply-add counting as two.
    pub flops: f64,
    /// The same on cooperative matrices.
    pub cooperative_flops: Option<f64>,
}

/// The kernels that copy, that multiply, and that multiply cooperatively if the device can.
pub fn kernels(device: &Capabilities) -> (Kernel, Kernel, Option<Kernel>) {
    let kernel = |copy: bool, side: u32| {
        let kernel = Kernel::new("ceiling").with("THREADS", THREADS).with("CHAINS", CHAINS);
        kernel.with("COPY", copy).with("SIDE", side).with("SIDE_16", side == 16)
    };
    let cooperative = device.cooperative_sides.first().map(|&side| kernel(false, side));
    (kernel(true, 0), kernel(false, 0), cooperative)
}

impl GpuExecutor {
    pub(crate) fn ceilings(&mut self) -> Result<Ceilings, ComputeError> {
        let device = &self.context.capabilities;
        let groups = (COPY_BYTES.min(device.buffer_bytes) / GROUP_BYTES).max(1);
        // Where the subgroup size varies, assuming the largest gives a lower bound.
        let subgroups = device.subgroups.map_or(1, |lanes| THREADS / lanes.max);
        let (copy, arithmetic, cooperative) = kernels(device);
        let seconds = self.time_kernel(&copy, groups)?;
        let cooperative_flops = cooperative.map(|kernel| {
            let multiply_adds = subgroups * kernel.constants["SIDE"].pow(3);
            self.peak_flops(&kernel, multiply_adds, groups)
        });
        Ok(Ceilings {
            bytes_per_second: (2 * groups * GROUP_BYTES) as f64 / seconds,
            cooperative_flops: cooperative_flops.transpose()?,
            flops: self.peak_flops(&arithmetic, 4 * THREADS, groups)?,
        })
    }

    /// `multiply_adds` counts one workgroup's, for one round of one chain.
    fn peak_flops(
        &mut self,
        kernel: &Kernel,
        multiply_adds: u32,
        most_groups: u64,
    ) -> Result<f64, ComputeError> {
        let group_flops = 2.0 * f64::from(multiply_adds * CHAINS) * ROUNDS as f64;
        let mut groups = most_groups.min(8);
        loop {
            let seconds = self.time_kernel(kernel, groups)?;
            if seconds >= LONG_ENOUGH || groups == most_groups {
                return Ok(groups as f64 * group_flops / seconds);
            }
            groups = most_groups.min(4 * groups);
        }
    }

    fn time_kernel(&mut self, kernel: &Kernel, groups: u64) -> Result<f64, ComputeError> {
        let step = Step::new("ceiling", kernel.clone(), (groups as usize).into())
            .set("rounds", ROUNDS)
            .bind("input", Resource::Own(0))
            .bind("output", Resource::Own(1));
        let buffer_bytes = vec![groups * GROUP_BYTES; 2];
        let program =
            self.link(Blueprint { steps: vec![step], buffer_bytes, ..Blueprint::default() })?;
        // Some devices compress memory that is all zeros.
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<_> = (0..GROUP_BYTES / 4).map(|_| random.f32()).collect();
        let noise = noise.repeat(groups.min(128) as usize);
        let (input, bytes) =
            (&self.programs[program.0].0.buffers[0], bytemuck::cast_slice::<_, u8>(&noise));
        for offset in (0..input.size()).step_by(bytes.len()) {
            let length = bytes.len().min((input.size() - offset) as usize);
            self.queue.upload(&self.context, input, offset, &bytes[..length])?;
        }
        let seconds = self.time(program, (&Feed::default(), 0), TIMING);
        self.clear();
        seconds
    }
}
