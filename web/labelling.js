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

// An answer is "1", "0" or "?". Its key is the rest of its row in the download, so another page
// of this run can show it and download it too.
const answers = new Store("answer", () => refresh());
const downloaded = new Store("downloaded", () => refresh());
const undoable = [];

function keyOf(image, label) {
  const { field, checksum } = page.images[image];
  return JSON.stringify([field, page.labels[label].field, checksum]);
}

// `item` is the card that an undo returns to.
function answer(item, changes) {
  undoable.push({ item, before: changes.map(([key]) => [key, answers.get(key)]) });
  for (const [key, value] of changes) answers.set(key, value);
  refresh();
}

function undo() {
  if (!undoable.length) return;
  const { item, before } = undoable.pop();
  for (const [key, value] of before) answers.set(key, value);
  item.reveal?.();
  refresh();
  const card = [...grid.children].find((each) => each.item.id === item.id);
  if (card && dialog.open) enlarge(card);
  else if (card) focusOn(card);
}

// An earlier download may still be on the disk, so an answer that was taken back says so.
function downloadAnswers() {
  for (const key of answers.values.keys()) downloaded.set(key, "yes");
  const lines = [["image", "label", "value", "image_checksum"]];
  for (const key of downloaded.values.keys()) {
    const [image, label, checksum] = JSON.parse(key);
    lines.push([image, label, answers.get(key) ?? "withdrawn", checksum]);
  }
  download(page.file, lines);
}

// A page gives us items. Each has an `id`, the number of its `image`, and three methods:
// `draw(figure)` fills the card below the photo, `update(figure)` shows the stored answers on it,
// and `withdraw()` takes them back.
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
  const images = new Set([...answers.values.keys()].map((key) => JSON.parse(key)[0]));
  const warning = answers.isKept ? "" : " This browser does not keep them: download them now.";
  find(".status").textContent = `Answers: ${answers.values.size}. Images: ${images.size}.${warning}`;
  find(".undo").disabled = !undoable.length;
  find(".download").disabled = !answers.values.size && !downloaded.values.size;
  root.dispatchEvent(new Event("refresh"));
  document.documentElement.style.scrollPaddingTop = `${find(".bar").offsetHeight}px`;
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
  dialog.scrollTo(0, 0);
}

// The focus moves at once, since the dialog's own event may come after the next key.
function closeEnlarged() {
  dialog.close();
  focusOn(enlargedCard);
}

const roomBelowBar = () => window.innerHeight - find(".bar").offsetHeight;
const isTall = (card) => card.offsetHeight > roomBelowBar() - 16;

// Of a card that is taller than the screen, any part will do. Of another, the photo must show.
function isOnScreen(card) {
  const top = find(".bar").getBoundingClientRect().bottom;
  const box = (isTall(card) ? card : card.firstChild).getBoundingClientRect();
  if (isTall(card)) return box.bottom > top + 44 && box.top < window.innerHeight - 44;
  const middle = (box.top + box.bottom) / 2;
  return middle > top && middle < window.innerHeight;
}

// A key never answers what is still below the screen. It first scrolls there, a screen at a time.
function scrollsTo(button) {
  const edge = dialog.open ? dialog.getBoundingClientRect().bottom : window.innerHeight;
  const hidden = button.getBoundingClientRect().bottom - edge;
  if (hidden <= 1) return false;
  (dialog.open ? dialog : window).scrollBy(0, Math.min(hidden + 8, roomBelowBar() - 44));
  return true;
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
  card.scrollIntoView({ block: isTall(card) ? "start" : "nearest" });
}

// Left and right always move between cards. Up and down still work in a menu and on the slider.
function actionFor(key) {
  const card = currentCard();
  const figure = dialog.open ? find(".enlarged figure") : card;
  const button = figure?.querySelector(`button[data-key="${CSS.escape(key)}"]`);
  if (button) return () => pressAndMoveOn(button);
  const isInMenu = document.activeElement.matches("select"); // where letters search
  return {
    arrowright: () => move(1),
    arrowleft: () => move(-1),
    backspace: undo,
    delete: card && (() => card.item.withdraw()),
    d: !isInMenu && (() => find(".download").click()),
    z: dialog.open ? closeEnlarged : card && (() => enlarge(card)),
  }[key];
}

function pressAndMoveOn(button) {
  const isSkip = button.dataset.key === "s";
  if (!isSkip && scrollsTo(button)) return;
  button.click();
  move(1);
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input[type=search]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = actionFor(event.key.toLowerCase());
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
});

function setPressed(button, isPressed) {
  button.setAttribute("aria-pressed", isPressed);
}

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
