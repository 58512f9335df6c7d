// A segment's tags and placeholders. The checks are those of `postedit apply`, in ../tags.rs.

const POSITION = /%[0-9]+\$/g;
const UNNUMBERED = /^%[-+ #0-9.*]*[a-zA-Z@]+$/;
const ARGUMENT = /%[-+#0-9.*]*[a-zA-Z@]/g;
const MARKER = /⟦\/?[0-9]+\/?⟧/g;
const DISORDER = "Its tags do not open and close in a valid order.";

const occurrences = (text, part) => text.split(part).length - 1;

/** A function that cuts text at these strings, which then stand at the odd positions. */
function splitter(strings) {
  if (strings.length === 0) return (text) => [text];
  const escaped = [...new Set(strings)]
    .sort((a, b) => b.length - a.length)
    .map((string) => string.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(`(${escaped.join("|")})`);
  return (text) => text.split(pattern);
}

/** Takes one of each of `others` out of `items`. */
function without(items, others) {
  const rest = [...items];
  for (const other of others) {
    if (rest.includes(other)) rest.splice(rest.indexOf(other), 1);
  }
  return rest;
}

class Codes {
  #segment;
  #kinds;
  #splitAtTags;
  #splitAtAll;
  #numbers = new Map();
  /** The text of the tag behind each marker that stands for one in the editor. */
  #marked = new Map();

  constructor(segment) {
    const { source, draft, target, tags = [], placeholders = [] } = segment;
    this.#segment = segment;
    this.#kinds = new Map(tags.map(({ text, kind }) => [text, kind]));
    this.#splitAtTags = splitter([...this.#kinds.keys()]);
    this.#splitAtAll = splitter([...this.#kinds.keys(), ...placeholders]);

    // Numbers that the text itself has between such brackets are passed over.
    const texts = [source, target, draft ?? ""];
    const taken = new Set(
      texts
        .join()
        .match(/(?<=⟦\/?)[0-9]+/g)
        ?.map(Number),
    );
    let number = 0;
    for (const { text } of tags.toSorted((a, b) => (a.kind === "close") - (b.kind === "close"))) {
      do number++;
      while (taken.has(number));
      this.#numbers.set(text, number);
    }
    texts.forEach((text) => this.toMarkers(text));
  }

  /** A function that cuts the successive stretches of one text into `{ text, kind, label }`. */
  reader() {
    const open = [];
    const describe = (text) => {
      const kind = this.#kinds.get(text);
      const number = this.#numbers.get(text);
      if (kind === "open") open.push(number);
      if (kind === "close") return { text, kind, label: `/${open.pop() ?? number}` };
      if (kind) return { text, kind, label: kind === "open" ? `${number}` : `${number}/` };
      return { text, kind: "placeholder" };
    };
    return (stretch) =>
      this.#splitAtAll(stretch).map((text, at) => (at % 2 ? describe(text) : { text }));
  }

  /** The text with short markers such as ⟦1⟧ and ⟦/1⟧ in place of its tags. */
  toMarkers(text) {
    const parts = this.reader()(text).map(({ text, label }) => {
      const marker = `⟦${label}⟧`;
      if (!label || (this.#marked.get(marker) ?? text) !== text) return text;
      this.#marked.set(marker, text);
      return marker;
    });
    return parts.join("");
  }

  fromMarkers(text) {
    return text.replace(MARKER, (marker) => this.#marked.get(marker) ?? marker);
  }

  /** Whether markers overlap, as in ⟦1⟧⟦2⟧⟦/1⟧⟦/2⟧. Their tags may all close alike and hide it. */
  areCrossed(edited) {
    const [typed, read] = [edited, this.toMarkers(this.fromMarkers(edited))].map(
      (text) => text.match(MARKER) ?? [],
    );
    return typed.length === read.length && typed.some((marker, at) => marker !== read[at]);
  }

  /** The markers and placeholders that the editor's text could still take, in order. */
  missing(edited) {
    const { source, target, placeholders = [] } = this.#segment;
    const markers = (text) => text.match(MARKER)?.filter((one) => this.#marked.has(one)) ?? [];
    const fuller = this.#tags(source).length > this.#tags(target).length ? source : target;
    const isShort = (part) => occurrences(edited, part) < occurrences(source, part);
    return [
      ...without(markers(this.toMarkers(fuller)), markers(edited)),
      ...new Set(placeholders.filter(isShort)),
    ];
  }

  /** Why this text cannot replace the target, or nothing. */
  problem(typed) {
    if (!typed.trim()) return "It is empty.";
    if (!typed.isWellFormed()) return "It has half of a character.";
    return this.#tagProblem(typed) ?? this.#placeholderProblem(typed);
  }

  #tags(text) {
    return this.#splitAtTags(text).filter((_, at) => at % 2);
  }

  #tagProblem(typed) {
    const ours = this.#tags(typed);
    const models = [this.#segment.target, this.#segment.source].map((text) => this.#tags(text));
    const model = models.find((tags) => tags.length === ours.length && !without(tags, ours).length);
    if (!model) {
      const [lost] = without(models[0], ours);
      const [extra] = without(ours, models[0]);
      const [missing = lost] = this.missing(this.toMarkers(typed));
      return lost
        ? `It lacks the tag ${missing}.`
        : `It has the tag ${this.toMarkers(extra)} too often.`;
    }
    const expected = this.#pairs(model);
    if (expected !== null && this.#pairs(ours) !== expected) return DISORDER;
  }

  /** Each opening tag with its closing tag, in a form that can be compared; null if one has none. */
  #pairs(tags) {
    const open = [];
    const pairs = new Set();
    for (const tag of tags) {
      const kind = this.#kinds.get(tag);
      if (kind === "open") open.push(tag);
      if (kind === "close" && open.length === 0) return null;
      if (kind === "close") pairs.add(open.pop() + tag);
    }
    return open.length ? null : [...pairs].sort().join();
  }

  #placeholderProblem(typed) {
    const { source, target, placeholders = [] } = this.#segment;
    const argumentsIn = (text) => text.replaceAll("%%", "").match(ARGUMENT)?.length ?? 0;
    const isFormat = placeholders.some((placeholder) => placeholder.startsWith("%"));
    if (isFormat && argumentsIn(typed) > Math.max(argumentsIn(source), argumentsIn(target))) {
      return "It adds a placeholder; a percent sign is written %%.";
    }
    const kept = placeholders.filter((placeholder) => target.includes(placeholder));
    const renumbered = typed.replace(POSITION, "%");
    for (const placeholder of kept) {
      const count = (text) => occurrences(text, placeholder);
      const found = count(UNNUMBERED.test(placeholder) ? renumbered : typed);
      if (found < Math.min(count(source), count(target))) {
        return `It lacks the placeholder ${placeholder}.`;
      }
    }
    const ordered = kept.filter((placeholder) => UNNUMBERED.test(placeholder));
    const isInOrder = (text) => {
      let end = 0;
      return ordered.every((next) => {
        const start = text.indexOf(next, end);
        end = start + next.length;
        return start >= 0;
      });
    };
    if (renumbered === typed && isInOrder(target) && !isInOrder(typed)) {
      return `It changes the order of ${ordered.join(" ")}.`;
    }
  }
}
