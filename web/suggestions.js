// The page of `suggest`. A card's ticks are a draft, and become answers only when it is confirmed.

const MOST_TO_UNFOLD = 50; // with more labels than this, further ones are searched for by name
const allLabels = [...page.labels.keys()];
const numberOf = new Map(page.labels.map(({ name }, label) => [name, label]));
let nCards = 0;

class Suggestion {
  constructor(image) {
    this.id = this.image = image;
    const { shown, ticked } = page.images[image];
    this.draft = new Map(shown.map((label) => [label, ticked.includes(label)]));
  }

  confirmed() {
    this.keys ??= allLabels.map((label) => keyOf(this.image, label));
    const values = allLabels.map((label) => [label, answers.get(this.keys[label])]);
    return values.filter(([, value]) => value !== null);
  }

  confirm() {
    answer(this, [...this.draft].map(([label, on]) => [keyOf(this.image, label), on ? "1" : "0"]));
  }

  withdraw() {
    answer(this, this.confirmed().map(([label]) => [keyOf(this.image, label), null]));
  }

  // Any change to a card takes its confirmation back.
  reopen() {
    if (this.confirmed().length) this.withdraw();
    else refresh();
  }

  // The values of one choice are shown together, and at most one of them is ticked.
  alternatives(label) {
    const { choice } = page.labels[label];
    return choice === null ? [] : allLabels.filter((other) => page.labels[other].choice === choice);
  }

  tick(label, on) {
    for (const other of this.alternatives(label)) this.draft.set(other, false);
    this.draft.set(label, on);
    this.reopen();
  }

  unfold() {
    for (const label of allLabels) if (!this.draft.has(label)) this.draft.set(label, false);
    this.reopen();
  }

  otherLabels() {
    if (allLabels.length <= MOST_TO_UNFOLD) {
      return element("button", { className: "others", onclick: () => this.unfold() }, "More labels");
    }
    const search = element("input", { className: "others", type: "search" });
    search.placeholder = "Add a label";
    search.setAttribute("list", "names");
    search.onchange = () => {
      if (!numberOf.has(search.value)) return;
      this.tick(numberOf.get(search.value), true);
      search.value = "";
    };
    return search;
  }

  draw(figure) {
    figure.number = nCards++;
    figure.append(
      element("figcaption", {}, element("small", { className: "file" }, page.images[this.image].name)),
      element("div", { className: "ticks" }),
      this.otherLabels(),
      element(
        "div",
        { className: "row" },
        keyedButton("Confirm", "c", () => this.confirm()),
        keyedButton("Skip", "s", () => this.withdraw()),
      ),
    );
  }

  box(figure, label) {
    const { name, choice } = page.labels[label];
    const input = element("input", { type: choice === null ? "checkbox" : "radio", label });
    if (choice !== null) input.name = `${figure.number}-${choice}`;
    input.onchange = () => this.tick(label, input.checked);
    return element("label", {}, input, name);
  }

  update(figure) {
    const confirmed = this.confirmed();
    if (confirmed.length) this.draft = new Map(confirmed.map(([l, value]) => [l, value === "1"]));
    const boxes = new Map([...figure.querySelectorAll(".ticks input")].map((i) => [i.label, i]));
    for (const [label, input] of boxes) if (!this.draft.has(label)) input.parentElement.remove();
    for (const label of this.draft.keys()) {
      if (!boxes.has(label)) figure.querySelector(".ticks").append(this.box(figure, label));
    }
    for (const input of figure.querySelectorAll(".ticks input")) {
      input.checked = this.draft.get(input.label);
    }
    figure.querySelector(".others").hidden = this.draft.size === allLabels.length;
    setPressed(figure.querySelector("[data-key=c]"), confirmed.length > 0);
    figure.classList.toggle("done", confirmed.length > 0);
  }
}

find("#names").append(...page.labels.map(({ name }) => element("option", { value: name })));
showItems([...page.images.keys()].map((image) => new Suggestion(image)));
