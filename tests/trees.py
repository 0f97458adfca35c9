"""Small data sets in the official layouts of NUS-WIDE and Open Images. The pictures are noise."""

import numpy as np
from PIL import Image


def write(path, lines, end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}{end}" for line in lines), newline="")


def draw(path, rng):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rng.integers(256, size=(24, 32, 3), dtype=np.uint8)).save(path)


def nuswide(root):
    """Returns the 6 checked labels and the 9 tags of 60 images; the first 40 are for training."""
    rng, concepts = np.random.default_rng(0), ["sky", "lake", "cat", "dog", "sun", "snow"]
    tags = ["nature", "sky", "blue", "water", "cat", "red", "city", "night", "old"]
    names = [f"actor\\{i:04d}_{99 - i}.jpg" for i in range(60)]
    checked, noisy = (rng.binomial(1, 0.3, (60, len(labels))) for labels in (concepts, tags))
    checked[45], order = 0, rng.permutation(60)
    write(root / "Concepts81.txt", concepts, "\r\n")
    write(root / "NUS_WID_Tags/TagList1k.txt", tags, "\r\n")
    write(
        root / "NUS_WID_Tags/AllTags1k.txt", ["\t".join(map(str, noisy[i])) for i in order], "\t\n"
    )
    write(root / "ImageList/Imagelist.txt", [names[i] for i in order])
    for part, rows in ("Train", slice(40)), ("Test", slice(40, 60)):
        write(root / f"ImageList/{part}Imagelist.txt", names[rows])
        for concept, column in zip(concepts, checked.T, strict=True):
            write(root / f"Groundtruth/TrainTestLabels/Labels_{concept}_{part}.txt", column[rows])
    for name in names:
        draw(root / "Flickr" / name.replace("\\", "/"), rng)
    return checked, noisy


def openimages(root, seen=300, unseen=60):
    """Returns the cells of 60 images: 30 for training, 10 for validation and 20 for test."""
    rng, ids = np.random.default_rng(0), [f"/m/{j:04x}" for j in range(seen + unseen)]
    write(root / "class-descriptions.csv", [f'{i},"Thing, {j // 2}"' for j, i in enumerate(ids)])
    write(root / "classes-trainable.txt", ids[:seen])
    write(root / "unseen_labels.txt", ["/m/other", *ids[seen:]])
    write(root / "top_400_unseen.csv", ["\ufeff1", *range(2, unseen + 1)], "\r\n")
    cells = rng.choice([-1, 0, 1], (60, len(ids)), p=[0.94, 0.03, 0.03])
    cells[0, :seen] = cells[0, :seen].clip(max=0)  # an image whose only present labels are unseen
    boxes = ["ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax"]
    for part, rows in ("train", range(30)), ("validation", range(30, 40)), ("test", range(40, 60)):
        lines = ["ImageID,Source,LabelName,Confidence"]
        for i in rows:
            draw(root / part / f"{i:016x}.jpg", rng)
            for j in np.flatnonzero(cells[i] >= 0):
                lines.append(f"{i:016x},verification,{ids[j]},{cells[i, j]}")
                boxes += [f"{lines[-1]},0,0.6,0.2,1"] * int(part == "test" and cells[i, j])
        write(root / part / "annotations-human.csv", lines)
    write(root / "test/annotations-human-bbox.csv", boxes)
    return cells
