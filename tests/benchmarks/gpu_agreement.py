"""Runs the GPU's wrapped graph on the CPU, and compares it with the CPU's own path. It needs no GPU.

python tests/benchmarks/gpu_agreement.py FOLDER_OF_PHOTOGRAPHS [COUNT [PRESET]]
"""

import sys
from pathlib import Path

import numpy as np

from models.images import list_images, read_grey
from models.presets import load_preset
from models.runtimes.card import card
from models.runtimes.gpu import checking
from models.runtimes.gpu.compacting import BEST, COUNT, EVERY, MOST_BLOCKS, marks_in
from models.runtimes.gpu.exact import compile_exactly
from models.runtimes.gpu.proving import answers_for, answers_on_cpu
from models.runtimes.gpu.wrapping import CELLS, wrapped_blueprint

SIZE = (2168, 4096)


def full_frame(path):
    """Mirrored out where it is too small."""
    return np.pad(read_grey(path), [(0, side) for side in SIZE], "symmetric")[: SIZE[0], : SIZE[1]].copy()


def main(folder, count=12, name="live"):
    preset, paths = load_preset(name), list_images(Path(folder))
    network = compile_exactly(wrapped_blueprint(preset, SIZE).onnx)

    def compare(image):
        output = network(image[None])
        blocks = output[EVERY][0]
        found = answers_for(preset, marks_in(blocks, np.arange(len(blocks)), SIZE), output[CELLS][0])
        return output, found, answers_on_cpu(preset, image)

    output, found, expected = compare(card(*SIZE))
    down = sum(values.nbytes for port, values in output.items() if EVERY not in port.names)
    print(f"{down / 1e6:.2f} MB comes back for a frame, {output[BEST].nbytes / 1e6:.2f} MB of it marks.")
    print("On the test card:", {part: round(checking.disagreement(found[part], expected[part]), 3) for part in found})
    print(
        f"With its marks one pixel lower: {checking.disagreement(np.roll(found['marks'], 1, 0), expected['marks']):.2f}"
    )
    both = either = 0
    counts = []
    for path in paths[:: max(len(paths) // int(count), 1)][: int(count)]:
        output, found, expected = compare(full_frame(path))
        both += np.count_nonzero((found["marks"] > 0) & (expected["marks"] > 0))
        either += np.count_nonzero((found["marks"] > 0) | (expected["marks"] > 0))
        counts.append(int(output[COUNT][0]))
    print(f"On {len(counts)} photographs, both mark {both / either:.1%} of the {either} pixels that either does.")
    print(f"Blocks with a mark, of {MOST_BLOCKS} that come back at first: {sorted(counts)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
