// The box in which a segment is retyped.

class Editor {
  #codes;
  #box;
  #events;
  #hasCarriageReturns;

  /** `events` has `input(text)`, `save(text)` and `cancel()`; the texts hold tags, not markers. */
  constructor(segment, text, writing, events) {
    this.segment = segment;
    this.node = fromTemplate("editor");
    this.#codes = new Codes(segment);
    this.#events = events;
    this.#box = Object.assign(this.node.querySelector("textarea"), writing);
    const marked = this.#codes.toMarkers(text);
    // A text box turns every line ending into a line feed.
    this.#hasCarriageReturns = marked.includes("\r\n");
    this.#box.value = marked;
    this.opening = this.text;

    this.#box.addEventListener("input", () => {
      this.#check();
      events.input(this.text);
    });
    this.node.addEventListener("keydown", (event) => this.#onKey(event));
    this.node.querySelector(".save").addEventListener("click", () => this.save());
    this.node.querySelector(".cancel").addEventListener("click", events.cancel);
    this.#check();
  }

  get text() {
    const { value } = this.#box;
    return this.#codes.fromMarkers(
      this.#hasCarriageReturns ? value.replaceAll("\n", "\r\n") : value,
    );
  }

  focus() {
    this.#box.focus();
  }

  /** Returns whether the text was fit to be saved. */
  save() {
    const problem = this.#check();
    if (problem) {
      announce(`Not saved. ${problem}`);
      this.focus();
    } else {
      this.#events.save(this.text);
    }
    return !problem;
  }

  #onKey(event) {
    // Enter and Escape belong to the input method while it composes. Safari says so only by code.
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Enter" && !event.shiftKey && event.target === this.#box) this.save();
    else if (event.key === "Escape") this.#events.cancel();
    else if (event.key === "F8") this.node.querySelector(".missing button")?.click();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #check() {
    const problem =
      this.#codes.problem(this.text) ?? (this.#codes.areCrossed(this.#box.value) && DISORDER);
    this.#box.setAttribute("aria-invalid", Boolean(problem));
    const message = this.node.querySelector("#problem");
    if (message.textContent !== (problem || "")) message.textContent = problem || "";
    const buttons = this.#codes
      .missing(this.#box.value)
      .map((code) =>
        element(
          "button",
          { className: "code", title: "Insert (F8)", onclick: () => this.#insert(code) },
          code,
        ),
      );
    this.node.querySelector(".missing").replaceChildren(...buttons);
    return problem;
  }

  #insert(code) {
    this.focus();
    // Unlike setting the value, this keeps the box's own undo.
    document.execCommand("insertText", false, code);
  }
}
