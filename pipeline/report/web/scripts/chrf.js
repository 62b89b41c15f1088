// The chrF of one sentence, as sacrebleu defines it: characters up to 6-grams, and beta = 2.
// It is computed on demand, which spares the stage from scoring every output again.

const ORDERS = 6;

function matchesByOrder(ours, theirs) {
  const matches = new Array(ORDERS).fill(0);
  // For each order, the places in `theirs` whose n-gram has been paired with one of ours.
  const taken = new Uint8Array(ORDERS * theirs.length);
  for (let start = 0; start < ours.length; start++) {
    let paired = 0; // a bit for each order
    for (let at = theirs.indexOf(ours[start]); at >= 0; at = theirs.indexOf(ours[start], at + 1)) {
      for (let n = 0; n < ORDERS && start + n < ours.length; n++) {
        if (ours[start + n] !== theirs[at + n]) break;
        if (paired & (1 << n) || taken[ORDERS * at + n]) continue;
        paired |= 1 << n;
        taken[ORDERS * at + n] = 1;
        matches[n]++;
      }
    }
  }
  return matches;
}

const characters = (text) => Array.from(text.replace(/\s/g, ""), (each) => each.codePointAt(0));

function against(ours, theirs) {
  const orders = Math.min(ORDERS, ours.length, theirs.length);
  const matches = matchesByOrder(ours, theirs).slice(0, orders);
  const share = ({ length }) => matches.reduce((sum, m, n) => sum + m / (length - n), 0) / orders;
  const [precision, recall] = [share(ours), share(theirs)];
  return precision + recall > 0 ? (100 * 5 * precision * recall) / (4 * precision + recall) : 0;
}

// With several references, the best counts.
export function chrf(text, references) {
  const ours = characters(text);
  return Math.max(...references.map((reference) => against(ours, characters(reference))));
}
