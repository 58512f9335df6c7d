// The reviewer's decisions, with undo, kept in the browser between visits.

const VERDICTS = { accept: "Accepted", reject: "Rejected", retype: "Retyped" };
const DECISIONS = { format: "postedit-decisions", version: 1 };

/** Small values under one report's key. One entry for each lets two tabs share a report. */
class Shelf {
  hasFailed = false;

  constructor(key) {
    this.prefix = `postedit1:${key}:`;
  }

  get(name) {
    try {
      return JSON.parse(localStorage.getItem(this.prefix + name)) ?? undefined;
    } catch {
      return undefined;
    }
  }

  set(name, value) {
    try {
      if (value === undefined) localStorage.removeItem(this.prefix + name);
      else localStorage.setItem(this.prefix + name, JSON.stringify(value));
    } catch {
      this.hasFailed = true;
      byId("unsaved").hidden = false;
    }
  }
}

/** A decision is `{ decision }`, with `text` too when retyped. */
class Store {
  #report;
  #shelf;
  #segments;
  #decisions = new Map();
  #past = [];
  #future = [];

  constructor(report, shelf) {
    this.#report = report;
    this.#shelf = shelf;
    this.#segments = new Map(report.segments.map((segment) => [segment.index, segment]));
    report.segments.forEach(({ index }) => this.load(index));
  }

  /** Takes one segment's decision from the shelf. */
  load(index) {
    const segment = this.#segments.get(index);
    if (segment) this.#decisions.set(segment, this.#shelf.get(index));
  }

  get(segment) {
    return this.#decisions.get(segment);
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  /** Takes `[segment, decision or undefined]` pairs as one step that can be undone. */
  decide(changes) {
    if (changes.length === 0) return;
    this.#past.push(this.#swap(changes));
    this.#future = [];
  }

  /** Both return the first segment that they changed. */
  undo() {
    return this.#travel(this.#past, this.#future);
  }

  redo() {
    return this.#travel(this.#future, this.#past);
  }

  tally() {
    const counts = { accept: 0, reject: 0, retype: 0 };
    for (const choice of this.#decisions.values()) {
      if (choice) counts[choice.decision]++;
    }
    return counts;
  }

  /** Each decision carries what the reviewer saw, so that it cannot land on other text. */
  export() {
    const { file, from, to, segments } = this.#report;
    const decisions = segments
      .filter((segment) => this.get(segment))
      .map((segment) => {
        const { index, id, source, draft, target, tags } = segment;
        return { index, id, source, draft, target, tags, ...this.get(segment) };
      });
    return { ...DECISIONS, file, from, to, decisions };
  }

  /** Adds exported decisions that were made about this same text, and counts the others. */
  import({ format, version, decisions }) {
    if (format !== DECISIONS.format || version !== DECISIONS.version) {
      throw new Error("it is not a file of decisions of this version");
    }
    const changes = decisions.flatMap(({ index, source, draft = null, target, decision, text }) => {
      const segment = this.#segments.get(index);
      const isSame =
        segment?.source === source && segment.draft === draft && segment.target === target;
      if (!isSame || !Object.hasOwn(VERDICTS, decision)) return [];
      if (decision !== "retype") return [[segment, { decision }]];
      return new Codes(segment).problem(text) ? [] : [[segment, { decision, text }]];
    });
    this.decide(changes);
    return { taken: changes.length, skipped: decisions.length - changes.length };
  }

  #travel(from, to) {
    const changes = from.pop();
    if (changes) to.push(this.#swap(changes));
    return changes?.[0][0];
  }

  /** Makes the changes and returns those that would take them back. */
  #swap(changes) {
    const before = changes.map(([segment]) => [segment, this.get(segment)]);
    for (const [segment, decision] of changes) {
      this.#decisions.set(segment, decision);
      this.#shelf.set(segment.index, decision);
    }
    return before;
  }
}
