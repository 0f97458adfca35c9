// The explorer of `review`: a label's curve, and its false positives, misses and hits.

const SUSPECTS = "suspects";
const KINDS = { wrong: "False positives", missed: "Misses", hits: "Hits" };
const REPLIES = [["Yes", "y", "1"], ["No", "n", "0"], ["Unsure", "u", "?"]];
const chooser = find("select");
const slider = find("input[type=range]");
const moved = new Store("threshold", () => show()); // by the label's name
let kind = "wrong";

const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)} %` : "none");
const short = (number) => Number(number.toPrecision(3));

// The photo, dark where the label did not look. Each character of `weights` is one region.
function attentionMap(photo, weights) {
  const [rows, columns] = page.grid;
  const shade = new ImageData(columns, rows);
  [...weights].forEach((digit, i) => (shade.data[4 * i + 3] = 235 * (1 - parseInt(digit, 36) / 35)));
  const small = element("canvas", { width: columns, height: rows });
  small.getContext("2d").putImageData(shade, 0, 0);
  const canvas = element("canvas", { title: "Bright where this label looked" });
  photo.decode().then(() => {
    canvas.width = photo.naturalWidth;
    canvas.height = photo.naturalHeight;
    for (const layer of [photo, small]) {
      canvas.getContext("2d").drawImage(layer, 0, 0, canvas.width, canvas.height);
    }
  });
  return canvas;
}

// Does this image have this label?
class Question {
  constructor(label, cell) {
    Object.assign(this, cell, { label, id: keyOf(cell.image, label), wasSeen: false });
    this.view = [chooser.value, kind];
  }

  // Show the list that this card was answered in.
  reveal() {
    if (String(this.view) === String([chooser.value, kind])) return;
    [chooser.value, kind] = this.view;
    show();
  }

  withdraw() {
    answer(this, [[this.id, null]]);
  }

  // One click or tap on the answer that was given takes it back.
  reply(value, event) {
    if (event.detail === 1 && answers.get(this.id) === value) this.withdraw();
    else answer(this, [[this.id, value]]);
  }

  draw(figure) {
    const { name, split } = page.images[this.image];
    const file = figure.querySelector(".views") ? name : name.split("/").pop(); // whole if enlarged
    const marked = `Marked ${this.given ? "yes" : "no"}; score ${short(this.score)}; ${split}`;
    const caption = element("figcaption", {}, element("b", {}, page.labels[this.label].name), "?");
    caption.append(element("small", {}, marked), element("small", { className: "file", title: name }, file));
    const buttons = REPLIES.map(([text, key, value]) => {
      const button = keyedButton(text, key, (event) => this.reply(value, event));
      return Object.assign(button, { value });
    });
    figure.append(caption, element("div", { className: "row" }, ...buttons));
    watcher.observe(figure);
  }

  update(figure) {
    const value = answers.get(this.id);
    for (const button of figure.querySelectorAll("button")) setPressed(button, button.value === value);
    figure.classList.toggle("done", value !== null);
  }

  addViews(views) {
    if (this.attention) views.append(attentionMap(views.firstChild, this.attention));
  }
}

// One answer for many cards reaches only those that have been on the screen.
const watcher = new IntersectionObserver(
  (entries) => {
    for (const entry of entries) entry.target.item.wasSeen ||= entry.intersectionRatio >= 0.6;
    countSeen();
  },
  { threshold: 0.6 },
);

function seenAndOpen() {
  const items = [...grid.children].map((card) => card.item);
  return items.filter((item) => item.wasSeen && answers.get(item.id) === null);
}

function countSeen() {
  const count = seenAndOpen().length;
  for (const button of root.querySelectorAll(".all")) {
    button.textContent = `${button.value === "1" ? "Yes" : "No"} to the ${count} seen`;
    button.disabled = !count;
  }
}

function placeOf(number) {
  const { name, curve, shipped } = page.labels[number];
  const place = curve.findIndex(([threshold]) => String(threshold) === moved.get(name));
  return place < 0 ? shipped : place;
}

const pointOf = (number) => page.labels[number].curve[placeOf(number)];

function drawCurve(label, [threshold, right, wrong]) {
  const x = (found) => (100 * found) / Math.max(label.positives, 1);
  const y = (found, others) => (100 * others) / Math.max(found + others, 1);
  const points = label.curve.filter(([, found, others]) => found + others);
  find("polyline").setAttribute("points", points.map(([, f, o]) => `${x(f)},${y(f, o)}`).join(" "));
  find("circle").setAttribute("cx", x(right));
  find("circle").setAttribute("cy", y(right, wrong));
  for (const end of ["y1", "y2"]) find(".chance").setAttribute(end, y(label.positives, label.negatives));
  find(".threshold").textContent =
    `Above a threshold of ${short(threshold)}, the precision is ${percent(right, right + wrong)} ` +
    `and the recall ${percent(right, label.positives)}.`;
}

function showLabel(number) {
  const label = page.labels[number];
  const [threshold, right, wrong] = pointOf(number);
  drawCurve(label, pointOf(number));
  slider.max = label.curve.length - 1;
  slider.value = placeOf(number);
  find(".advice").textContent = label.advice;
  find(".confused").textContent = label.confused;
  const counts = { wrong, missed: label.positives - right, hits: right };
  for (const button of find(".kinds").children) {
    button.textContent = `${KINDS[button.value]}: ${counts[button.value]}`;
    setPressed(button, button.value === kind);
  }
  const isTagged = kind !== "missed";
  const isMarked = kind !== "wrong";
  const cells = label.cells.filter((c) => c.score > threshold === isTagged && c.given === isMarked);
  cells.sort((a, b) => (isTagged ? b.score - a.score : a.score - b.score));
  const more = page.is_narrowed ? "" : ` For more, give review ${label.option}.`;
  const lacking = ` This page has ${cells.length}, and none that you answered before training.${more}`;  find(".listed").textContent = "The most confident come first." + (cells.length < counts[kind] ? lacking : "");
  showItems(cells.map((cell) => new Question(number, cell)));
}

function showSuspects() {
  find(".listed").textContent = "These labels disagree most with the model and with the image's other labels.";
  showItems(page.suspects.map(([label, place]) => new Question(label, page.labels[label].cells[place])));
}

function show() {
  const isLabel = chooser.value !== SUSPECTS;
  find(".about").hidden = find(".kinds").hidden = !isLabel;
  watcher.disconnect();
  if (isLabel) showLabel(Number(chooser.value));
  else showSuspects();
}

function moveThreshold(place) {
  const { name, curve } = page.labels[chooser.value];
  moved.set(name, place === null ? null : String(curve[place][0]));
  show();
}

function downloadThresholds() {
  const lines = page.labels.map(({ field }, number) => [field, pointOf(number)[0]]);
  download(page.thresholds_file, [["label", "threshold"], ...lines]);
}

for (const number of page.order) {
  chooser.append(element("option", { value: number }, page.labels[number].title));
}
chooser.append(element("option", { value: SUSPECTS }, `Suspects of all labels: ${page.suspects.length}`));
chooser.onchange = show;
slider.oninput = () => moveThreshold(slider.value);
find(".reset").onclick = () => moveThreshold(null);
find(".thresholds").onclick = downloadThresholds;
for (const button of find(".kinds").children) {
  button.onclick = () => {
    kind = button.value;
    show();
  };
}
for (const button of root.querySelectorAll(".all")) {
  button.onclick = () => {
    const items = seenAndOpen();
    answer(items[0], items.map((item) => [item.id, button.value]));
  };
}
root.addEventListener("refresh", countSeen);
show();
