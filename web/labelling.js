// What both labelling pages share: the stored answers, the cards, the keys and the download.
// Names are only ever set as text. For CSV, each comes with a `field` that is escaped already.

const root = document.querySelector(".labelling");
const find = (selector) => root.querySelector(selector);
const page = JSON.parse(find("script[type='application/json']").textContent);
const dialog = find("dialog");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function download(name, lines) {
  const text = "\ufeff" + lines.map((cells) => cells.join(",") + "\n").join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: name }).click();
}

// Values that outlast a reload. Each has an entry of its own, so two tabs never undo each other's.
class Store {
  constructor(kind, onChange) {
    this.prefix = `label2label ${page.id} ${kind} `;
    this.values = new Map();
    this.isKept = true;
    try {
      for (const key of Object.keys(localStorage)) this.read(key, localStorage.getItem(key));
    } catch {
      this.isKept = false;
    }
    window.addEventListener("storage", ({ key, newValue }) => {
      if (key) this.read(key, newValue);
      onChange();
    });
  }

  read(storedKey, value) {
    if (!storedKey.startsWith(this.prefix)) return;
    const key = storedKey.slice(this.prefix.length);
    if (value === null) this.values.delete(key);
    else this.values.set(key, value);
  }

  get(key) {
    return this.values.get(key) ?? null;
  }

  // A value of null removes the entry.
  set(key, value) {
    this.read(this.prefix + key, value);
    try {
      if (value === null) localStorage.removeItem(this.prefix + key);
      else localStorage.setItem(this.prefix + key, value);
    } catch {
      this.isKept = false;
    }
  }
}

// An answer is "1", "0" or "?", stored under the numbers of its image and its label.
const answers = new Store("answer", () => refresh());
const keyOf = (image, label) => `${image},${label}`;
const undoable = [];

function answer(changes) {
  undoable.push(changes.map(([key]) => [key, answers.get(key)]));
  for (const [key, value] of changes) answers.set(key, value);
  refresh();
}

function undo() {
  for (const [key, value] of undoable.pop() ?? []) answers.set(key, value);
  refresh();
}

function downloadAnswers() {
  const lines = [["image", "label", "value", "image_checksum"]];
  for (const [key, value] of answers.values) {
    const [image, label] = key.split(",");
    const { field, checksum } = page.images[image];
    lines.push([field, page.labels[label].field, value, checksum]);
  }
  download(page.file, lines);
}

// A page gives us items. Each has the number of its `image`, and two methods: `draw(figure)` fills
// the card below the photo, and `update(figure)` shows the stored answers on it.
const grid = find(".cards");

function photoOf(item) {
  const { name, photo } = page.images[item.image];
  return element("img", { alt: name, src: `data:image/webp;base64,${photo}` });
}

function cardOf(item, picture) {
  const figure = element("figure", { tabIndex: 0, item }, picture);
  item.draw(figure);
  item.update(figure);
  return figure;
}

function showItems(items) {
  const cards = items.map((item) => cardOf(item, photoOf(item)));
  for (const card of cards) card.firstChild.onclick = () => enlarge(card);
  grid.replaceChildren(...cards);
  refresh();
}

function refresh() {
  for (const figure of root.querySelectorAll("figure")) figure.item.update(figure);
  const images = new Set([...answers.values.keys()].map((key) => key.split(",")[0]));
  const warning = answers.isKept ? "" : " This browser does not keep them: download them now.";
  find(".status").textContent = `Answers: ${answers.values.size}. Images: ${images.size}.${warning}`;
  find(".undo").disabled = !undoable.length;
  find(".download").disabled = !answers.values.size;
  root.dispatchEvent(new Event("refresh"));
}

let enlargedCard = null;

function enlarge(card) {
  enlargedCard = card;
  const views = element("div", { className: "views" }, photoOf(card.item));
  card.item.addViews?.(views);
  const figure = cardOf(card.item, views);
  find(".enlarged").replaceChildren(figure);
  if (!dialog.open) dialog.showModal();
  figure.focus();
}

// The focus moves at once, since the dialog's own event may come after the next key.
function closeEnlarged() {
  dialog.close();
  focusOn(enlargedCard);
}

function isOnScreen(card) {
  const photo = card.firstChild.getBoundingClientRect();
  const middle = (photo.top + photo.bottom) / 2;
  return middle > find(".bar").getBoundingClientRect().bottom && middle < window.innerHeight;
}

// The card that a key may act on. It is never one that the user cannot see.
function currentCard() {
  if (dialog.open) return enlargedCard;
  const focused = document.activeElement.closest(".cards figure");
  return focused && isOnScreen(focused) ? focused : null;
}

function move(step) {
  const current = currentCard();
  const neighbour = step > 0 ? current?.nextElementSibling : current?.previousElementSibling;
  const next = current ? neighbour : ([...grid.children].find(isOnScreen) ?? grid.firstChild);
  if (!next) return;
  if (dialog.open) enlarge(next);
  else focusOn(next);
}

function focusOn(card) {
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("select, input[type=search], input[type=range]");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const card = currentCard();
  const figure = dialog.open ? find(".enlarged figure") : card;
  const button = figure?.querySelector(`button[data-key="${CSS.escape(key)}"]`);
  if (button) {
    button.click();
    move(1);
  } else if (key === "arrowright") move(1);
  else if (key === "arrowleft") move(-1);
  else if (key === "backspace") undo();
  else if (key === "z" && dialog.open) closeEnlarged();
  else if (key === "z" && card) enlarge(card);
  else return;
  event.preventDefault();
});

function keyedButton(text, key, onclick) {
  const button = element("button", { onclick }, text);
  button.dataset.key = key;
  return button;
}

dialog.oncancel = closeEnlarged;
find(".previous").onclick = () => move(-1);
find(".next").onclick = () => move(1);
find(".close").onclick = closeEnlarged;
find(".undo").onclick = undo;
find(".download").onclick = downloadAnswers;
