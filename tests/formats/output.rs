use std::fs;
use std::io::Write;

use postedit::formats::Output;
use postedit::jobs::Mode;

use crate::support::{Each, Sample, run, shout};

#[test]
fn an_unfinished_output_leaves_the_old_file_and_nothing_else() {
    let sample = Sample::new("a.txt", "old");
    fs::write(sample.folder.path().join(".a.txt.partial"), "from a killed run").unwrap();
    let mut output = Output::create(&sample.path).unwrap();
    output.write_all(b"new").unwrap();
    output.flush().unwrap();
    assert!(Output::create(&sample.path).is_err(), "two writers at once");
    drop(output);
    assert_eq!(fs::read(&sample.path).unwrap(), b"old");
    assert_eq!(sample.files(), ["a.txt"]);
}

#[test]
fn the_output_may_be_the_input() {
    let sample = Sample::new("a.txt", "line\n".repeat(50_000));
    let done = run(sample.open(), Mode::Translate, &mut Each(shout), &sample.path).unwrap();
    assert!(done.text() == "LINE\n".repeat(50_000));
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sample = Sample::new("a.txt", "old");
    fs::set_permissions(&sample.path, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("a.txt", sample.out()).unwrap();
    sample.run(Mode::Translate, shout);
    assert!(sample.out().is_symlink());
    assert_eq!(fs::read(&sample.path).unwrap(), b"OLD");
    assert_eq!(fs::metadata(&sample.path).unwrap().permissions().mode() & 0o777, 0o640);
}
