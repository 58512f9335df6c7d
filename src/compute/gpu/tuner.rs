//! On first use of a device, checks its kernels, times the products and caches the choice.

use super::adapters::Adapter;
use super::capabilities::{Feature, Options};
use super::disk::CacheFile;
use super::executor::GpuExecutor;
use super::kernel::SOURCES;
use super::selection::{Class, Rung, Selection};
use super::variants::{Product, Variant};
use super::verify::cases::{Case, Epilogue};
use super::verify::suite::{self, Spread};
use super::verify::{Finding, check_case};
use crate::compute::{ComputeError, Precision};

/// The row counts that are timed. Each stands for those above the one before.
const LEVELS: [u32; 10] = [1, 4, 16, 64, 128, 256, 512, 1024, 2048, 4096];
/// Rounds for each timing, and the seconds of a round.
const ROUNDS: (usize, f64) = (2, 3e-4);
/// Once a variant takes this long on full tiles, its time on more rows is only estimated.
const MAX_SECONDS: f64 = 3e-3;
/// Likewise once it is this many times slower than the best, with enough tiles to fill any device.
const HOPELESS: f64 = 3.0;
const ENOUGH_TILES: u32 = 512;
/// A variant replaces the one below it only if this much faster, as each costs a compilation.
const WORTH_SWITCHING: f64 = 1.05;

/// Features are given up in this order until the device computes correctly.
const SUSPECTS: [Feature; 5] = [
    Feature::Cooperative,
    Feature::Subgroups,
    Feature::Unchecked,
    Feature::F16,
    Feature::Immediates,
];

#[derive(serde::Serialize, serde::Deserialize)]
struct Tuning {
    /// The user's choices, and the features that failed.
    off: Vec<Feature>,
    selection: Selection,
}

pub fn open(
    adapter: &Adapter,
    precision: Precision,
    options: &Options,
) -> Result<GpuExecutor, ComputeError> {
    let key =
        format!("{:?}{precision}{:?}{:?}{SOURCES:?}", adapter.info, options.off, Product::ALL);
    let file = CacheFile::new(options.cache_folder.as_deref(), "tuning", &key);
    let open_without = |off: &[_]| {
        GpuExecutor::open_untuned(
            adapter,
            precision,
            &Options { off: off.to_vec(), ..options.clone() },
        )
    };
    if let Some(Tuning { off, selection }) =
        file.read().and_then(|json| serde_json::from_slice(&json).ok())
    {
        let mut gpu = open_without(&off)?;
        gpu.selection = selection;
        gpu.warnings.extend(given_up(&off, options));
        return Ok(gpu);
    }

    let (mut gpu, off) = giving_up_features(&options.off, |off| {
        let mut gpu = open_without(off)?;
        gpu.selection = tune(&mut gpu)?;
        Ok(gpu)
    })?;
    gpu.warnings.extend(given_up(&off, options));
    let json = serde_json::to_vec_pretty(&Tuning { off, selection: gpu.selection.clone() });
    if let Some(folder) = &options.cache_folder
        && !json.is_ok_and(|json| file.write(&json))
    {
        gpu.warnings.push(format!(
            "cannot save the GPU's tuning in {}, so each run tunes again and may round differently",
            folder.display()
        ));
    }
    Ok(gpu)
}

/// A warning for each feature that is off although the user did not ask for that.
fn given_up(off: &[Feature], options: &Options) -> impl Iterator<Item = String> {
    off.iter().filter(|feature| !options.off.contains(feature)).map(|feature| {
        format!(
            "the GPU failed its self-test, so `{feature}` is off; see `postedit devices --check`"
        )
    })
}

/// Calls `attempt` with ever more features off, until it neither miscomputes nor loses the device.
fn giving_up_features<T>(
    off: &[Feature],
    mut attempt: impl FnMut(&[Feature]) -> Result<T, ComputeError>,
) -> Result<(T, Vec<Feature>), ComputeError> {
    let mut suspects = SUSPECTS.into_iter().filter(|suspect| !off.contains(suspect));
    let mut off = off.to_vec();
    loop {
        match (attempt(&off), suspects.next()) {
            (Err(ComputeError::Unsupported(_) | ComputeError::DeviceLost(_)), Some(suspect)) => {
                off.push(suspect);
            }
            (result, _) => return result.map(|found| (found, off)),
        }
    }
}

fn tune(gpu: &mut GpuExecutor) -> Result<Selection, ComputeError> {
    let usable = usable_products(gpu)?;
    let mut selection = gpu.selection.clone();
    if gpu.context.is_software() {
        return Ok(selection);
    }
    for class in Class::ALL {
        let (ladder, flops) = time_class(gpu, class, &usable, &LEVELS)?;
        selection.ladders[class as usize] = ladder;
        if class == Class::Deep {
            selection.flops = flops;
        }
    }
    Ok(selection)
}

/// The products that compute correctly, which `gpu` then chooses from. Any other wrong kernel
/// has no substitute, and is an error.
fn usable_products(gpu: &mut GpuExecutor) -> Result<Vec<Product>, ComputeError> {
    let mut usable = gpu.products();
    // Without timings only the first of each tier runs.
    let software = gpu.context.is_software();
    if software {
        usable.dedup_by_key(|product| Variant::Product(*product).tier());
    }
    for (name, spread, case) in suite::essential() {
        let is_product = matches!(case, Case::Product(..) | Case::Predict { .. });
        let spread = if software && is_product { Spread::Tiers } else { spread };
        let mut failures = Vec::new();
        check_case(gpu, (name, spread, &case), "", &mut |finding| {
            failures.extend(finding.failure.is_some().then_some(finding));
        })?;
        usable.retain(|&product| failures.iter().all(|f| f.subject != Variant::Product(product)));
        let is_vital = |_: &Finding| !is_product || usable.iter().all(|p| p.is_few_rows());
        if let Some(Finding { case, variant, failure, .. }) = failures.into_iter().find(is_vital) {
            let (device, cause) = (&gpu.info().name, failure.unwrap_or_default());
            return Err(ComputeError::Unsupported(format!(
                "{device} fails its self-test ({case}, {variant}: {cause}); \
                 see `postedit devices --check`"
            )));
        }
        gpu.selection = Selection::untimed(&usable);
    }
    Ok(usable)
}

