//! Random starting values for weights that no checkpoint has.

use super::checkpoint::Tensor;

/// Draws each tensor from its name and a seed, so the order of loading does not matter.
#[derive(Clone, Copy, Debug)]
pub struct Fresh {
    pub seed: u64,
}

impl Fresh {
    pub(super) fn tensor(self, name: &str, shape: &[usize]) -> Tensor {
        let count = shape.iter().product();
        let values = match *shape {
            [_] => vec![if name.ends_with(".bias") { 0.0 } else { 1.0 }; count],
            [_, inputs] => {
                // T5 leaves out attention's scale, so its queries start smaller.
                let shrink = if name.ends_with("Attention.q.weight") { 0.125 } else { 1.0 };
                let is_head = name.starts_with("classifier.") && shape[0] != inputs;
                let deviation = if is_head { 0.02 } else { shrink / (inputs as f32).sqrt() };
                self.uniform(name, count, deviation * 3f32.sqrt())
            }
            _ => vec![0.0; count],
        };
        Tensor::from_values(&values)
    }

    /// Numbers between `-bound` and `bound`.
    pub fn uniform(self, name: &str, count: usize, bound: f32) -> Vec<f32> {
        let mix = |seed: u64, byte: u8| (seed ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        let mut random = fastrand::Rng::with_seed(name.bytes().fold(self.seed, mix));
        (0..count).map(|_| bound * (2.0 * random.f32() - 1.0)).collect()
    }
}
