//! Kernels agree with the CPU on awkward shapes, with poisoned outputs and guard regions.

use postedit::compute::Precision::{self, F16, F32, Int8};
use postedit::compute::gpu::{Coverage, Feature, GpuExecutor, Options, check};

use super::adapter;

const COOPERATIVE: &str = "cooperative";

fn assert_agrees(precision: Precision, off: &[Feature], coverage: Coverage, filter: &str) {
    let Some(adapter) = adapter::or_skip() else { return };
    let options = Options { off: off.to_vec(), ..Options::default() };
    let mut gpu = GpuExecutor::open_untuned(&adapter, precision, &options).unwrap();
    assert!(gpu.info().features.iter().all(|feature| !off.contains(feature)));
    if filter == COOPERATIVE && !gpu.info().features.contains(&Feature::Cooperative) {
        return adapter::skip("the adapter has no cooperative matrices");
    }
    let mut findings = Vec::new();
    check(&mut gpu, coverage, filter, &mut |finding| findings.push(finding)).unwrap();

    let ran = |tier: &&str| findings.iter().any(|finding| finding.variant.starts_with(tier));
    let tiers = ["few-rows", "portable", "streamed", "tiled"];
    assert!(if filter.is_empty() { tiers.iter().all(ran) } else { ran(&filter) });
    findings.retain(|finding| finding.failure.is_some());
    assert!(findings.is_empty(), "{findings:#?}");
}

#[test]
fn every_other_variant() {
    assert_agrees(F16, &[Feature::Cooperative], Coverage::Variants, "");
}

#[test]
fn every_cooperative_variant() {
    assert_agrees(F16, &[], Coverage::Variants, COOPERATIVE);
}

#[test]
fn every_tier_without_optional_features() {
    assert_agrees(Int8, &Feature::ALL, Coverage::Tiers, "");
}

#[test]
#[ignore = "needs more time on a software driver"]
fn every_cooperative_case() {
    assert_agrees(Int8, &[], Coverage::Cases, COOPERATIVE);
}

#[test]
#[ignore = "needs more time on a software driver"]
fn every_case_in_f32() {
    assert_agrees(F32, &[], Coverage::Cases, "");
}

#[test]
#[ignore = "needs more time on a software driver"]
fn every_case_without_optional_features() {
    assert_agrees(F16, &Feature::ALL, Coverage::Cases, "");
}
