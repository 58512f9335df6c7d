"""Translates a corpus on a Ray cluster, with one `postedit` process for each GPU.

    python examples/ray_translate.py /data/corpus.en /data/corpus.de --from en --to de

Every node needs `postedit` on its path and the corpus, in UTF-8, at the same place. Options that
this script does not know go to `postedit translate`. Ray runs a part again if its worker dies.
"""

import argparse
import subprocess
from collections.abc import Iterator
from pathlib import Path

import ray


def parts(corpus: Path, size: int) -> Iterator[dict[str, int]]:
    """Runs of whole lines. Ray's own text reader would also split at U+2028 and form feeds."""
    with corpus.open("rb") as file:
        while length := len(file.read(size) + file.readline()):
            yield {"start": file.tell() - length, "length": length}


def translate(part: dict[str, int], corpus: Path, options: list[str]) -> dict[str, bytes]:
    with corpus.open("rb") as file:
        file.seek(part["start"])
        lines = file.read(part["length"])
    # Vulkan ignores CUDA_VISIBLE_DEVICES, which is how Ray usually hands out a GPU.
    device = str(next(iter(ray.get_gpu_ids()), "cpu"))
    command = ["postedit", "translate", "--format", "text", "--device", device, *options]
    return {"text": subprocess.run(command, input=lines, stdout=subprocess.PIPE, check=True).stdout}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--part-bytes", type=int, default=16 << 20)
    parser.add_argument("--cpus", type=int, help="give each process this many CPUs and no GPU")
    arguments, options = parser.parse_known_args()

    ray.init(address="auto")
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    corpus = arguments.corpus.resolve()
    work = list(parts(corpus, arguments.part_bytes))
    translated = ray.data.from_items(work, override_num_blocks=len(work)).map(
        translate,
        fn_args=(corpus, options),
        num_cpus=arguments.cpus or 1,
        num_gpus=0 if arguments.cpus else 1,
        retry_exceptions=[subprocess.CalledProcessError],
        max_retries=3,
    )
    partial = Path(f"{arguments.output}.partial")
    with partial.open("wb") as file:
        file.writelines(part["text"] for part in translated.iter_rows())
    partial.replace(arguments.output)


if __name__ == "__main__":
    main()
