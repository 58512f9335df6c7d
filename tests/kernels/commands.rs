//! `postedit devices` and `postedit bench kernels`.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

/// Runs the program in `folder`. Gives its output if it succeeds, else its messages.
fn postedit(folder: &Path, off: &str, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_postedit"));
    command.args(arguments.split(' ')).current_dir(folder).env("POSTEDIT_GPU_OFF", off);
    let output = command.env("POSTEDIT_GPU_BUFFER_BYTES", "4000000").output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn devices_lists_every_adapter_and_the_cpu() {
    let here = Path::new(".");
    let listed: Value =
        serde_json::from_str(&postedit(here, "", "devices --json").unwrap()).unwrap();
    let text = postedit(here, "", "devices").unwrap();
    let adapters = postedit::compute::gpu::adapters();
    for (index, adapter) in adapters.iter().enumerate() {
        assert_eq!(listed["gpus"][index]["name"], adapter.info.name);
        assert!(text.contains(&adapter.info.name));
    }
    assert_eq!(text.matches("(default)").count(), 1);
    assert!(
        postedit(here, "", "devices --check --device 99").unwrap_err().contains("no device 99")
    );
}

#[test]
fn the_benchmark_reports_times_errors_and_a_plot() {
    let Some(_) = super::adapter::or_skip() else { return };
    let folder = tempfile::tempdir().unwrap();
    let arguments = "bench kernels --json --roofline plot.svg --softmax 8x100 \
                     --attention 2x4x9x2x64 --matmul 100000x100000x100000";
    let report: Value =
        serde_json::from_str(&postedit(folder.path(), "", arguments).unwrap()).unwrap();
    let [product, softmax, attention] = [0, 1, 2].map(|index| &report["workloads"][index]);
    assert!(product["skipped"].as_str().unwrap().contains("too long"));
    assert_eq!((&softmax["name"], &softmax["bytes"]), (&json!("softmax 8x100"), &json!(6400.0)));
    let variants = attention["variants"].as_array().unwrap();
    assert_eq!(
        (variants.len(), variants.iter().filter(|found| found["chosen"] == true).count()),
        (4, 1)
    );
    for found in variants {
        let [seconds, share, error] =
            ["seconds", "share", "error"].map(|key| found[key].as_f64().unwrap());
        assert!(seconds > 0.0 && share > 0.0 && error > 0.0 && error < 1e-2, "{found}");
    }
    let plot = std::fs::read_to_string(folder.path().join("plot.svg")).unwrap();
    assert!(
        plot.starts_with("<svg") && plot.contains("attention 2x4x9x2x64") && !plot.contains("NaN")
    );

    let message = postedit(folder.path(), "tensor", "bench kernels").unwrap_err();
    assert!(message.contains("POSTEDIT_GPU_OFF: `tensor`"), "{message}");
}

fn saved_run(version: u32, variants: &[(&str, f64, bool)]) -> String {
    let measurement = |(name, seconds, correct): &(&str, f64, bool)| {
        json!({
            "variant": name, "chosen": false, "seconds": seconds, "share": 0.5, "correct": correct,
        })
    };
    let variants: Vec<_> = variants.iter().map(measurement).collect();
    let workload = json!({"name": "matmul 4x4x4", "flops": 1, "bytes": 1, "variants": variants});
    let device = json!({
        "name": "card", "kind": "discrete", "backend": "vulkan", "driver": "1", "features": [],
    });
    let ceilings = json!({"bytes_per_second": 1e9, "flops": 1e12});
    json!({
        "version": version, "postedit": "0.1.0", "precision": "f16",
        "device": device, "ceilings": ceilings, "workloads": [workload],
    })
    .to_string()
}

#[test]
fn saved_runs_are_compared_by_their_fastest_correct_variants() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    save("a.json", saved_run(1, &[("portable", 6e-6, true)]).as_bytes());
    let second =
        saved_run(1, &[("portable", 4e-6, true), ("new", 2e-6, true), ("wrong", 1e-6, false)]);
    save(
        "b.json",
        &Vec::from_iter(format!("\u{feff}{second}").encode_utf16().flat_map(u16::to_le_bytes)),
    );
    save("marked.json", format!("\u{feff}{second}\r\n").as_bytes());
    save("later.json", saved_run(2, &[]).as_bytes());
    save("table.txt", b"matmul 4x4x4");

    let compare =
        |other| postedit(folder.path(), "", &format!("bench kernels --compare a.json {other}"));
    let text = compare("b.json").unwrap();
    assert!(
        text.contains("3.00 times") && text.contains("1.50") && !text.contains("wrong"),
        "{text}"
    );
    assert_eq!(compare("marked.json").unwrap(), text);
    assert!(compare("later.json").unwrap_err().contains("version 2"));
    assert!(compare("table.txt").unwrap_err().contains("cannot read table.txt: not the JSON"));
}
