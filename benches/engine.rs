//! `cargo bench`: the host's share of a large beam step, and the CPU executor's matrix product.
//!
//! Neither needs a download. `postedit bench` times real models and the GPU's kernels.

use std::error::Error;
use std::time::Instant;

use postedit::bench::profile::Recording;
use postedit::compute::cpu::CpuExecutor;
use postedit::compute::plan::{Activation, Linear, Matmul, Op, Plan};
use postedit::compute::{DeviceChoice, Executor, Feed, InMemory, MatrixUse, Precision};
use postedit::model::LoadOptions;
use postedit::search::Settings;
use postedit::tasks::engine::{Generator, Request};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    for (rows, outputs, inputs) in
        [(1, 2048, 512), (32, 2048, 512), (192, 2048, 512), (192, 768, 3072)]
    {
        for precision in [Precision::F32, Precision::Int8] {
            let rate = cpu_product(rows, outputs, inputs, precision)?;
            println!(
                "CPU product {rows:>3} × {outputs:>4} × {inputs:>4}, {precision:<4} {rate:>7.1} G operations/s"
            );
        }
    }
    if let Err(error) = beam_step() {
        println!("beam step skipped: {error}");
    }
    Ok(())
}

fn cpu_product(rows: usize, outputs: usize, inputs: usize, precision: Precision) -> Result<f64> {
    /// Enough distinct matrices that the weights come from memory, as a model's do.
    const LAYERS: usize = 32;
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<_> = (0..outputs * inputs).map(|_| random.f32() - 0.5).collect();
    let source = InMemory { values: &values, columns: inputs };
    let (mut executor, mut plan) = (CpuExecutor::new(precision), Plan::default());
    let tokens = plan.table(rows);
    let (matrix, input) =
        (executor.add_matrix(&source, MatrixUse::Lookup)?, plan.value(tokens, inputs));
    plan.ops.push(Op::Embed { matrix, rows: tokens, scale: 1.0, residual: None, output: input });
    for _ in 0..LAYERS {
        let linear =
            Linear { weight: executor.add_matrix(&source, MatrixUse::Product)?, bias: None };
        let (activation, output) = (Activation::Relu, Some(plan.value(tokens, outputs)));
        plan.ops.push(Op::Matmul(Matmul {
            input,
            linear,
            activation,
            gated: false,
            residual: None,
            store: None,
            output,
        }));
    }
    let (program, mut feed) = (executor.compile(&plan)?, Feed::for_plan(&plan));
    feed[tokens].extend(0..rows as u32);
    let mut fastest = f64::INFINITY;
    for _ in 0..5 {
        let start = Instant::now();
        executor.submit(program, &feed)?;
        fastest = fastest.min(start.elapsed().as_secs_f64());
    }
    Ok((2 * LAYERS * rows * outputs * inputs) as f64 / fastest / 1e9)
}

/// The processor time of this thread, which leaves out waiting for the device. Linux only.
fn thread_seconds() -> Result<f64> {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(statistics.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
}

/// Runs a tiny model, since the host's work does not depend on a model's width.
fn beam_step() -> Result {
    const ROWS: usize = 4096;
    const STEPS: usize = 20;
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/models/t5");
    let options = LoadOptions { device: DeviceChoice::Gpu, ..LoadOptions::default() };
    let mut generator = Generator::load(&[model], None, None, &options)?;
    generator.runtime.set_batch_rows(Some(ROWS));
    let settings = Settings { max_tokens: Some(STEPS), ..Settings::default() };
    let texts: Vec<_> = (0..2 * ROWS / settings.beam)
        .map(|index| format!("The gate {index} is open on the old bridge."))
        .collect();
    let requests: Vec<_> = texts.iter().map(|text| Request::new(text, &settings)).collect();

    // The first run compiles the kernels.
    generator.generate(&requests, &mut |_| {})?;
    let recording = Recording::start(&mut generator.runtime, false);
    let before = thread_seconds()?;
    generator.generate(&requests, &mut |_| {})?;
    let host_seconds = thread_seconds()? - before;
    let profile = recording.finish(&mut generator.runtime);
    let median = |stage: &str| {
        let mut times: Vec<_> = profile
            .stages
            .iter()
            .filter(|span| span.name == stage)
            .map(|span| span.duration)
            .collect();
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3
    };
    let counts = profile.counts;
    println!(
        "beam step on {}: {} rows and {} dispatches on average; search {:.3} ms, and {:.3} ms of the thread in all",
        generator.runtime.device(),
        counts.rows / counts.decoder_passes,
        counts.dispatches / counts.decoder_passes,
        median("search"),
        1e3 * host_seconds / counts.decoder_passes as f64,
    );
    Ok(())
}
