// Quality estimates: a segment's score, and its doubtful words and gaps.

const formatScore = new Intl.NumberFormat("en", {
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
  signDisplay: "negative",
}).format;

/** Segments without a score come last. */
function worstFirst({ quality: a }, { quality: b }) {
  return a && b ? a.score - b.score : !a - !b;
}

/** A function that places a score among these segments', from 0 to 1. Models differ in scale. */
function ranker(segments) {
  const scores = segments.flatMap(({ quality }) => quality?.score ?? []).sort((a, b) => b - a);
  const ranks = new Map(scores.map((score, at) => [score, 1 - (at + 1) / scores.length]));
  return (score) => ranks.get(score);
}

function drawScore(quality, rankOf) {
  if (!quality) return element("span", { className: "score" });
  const rank = rankOf(quality.score);
  const title = `Estimated quality, better than ${Math.round(100 * rank)}% of this file`;
  const className = rank < 0.2 ? "score low" : "score";
  return element("span", { className, title }, formatScore(quality.score));
}

/** Marks the doubts in the successive stretches of a target. Offsets count characters. */
class Shading {
  #words;
  #gaps;
  #position = 0;

  constructor({ quality }) {
    const doubts = quality?.doubts.toSorted((a, b) => a.start - b.start) ?? [];
    this.#words = doubts.filter(({ start, end }) => start < end);
    this.#gaps = doubts.filter(({ start, end }) => start === end);
  }

  /** Draws the next parts with `draw`. A tag or placeholder is never cut. */
  next(parts, draw) {
    return parts.flatMap((part) => {
      const letters = [...part.text];
      const [first, last] = [this.#position, (this.#position += letters.length)];
      const cuts = [...this.#words, ...this.#gaps]
        .flatMap(({ start, end }) => [start, end])
        .filter((cut) => !part.kind && first < cut && cut < last);
      const edges = [...new Set([first, ...cuts, last])].sort((a, b) => a - b);
      return edges.slice(1).flatMap((to, at) => {
        const from = edges[at];
        const nodes = draw([{ ...part, text: letters.slice(from - first, to - first).join("") }]);
        const doubt = this.#words.find(({ start, end }) => start < to && from < end);
        return [...this.gaps(from), ...(doubt ? [this.#mark(doubt, nodes)] : nodes)];
      });
    });
  }

  /** The gaps up to an offset that are not drawn yet. */
  gaps(offset = this.#position) {
    const count = this.#gaps.findLastIndex(({ start }) => start <= offset) + 1;
    return this.#gaps.splice(0, count).map((gap) => this.#mark(gap, []));
  }

  #mark({ start, end, probability }, nodes) {
    const [className, trouble] = start < end ? ["doubt", "Doubtful"] : ["gap", "Missing words?"];
    const title = `${trouble} (${Math.round(100 * probability)}%)`;
    const mark = element("mark", { className, title }, nodes);
    if (start === end) mark.role = "img";
    mark.style.setProperty("--probability", probability);
    return mark;
  }
}
