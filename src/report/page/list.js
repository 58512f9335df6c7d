// The segments that pass the filters, a page at a time, and the current one among them.

const PAGE_SIZE = 100;

/** Searching ignores letter case, the way accents are encoded, and the kind of white space. */
const fold = (text) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");

const searchableTexts = new WeakMap();

function searchable(segment) {
  if (!searchableTexts.has(segment)) {
    const { id, source, draft, target, tags = [] } = segment;
    const split = splitter(tags.map((tag) => tag.text));
    const words = (text) =>
      fold(
        split(text)
          .filter((_, at) => at % 2 === 0)
          .join(""),
      );
    searchableTexts.set(segment, [id, source, draft ?? "", target].map(words).join("\n"));
  }
  return searchableTexts.get(segment);
}

/** The names of a segment's flags and rules, as the filter lists them. */
function notesOf({ flags, rules }) {
  return [...flags.map(({ kind }) => flagName(kind)), ...rules.map((rule) => `Rule: ${rule}`)];
}

const KINDS = { all: () => true, edited: isEdited, flagged: ({ flags }) => flags.length > 0 };

function matcher({ kind, note, verdict, query }, store) {
  const wanted = fold(query.trim());
  return (segment) => {
    const { decision = "undecided", text = "" } = store.get(segment) ?? {};
    return (
      KINDS[kind](segment) &&
      (!note || notesOf(segment).includes(note)) &&
      (!verdict || verdict === decision) &&
      (!wanted || searchable(segment).includes(wanted) || fold(text).includes(wanted))
    );
  };
}

class List {
  /** Deciding does not refilter, so that no row vanishes under the reviewer. */
  segments = [];
  position = 0;
  #first = 0;
  #rows = byId("rows");
  #draw;

  constructor(draw) {
    this.#draw = draw;
  }

  get current() {
    return this.segments[this.position];
  }

  get row() {
    return this.#rows.children[this.position - this.#first];
  }

  /** Shows other segments, and stays on the one with this index if it is among them. */
  show(segments, index) {
    this.segments = segments;
    this.position = Math.max(
      0,
      segments.findIndex((segment) => segment.index === index),
    );
    this.drawPage();
  }

  drawPage() {
    this.#first = this.position - (this.position % PAGE_SIZE);
    const page = this.segments.slice(this.#first, this.#first + PAGE_SIZE);
    const [end, total] = [this.#first + page.length, this.segments.length];
    this.#rows.replaceChildren(...page.map(this.#draw));
    this.#mark();
    const [from, to, of] = [this.#first + 1, end, total].map(formatCount);
    byId("range").textContent = total ? `${from}–${to} of ${of}` : "";
    byId("empty").hidden = total > 0;
    byId("previous").disabled = this.#first === 0;
    byId("next").disabled = end === total;
  }

  drawCurrent() {
    this.row?.replaceWith(this.#draw(this.current));
    this.#mark();
  }

  moveTo(position) {
    this.row?.removeAttribute("aria-current");
    this.row?.setAttribute("tabindex", -1);
    this.position = Math.max(0, Math.min(position, this.segments.length - 1));
    if (this.row) this.#mark();
    else this.drawPage();
  }

  /** The position of the first segment so many pages on. */
  pageStart(step) {
    return this.#first + step * PAGE_SIZE;
  }

  positionOf(row) {
    return this.#first + [...this.#rows.children].indexOf(row);
  }

  focus() {
    this.row?.focus({ preventScroll: true });
    this.row?.scrollIntoView({ block: "nearest" });
  }

  #mark() {
    this.row?.setAttribute("aria-current", true);
    this.row?.setAttribute("tabindex", 0);
  }
}