/// Times `usable` on a product typical of `class`. Also returns the highest speed that it saw.
pub(super) fn time_class(
    gpu: &mut GpuExecutor,
    class: Class,
    usable: &[Product],
    levels: &[u32],
) -> Result<(Vec<Rung>, f64), ComputeError> {
    let rows = levels.last().map_or(1, |&rows| rows as usize);
    let shape = match class {
        Class::Square => [rows, 640, 640],
        Class::Wide => [rows, 2304, 640],
        Class::Deep => [rows, 640, 2560],
        Class::Vocabulary => [rows, 16_384, 640],
    };
    let case = match class {
        Class::Square | Class::Deep => Case::Product(shape, suite::WITH_RESIDUAL),
        Class::Wide => Case::Product(shape, Epilogue::default()),
        Class::Vocabulary => Case::Predict { shape, top_k: 1 },
    };
    let mut trial = case.build(gpu)?;
    trial.plan.result = None;
    let mut variants = gpu.variants(&trial);
    variants.retain(|variant| usable.iter().any(|&product| *variant == Variant::Product(product)));
    gpu.warm(&trial, &variants);

    let mut timings: Vec<Vec<(Product, f64)>> = vec![Vec::new(); levels.len()];
    // The likely winners go first, so that the others are seen to be hopeless early.
    for &product in usable.iter().rev().filter(|&&p| variants.contains(&Variant::Product(p))) {
        let program = gpu.load(&trial, Variant::Product(product))?;
        let mut seconds_per_row = None;
        for (&rows, timings) in levels.iter().zip(&mut timings) {
            if let Some(seconds) = seconds_per_row {
                timings.push((product, seconds * f64::from(rows)));
                continue;
            }
            let mut feed = trial.feed.clone();
            feed.tables[0].truncate(rows as usize);
            feed.tables[1..].iter_mut().for_each(Vec::clear);
            let seconds = gpu.time(program, (&feed, trial.subject), ROUNDS)?;
            let outrun = timings.iter().any(|(_, other)| seconds > HOPELESS * other);
            timings.push((product, seconds));
            let [tile_rows, tile_columns] = product.tile();
            let tiles = rows / tile_rows * (shape[1] as u32 / tile_columns);
            if (seconds > MAX_SECONDS && tiles > 0) || (outrun && tiles >= ENOUGH_TILES) {
                seconds_per_row = Some(seconds / f64::from(rows));
            }
        }
    }
    gpu.clear();
    let row_flops = 2.0 * shape[1] as f64 * shape[2] as f64;
    let speeds = levels.iter().zip(&timings).flat_map(|(&rows, timings)| {
        timings.iter().map(move |(_, seconds)| f64::from(rows) * row_flops / seconds)
    });
    Ok((ladder(levels, &timings), speeds.fold(1.0, f64::max)))
}

/// The fastest variant at each level that was timed, with neighbours merged.
fn ladder(levels: &[u32], timings: &[Vec<(Product, f64)>]) -> Vec<Rung> {
    let mut ladder: Vec<Rung> = Vec::new();
    for (&rows, timings) in levels.iter().zip(timings) {
        let current = ladder.last().map(|rung| rung.product);
        let cost = |&(product, seconds): &(Product, f64)| {
            if Some(product) == current { seconds / WORTH_SWITCHING } else { seconds }
        };
        let Some(&(product, _)) = timings.iter().min_by(|a, b| cost(a).total_cmp(&cost(b))) else {
            break;
        };
        ladder.pop_if(|rung| rung.product == product);
        ladder.push(Rung { rows, product });
    }
    ladder
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ladder_switches_only_for_a_clear_gain() {
        let [a, b, ..] = Product::ALL;
        let timings =
            [vec![(a, 1.0), (b, 2.0)], vec![(a, 2.02), (b, 2.0)], vec![(a, 9.0), (b, 3.0)], vec![]];
        let expected = [Rung { rows: 4, product: a }, Rung { rows: 16, product: b }];
        assert_eq!(ladder(&LEVELS, &timings), expected);
    }

    #[test]
    fn features_are_given_up_for_faults_but_not_for_memory() {
        let faulty = |off: &[Feature]| match off {
            [_] => Err(ComputeError::DeviceLost("the compiler crashed".into())),
            [_, _] => Err(ComputeError::Unsupported("wrong sums".into())),
            _ => Ok(()),
        };
        let ((), off) = giving_up_features(&[Feature::Subgroups], faulty).unwrap();
        assert_eq!(off, [Feature::Subgroups, Feature::Cooperative, Feature::Unchecked]);

        let mut attempts = 0;
        let result = giving_up_features::<()>(&[], |_| {
            attempts += 1;
            Err(ComputeError::OutOfMemory("the weights".into()))
        });
        assert!(matches!(result, Err(ComputeError::OutOfMemory(_))) && attempts == 1);
        assert!(giving_up_features::<()>(&[], |_| faulty(&[Feature::F16])).is_err());
    }
}
