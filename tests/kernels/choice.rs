//! Which adapter each `--device` picks.

use postedit::compute::DeviceChoice;
use postedit::compute::gpu::AdapterKind::{Discrete, Integrated, Other, Software};
use postedit::compute::gpu::{AdapterInfo, AdapterKind};

fn mock(adapters: &[(AdapterKind, &str)]) -> Vec<AdapterInfo> {
    let describe = |&(kind, backend): &(AdapterKind, &str)| AdapterInfo {
        name: kind.to_string(),
        kind,
        backend: backend.into(),
        driver: String::new(),
        features: Vec::new(),
        memory_bytes: None,
    };
    adapters.iter().map(describe).collect()
}

#[test]
fn a_discrete_gpu_comes_first_and_a_number_overrides() {
    let adapters = mock(&[
        (Software, "vulkan"),
        (Integrated, "vulkan"),
        (Discrete, "dx12"),
        (Discrete, "vulkan"),
    ]);
    let picks = |choice: &str| choice.parse::<DeviceChoice>().unwrap().candidates(&adapters);
    assert_eq!(picks("auto"), [3, 2, 1]);
    assert_eq!(picks("GPU"), [3, 2, 1, 0]);
    assert_eq!(picks("1"), [1]);
    assert!(picks("4").is_empty() && picks("cpu").is_empty());
    assert!("cuda".parse::<DeviceChoice>().is_err());
}

#[test]
fn auto_prefers_the_cpu_executor_to_an_emulated_gpu() {
    let adapters = mock(&[(Software, "vulkan"), (Other, "vulkan")]);
    assert!(DeviceChoice::Auto.candidates(&adapters).is_empty());
    assert_eq!(DeviceChoice::Gpu.candidates(&adapters), [1, 0]);
}
